"""Every speaker id in use. Those with no segment in the window are the gallery."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from streamclust.embedding.voiceprint import StoredVoiceprint, Voiceprint
from streamclust.table import Table

POOLED_SEGMENTS = 50  # a voiceprint weighs no more than this, so that it follows a change of radio
MAX_RADIOS = 20  # listed for one speaker


@dataclass(frozen=True, slots=True, kw_only=True)
class Verification:
    """That a speaker is one of the people."""

    person: str
    score: float
    probability: float
    segments: int


@dataclass(frozen=True, slots=True, kw_only=True)
class SpeakerRecord:
    """A speaker id, with what is left of its segments that are no longer in the window.

    A speaker that a user merged into another keeps its record, and is only shown under the other's id. So
    the merge outlives every re-clustering, however unlike the two may sound.
    """

    id: str
    name: str | None = None
    merged_into: str | None = None
    voiceprint: StoredVoiceprint | None = None
    away: bool = False  # it has been out of the window since the voiceprint last took in a segment
    segments: int = 0
    seconds: float = 0.0
    radios: dict[str, int] = field(default_factory=dict)  # segments on each
    time: float | None = None  # of its last segment, by the sender's clock
    received: float | None = None
    sequence: int = 0  # the stream's count of arrivals when its last segment left
    alias: str | None = None  # of the last radio that had one
    corrected: bool = False  # a user has moved turns to it, or set another speaker apart from it
    dormant: bool = False  # it is merged, and another of its family now stands for its voice
    usable: bool = False
    verified: Verification | None = None

    @property
    def called(self) -> str | None:
        """Its own name, or else that of the person who it is."""
        return self.name or (self.verified.person if self.verified else None)


class SpeakerTable(Table[SpeakerRecord]):
    def __init__(self) -> None:
        super().__init__("voice", SpeakerRecord)

    def shown(self, id: str) -> SpeakerRecord:
        """The speaker whose id and name this one is shown under."""
        return self._rows[self._rows[id].merged_into or id]

    def families(self) -> dict[str, list[SpeakerRecord]]:
        """The records that are shown under each id."""
        families = defaultdict(list)
        for speaker in self.values():
            families[speaker.merged_into or speaker.id].append(speaker)
        return dict(families)

    def curated(self) -> set[str]:
        """The ids that a user has named, merged or corrected, which no re-clustering may undo."""
        merged = {
            id for speaker in self.values() if speaker.merged_into for id in (speaker.id, speaker.merged_into)
        }
        return merged | {speaker.id for speaker in self.values() if speaker.name or speaker.corrected}

    def take_in(self, id: str, other: SpeakerRecord) -> None:
        """Add another's past to this speaker's."""
        speaker = self._rows[id]
        if other.voiceprint is None:
            return
        earlier, later = sorted((speaker, other), key=lambda each: each.sequence)
        radios = Counter(other.radios) + Counter(speaker.radios)  # of equals, the newer stays listed
        self.put(
            id,
            replace(
                speaker,
                voiceprint=pooled(speaker.voiceprint, other.voiceprint),
                segments=speaker.segments + other.segments,
                seconds=speaker.seconds + other.seconds,
                radios=dict(radios.most_common(MAX_RADIOS)),
                time=earlier.time if later.time is None else later.time,
                alias=later.alias or earlier.alias,
                received=later.received,
                sequence=later.sequence,
            ),
        )


def pooled(kept: Voiceprint | None, added: Voiceprint) -> Voiceprint:
    pool = added if kept is None else Voiceprint.pool([kept, added])
    if pool.segments <= POOLED_SEGMENTS:
        return pool
    seconds = pool.speech_seconds * POOLED_SEGMENTS / pool.segments
    return replace(pool, speech_seconds=seconds, segments=POOLED_SEGMENTS)
