"""All that a stream remembers, kept consistent and bounded."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import NamedTuple

from streamclust.speakers.gallery import SpeakerRecord, SpeakerTable, Verification
from streamclust.stream.events import ClusteringEvent
from streamclust.stream.journal import Ending, Journal
from streamclust.stream.rows import (
    Answer,
    AnsweredPair,
    Progress,
    SegmentRecord,
    Turn,
    Undo,
    answered_pairs,
    obeyed,
)
from streamclust.stream.settings import StreamSettings
from streamclust.stream.window import Turns
from streamclust.table import LazyTable, Table

MAX_RETIRED = 200  # ended ids that a clustering still lists
PASSER_BY_SEGMENTS = 2  # a full gallery first lets go of speakers that were heard no more often


class Reported(NamedTuple):
    turn: Turn
    speaker: SpeakerRecord  # as it is shown


class Matched(NamedTuple):
    speaker: str
    verification: Verification
    holds: bool


class StreamState:
    def __init__(self, settings: StreamSettings, extractor: str) -> None:
        self.settings = settings
        self.progress = Progress(extractor=extractor)
        self.window = Turns()
        self.others = LazyTable("receipt", SegmentRecord)  # of recent segments that are not in the window
        self.speakers = SpeakerTable()
        self.retired: dict[str, str | None] = {}  # oldest first; replaced, never changed in place
        self.clustering: ClusteringEvent | None = None
        self.undo = Table("undo", Undo)  # by the revision before each action
        self.answers = Table("answer", Answer)
        self.news: list[Reported | Matched] = []  # that the stream has yet to tell
        self.erasures = 0
        self._journal: Journal | None = None

    def take_journal(self) -> Journal:
        """What has happened since the last call. None is kept before the first."""
        taken = self._journal or Journal()
        journal = self._journal = Journal()
        self.window.on_put = lambda turn: journal.turns.update({turn.sequence: turn})
        self.speakers.on_put = lambda speaker: journal.speakers.update({speaker.id: speaker})
        return taken

    @property
    def revision(self) -> int:
        return self.clustering.revision if self.clustering else 0

    def find(self, id: str) -> SegmentRecord | None:
        """A duplicate has the speaker of its original, which is remembered for longer."""
        record = self.window.get(id) or self.others.get(id)
        if record and record.duplicate_of and (original := self.find(record.duplicate_of)):
            return replace(record, speaker=original.speaker)
        return record

    def issue(self) -> str:
        """A speaker id that this stream has never used."""
        self.progress.speakers += 1
        id = f"S{self.progress.speakers}"
        self.speakers.put(id, SpeakerRecord(id=id))
        return id

    def admit(self, record: SegmentRecord) -> list[str]:
        """Remember an arrival. Return the speakers that had to go to make room."""
        self.progress.arrivals = record.sequence
        if isinstance(record, Turn):
            self.window.put(record.id, record)
        else:
            self.others.put(record.id, record)
        return self.make_room()

    def make_room(self) -> list[str]:
        """Bring the window, the others and the gallery within their bounds. Return the speakers that went."""
        someone_left = False
        while len(self.window) > self.settings.window:
            turn = self.window.pop(self.window.oldest().id)
            if turn.sequence > self.progress.reported:  # no re-clustering will take it in now
                self.news.append(Reported(turn, self.speakers.shown(turn.speaker)))
            self.speakers.take_in(turn.speaker, _remains_of(turn, self.progress.arrivals))
            away = turn.speaker not in self.window.sizes
            self.speakers.put(turn.speaker, replace(self.speakers[turn.speaker], away=away))
            someone_left |= away
            kept = {field.name: getattr(turn, field.name) for field in fields(SegmentRecord)}
            self.others.put(turn.id, replace(SegmentRecord(**kept), sequence=self.progress.arrivals))
        while len(self.others) > self.settings.window:
            self.others.pop(self.others.oldest().id)
        return self.trim_gallery() if someone_left else []

    def trim_gallery(self) -> list[str]:
        """Return the speakers that went."""
        gallery = [
            family
            for id, family in self.speakers.families().items()
            if not self.speakers[id].name and not any(speaker.id in self.window.sizes for speaker in family)
        ]
        gallery.sort(key=_worth)
        gone = [
            speaker.id
            for family in gallery[: max(0, len(gallery) - self.settings.gallery)]
            for speaker in family
        ]
        if gone:
            self.erase(gone, expired=False)
        return gone

    def together(self, first: Turn, second: Turn) -> bool:
        return self.speakers.shown(first.speaker).id == self.speakers.shown(second.speaker).id

    def standing_answers(self) -> list[AnsweredPair]:
        """Those that the labels still obey."""
        pairs = answered_pairs(self.answers.values(), self.window.values())
        return obeyed(pairs, lambda id: self.speakers.shown(id).id)

    def relabel(self, labels: Mapping[str, str], merged: Mapping[str, str]) -> None:
        """Give turns, by id, other speakers, and end each speaker that is merged into another."""
        present, went_to = list(self.window.sizes), {}
        for turn in self.window.several(labels):
            if turn.speaker != (speaker := labels[turn.id]):
                self.window.put(turn.id, replace(turn, speaker=speaker))
                went_to[turn.speaker] = speaker
        merged = {id: heir for id, heir in went_to.items() if self._is_hollow(id)} | dict(merged)
        # Only a speaker with a past has turns among the others, which are mostly left in the store.
        if any(self.speakers[id].segments for id in merged):
            for record in list(self.others.values()):
                if record.speaker in merged:
                    self.others.put(record.id, replace(record, speaker=merged[record.speaker]))
        for id, into in merged.items():
            if self.speakers[id].merged_into:  # retired when the user merged it, and kept in case of an undo
                self.speakers.put(id, replace(self.speakers[id], dormant=True))
            else:
                self.speakers.take_in(into, self.speakers[id])
                self._end(Ending(id, into))
        for id in present:
            if id in self.speakers and id not in self.window.sizes:
                self.speakers.put(id, replace(self.speakers[id], away=True))

    def erase(self, ids: Collection[str], expired: bool = True) -> list[str]:
        """Remove whole families of speakers with all their segments, and return the ids of those."""
        gone, self.erasures = set(ids), self.erasures + 1
        present = self.window.values() if gone & self.window.sizes.keys() else ()
        turns = [turn.id for turn in present if turn.speaker in gone]
        records = (self.find(each.id) if each.duplicate_of else each for each in self.others.values())
        others = [record.id for record in records if record and record.speaker in gone]
        for id in turns:
            self.window.pop(id)
        for id in others:
            self.others.pop(id)
        heard: dict[str, float] = {}  # by family
        for speaker in (self.speakers[id] for id in ids):
            family = speaker.merged_into or speaker.id
            heard[family] = max(heard.get(family, 0), speaker.received or 0)
        for id in ids:
            expires = heard[self.speakers[id].merged_into or id] + self.settings.forget_after_seconds
            self._end(Ending(id, expires=0 if expired else expires))
        for key, entry in list(self.undo.items()):
            if not all(id in self.speakers or self.retired.get(id) for id in entry.ids):
                self.undo.pop(key)
        return others + turns

    def judge(self, id: str, usable: bool, verified: Verification | None) -> None:
        """A match that still holds keeps its first figures."""
        speaker = self.speakers[id]
        if (speaker.verified and speaker.verified.person) == (verified and verified.person):
            verified = speaker.verified
        else:
            changes = (speaker.verified, False), (verified, True)
            self.news += [Matched(id, each, holds) for each, holds in changes if each]
        if (usable, verified) != (speaker.usable, speaker.verified):
            self.speakers.put(id, replace(speaker, usable=usable, verified=verified))

    def report_reclustered(self) -> None:
        """Tell of the turns that a re-clustering has taken in for the first time."""
        progress = self.progress
        turns = [
            turn for turn in self.window.after(progress.reported) if turn.sequence <= progress.reclustered
        ]
        self.news += [Reported(turn, self.speakers.shown(turn.speaker)) for turn in turns]
        progress.reported = max(progress.reported, progress.reclustered)

    def reinstate(self) -> None:
        """After an undo, some ids that had ended are in use again, and some are shown under another."""
        shown = {id: self.speakers.shown(id).id for id in self.retired.keys() & self.speakers.keys()}
        self.retired = {id: heir for id, heir in (self.retired | shown).items() if id != heir}

    def retire(self, id: str, into: str | None) -> None:
        earlier = [(old, into if heir == id else heir) for old, heir in self.retired.items()]
        self.retired = dict([*earlier, (id, into)][-MAX_RETIRED:])

    def _is_hollow(self, id: str) -> bool:
        """Nothing is left of its voice, and nothing hangs on its id."""
        speaker = self.speakers[id]
        if id in self.window.sizes or speaker.voiceprint or speaker.name:
            return False
        return all(each.merged_into != id for each in self.speakers.values())

    def _end(self, ending: Ending) -> None:
        self.judge(ending.speaker, False, None)
        if self.speakers.pop(ending.speaker).merged_into is None:
            self.retire(ending.speaker, ending.heir and self.speakers.shown(ending.heir).id)
        if self._journal:
            self._journal.endings.append(ending)


def _remains_of(turn: Turn, arrivals: int) -> SpeakerRecord:
    """What a turn leaves to its speaker when it leaves the window."""
    return SpeakerRecord(
        id=turn.speaker,
        voiceprint=turn.voiceprint,
        segments=1,
        seconds=turn.duration,
        radios={} if turn.radio_id is None else {turn.radio_id: 1},
        time=turn.time,
        alias=turn.radio_alias,
        received=turn.received,
        sequence=arrivals,
    )


def _worth(family: list[SpeakerRecord]) -> tuple[bool, int]:
    regular = sum(speaker.segments for speaker in family) > PASSER_BY_SEGMENTS
    return regular, max(speaker.sequence for speaker in family)
