"""All that a stream remembers, kept consistent and bounded."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace

from streamclust.stream.events import ClusteringEvent
from streamclust.stream.rows import Progress, Receipt, Turn, Voice
from streamclust.stream.settings import StreamSettings
from streamclust.stream.table import Table
from streamclust.stream.turns import Turns
from streamclust.stream.voices import Voices, remains_of

MAX_RETIRED = 200  # ended ids that a clustering still lists
PASSER_BY_SEGMENTS = 2  # a full gallery first lets go of voices that were heard no more often


class Memory:
    def __init__(self, settings: StreamSettings, extractor: str) -> None:
        self.settings = settings
        self.progress = Progress(extractor=extractor)
        self.window = Turns()
        self.receipts = Table("receipt", Receipt)  # of recent segments that are not in the window
        self.voices = Voices()
        self.retired: dict[str, str | None] = {}  # oldest first; replaced, never changed in place
        self.clustering: ClusteringEvent | None = None

    @property
    def revision(self) -> int:
        return self.clustering.revision if self.clustering else 0

    def find(self, id: str) -> Receipt | None:
        return self.window.get(id) or self.receipts.get(id)

    def issue(self) -> str:
        """A speaker id that this stream has never used."""
        self.progress.speakers += 1
        id = f"S{self.progress.speakers}"
        self.voices.put(id, Voice(id=id))
        return id

    def admit(self, receipt: Receipt) -> list[str]:
        """Remember an arrival. Return the voices that had to go to make room."""
        self.progress.arrivals = receipt.sequence
        if isinstance(receipt, Turn):
            self.window.put(receipt.id, receipt)
        else:
            self.receipts.put(receipt.id, receipt)
        return self.make_room()

    def make_room(self) -> list[str]:
        """Bring the window, the receipts and the gallery within their bounds. Return the voices that went."""
        someone_left = False
        while len(self.window) > self.settings.window:
            turn = self.window.pop(self.window.oldest().id)
            self.voices.take_in(turn.speaker, remains_of(turn, self.progress.arrivals))
            away = turn.speaker not in self.window.sizes
            self.voices.put(turn.speaker, replace(self.voices[turn.speaker], away=away))
            someone_left |= away
            kept = {field.name: getattr(turn, field.name) for field in fields(Receipt)}
            self.receipts.put(turn.id, replace(Receipt(**kept), sequence=self.progress.arrivals))
        while len(self.receipts) > self.settings.window:
            self.receipts.pop(self.receipts.oldest().id)
        return self.trim_gallery() if someone_left else []

    def trim_gallery(self) -> list[str]:
        """Return the voices that went."""
        gallery = [
            family
            for id, family in self.voices.families().items()
            if not self.voices[id].name and not any(voice.id in self.window.sizes for voice in family)
        ]
        gallery.sort(key=_worth)
        gone = [
            voice.id for family in gallery[: max(0, len(gallery) - self.settings.gallery)] for voice in family
        ]
        if gone:
            self.erase(gone)
        return gone

    def relabel(self, speakers: Mapping[str, str], merged: Mapping[str, str]) -> None:
        """Give turns, by id, other speakers, and end each voice that is merged into another."""
        present = list(self.window.sizes)
        for id, speaker in speakers.items():
            if self.window[id].speaker != speaker:
                self.window.put(id, replace(self.window[id], speaker=speaker))
        for id, into in merged.items():
            if self.voices[id].merged_into is None:  # otherwise it was retired when the user merged it
                self.retire(id, self.voices.shown(into).id)
            self.voices.take_in(into, self.voices.pop(id))
        for id in present:
            if id in self.voices and id not in self.window.sizes:
                self.voices.put(id, replace(self.voices[id], away=True))
        for receipt in list(self.receipts.values()):
            if receipt.speaker is not None:
                original = self.window.get(receipt.duplicate_of) if receipt.duplicate_of else None
                speaker = original.speaker if original else merged.get(receipt.speaker, receipt.speaker)
                if speaker != receipt.speaker:
                    self.receipts.put(receipt.id, replace(receipt, speaker=speaker))

    def erase(self, voices: Collection[str]) -> list[str]:
        """Remove whole families of voices with all their segments, and return the ids of those."""
        gone = set(voices)
        turns = [turn.id for turn in self.window.values() if turn.speaker in gone]
        receipts = [receipt.id for receipt in self.receipts.values() if receipt.speaker in gone]
        for id in turns:
            self.window.pop(id)
        for id in receipts:
            self.receipts.pop(id)
        for id in voices:
            if self.voices.pop(id).merged_into is None:
                self.retire(id, None)
        return receipts + turns

    def retire(self, id: str, into: str | None) -> None:
        earlier = [(old, into if heir == id else heir) for old, heir in self.retired.items()]
        self.retired = dict([*earlier, (id, into)][-MAX_RETIRED:])


def _worth(family: list[Voice]) -> tuple[bool, int]:
    regular = sum(voice.segments for voice in family) > PASSER_BY_SEGMENTS
    return regular, max(voice.sequence for voice in family)
