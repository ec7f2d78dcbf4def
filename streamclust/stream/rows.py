"""What a stream remembers. Rows are frozen, so a re-clustering in another thread can hold on to them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import ConfigDict, with_config

from streamclust.backend.context import EmbeddedTurn
from streamclust.embedding.voiceprint import StoredVoiceprint
from streamclust.stream.events import LabelStatus, Part, Source

RECORD_FORMAT = 3  # raise it when a stored row, or the audio signature in it, changes its meaning


@dataclass(frozen=True, slots=True, kw_only=True)
class SegmentRecord:
    """Enough of a segment to answer it again if it is sent again."""

    id: str
    sequence: int  # place among the stream's arrivals
    digest: str
    status: LabelStatus
    revision: int
    time: float | None
    duration: float | None = None
    speech_seconds: float | None = None
    speaker: str | None = None  # the id of a SpeakerRecord
    confidence: float | None = None
    reason: str | None = None
    duplicate_of: str | None = None
    parts: tuple[Part, ...] = ()  # those of the segment's own speaker name nobody, and so follow corrections


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True, slots=True, kw_only=True)
class Turn(SegmentRecord):
    """A labelled segment of the window."""

    duration: float
    speaker: str
    first_speaker: str  # on arrival
    announced: str  # the speaker that subscribers were last told
    voiceprint: StoredVoiceprint
    signature: bytes
    radio_id: str | None
    received: float | None  # by the caller's clock; None until the stream is told the time
    radio_alias: str | None = None
    call: str | None = None
    source: Source = field(default_factory=Source)
    pinned: bool = False  # to its speaker, by a user
    # The chance that it has its speaker's voice, and the revision that gave that chance with its label.
    belonging: float | None = None
    revised: int | None = None

    @property
    def embedded(self) -> EmbeddedTurn:
        return EmbeddedTurn(self.voiceprint, self.time, self.duration, self.radio_id)


class TurnSummary(NamedTuple):
    """All that a revision asks of a turn that keeps its label."""

    id: str
    sequence: int
    speaker: str
    announced: str
    duration: float
    radio_id: str | None
    received: float | None


@dataclass(frozen=True, slots=True)
class Answer:
    """A user's word on whether two turns are one voice."""

    revision: int  # before it
    turns: tuple[int, int]  # by sequence
    same: bool | None  # None if the user could not tell
    agreed: bool  # with the labels of the time


class AnsweredPair(NamedTuple):
    first: Turn
    second: Turn
    same: bool | None


def answered_pairs(answers: Collection[Answer], turns: Iterable[Turn]) -> list[AnsweredPair]:
    """The answers whose two turns are both among these."""
    found = {turn.sequence: turn for turn in turns} if answers else {}
    return [
        AnsweredPair(found[each.turns[0]], found[each.turns[1]], each.same)
        for each in answers
        if found.keys() >= {*each.turns}
    ]


def obeyed(pairs: Iterable[AnsweredPair], shown: Callable[[str], str]) -> list[AnsweredPair]:
    """Those that the labels obey. `shown` gives the id under which a speaker is published."""
    return [each for each in pairs if each.same == (shown(each.first.speaker) == shown(each.second.speaker))]


@dataclass(slots=True, kw_only=True)
class Progress:
    format: int = RECORD_FORMAT
    extractor: str  # fingerprint of what made the voiceprints
    arrivals: int = 0
    clustered: int = 0  # arrivals that the latest clustering had seen
    reclustered: int = 0  # the same for the latest re-clustering: a speaker action corrects no label
    reclusterings: int = 0  # so far; unlike the revision, no speaker action adds to it
    speakers: int = 0  # ids issued
    reported: int = 0  # arrivals that have had their turn event
    people: str = ""  # the digest of those whom the latest revision looked for
    answered: int = 0
    agreed: int = 0

    def count(self, answer: Answer, times: int) -> None:
        self.answered += times * (answer.same is not None)
        self.agreed += times * answer.agreed


class Curation(NamedTuple):
    """What users have said of a speaker."""

    name: str | None
    merged_into: str | None
    corrected: bool


@dataclass(frozen=True, slots=True)
class Undo:
    """What one action changed, as it was before."""

    revision: int
    action: str  # in words
    target: str  # the speaker that was named, or that got the turns
    created: bool  # for this action
    speakers: dict[str, Curation]
    turns: dict[int, tuple[str, bool]]  # by sequence: the speaker, and whether it was pinned

    @property
    def ids(self) -> set[str]:
        return self.speakers.keys() | {speaker for speaker, _ in self.turns.values()}
