"""What a stream tells the world."""

from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from streamclust.stream.names import MAX_ID_LENGTH, MAX_NAME_LENGTH, sanitised

LabelStatus: TypeAlias = Literal["labelled", "no_speech", "duplicate", "rejected"]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
# A file name need not be valid Unicode, but JSON must be.
Text: TypeAlias = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, serialize_by_alias=True)

    def to_json(self) -> str:
        """One line of strict JSON."""
        return self.model_dump_json(by_alias=True)


def _absent(value: object) -> bool:
    return value is None


class Source(Message):
    """Where the sound can be found again: a topic or a path, and seconds within that audio."""

    topic: Text | None = Field(default=None, exclude_if=_absent)
    path: Text | None = Field(default=None, exclude_if=_absent)
    start: float = 0.0
    end: float | None = Field(default=None, description="Null only if the audio could not be decoded.")


class Part(Message):
    """One voice's stretch of a segment, in seconds from the segment's start."""

    start: float
    end: float
    speaker: str | None = Field(description="Null only in a repeated label, if the voice has been forgotten.")


class LabelEvent(Message):
    """What became of one segment."""

    type: Literal["label"] = "label"
    schema_version: Literal[1] = Field(default=1, alias="schema")
    stream: str
    id: str
    sent_id: str | None = Field(default=None, description="The id as sent, if other audio had it already.")
    time: float | None = Field(default=None, description="Epoch seconds.")
    duration: float | None = Field(default=None, description="Decoded length in seconds.")
    speech_seconds: float | None = None
    source: Source = Source()
    status: LabelStatus
    speaker: str | None = None
    name: str | None = None
    confidence: Share | None = Field(default=None, description="The probability that the label is right.")
    parts: list[Part] | None = Field(default=None, description="Null for one voice.")
    revision: int = Field(default=0, description="The clustering that stood when the label was given.")
    reason: Text | None = Field(default=None, description="Why the segment was not labelled.")
    duplicate_of: str | None = Field(default=None, description="The segment of which this is a copy.")
    radio_id: str | None = None
    radio_alias: str | None = Field(default=None, description="What the radio system calls that radio.")
    meta: JsonValue = Field(default=None, description="Echoed from the segment.")


class Quality(Message):
    """Estimates made without the truth."""

    k: Share = Field(description="sqrt(ACP * ASP), with purities weighted by size.")
    acp: Share = Field(description="Average cluster purity.")
    asp: Share = Field(description="Average speaker purity.")
    k_low: Share = Field(description="A value that true K very likely reaches.")
    usable: bool
    reason: str | None = Field(description="Why the window is not usable.")


class Speaker(Message):
    """One cluster of the window."""

    speaker: str
    name: str | None
    segments: int
    seconds: float
    purity: Share
    usable: bool = Field(description="The cluster is very likely one voice.")
    reason: str | None = Field(default=None, description="Why the speaker is not usable.")
    radios: list[str] = Field(default=[], description="Radios that it was heard on, most often first.")


class Candidate(Message):
    """A clustering that was weighed, with its estimated K."""

    method: str
    clusters: int
    k: Share


class ClusteringEvent(Message):
    """The speakers of the whole window, and how far to trust them."""

    type: Literal["clustering"] = "clustering"
    schema_version: Literal[1] = Field(default=1, alias="schema")
    stream: str
    revision: int
    method: str
    quality: Quality
    speakers: list[Speaker]
    labels: dict[str, str] = Field(description="The speaker of each labelled segment of the window.")
    changed: dict[str, str] = Field(description="Labels unlike the revision before, or their first label.")
    retired: dict[str, str | None] = Field(description="Recently ended ids, and what each was merged into.")
    candidates: list[Candidate] = []

    def speaker_of(self, segment: str, earlier: str) -> str | None:
        """Who a segment belongs to now. One that has left the window follows only `heir_of`."""
        return self.labels.get(segment) or self.heir_of(earlier)

    def heir_of(self, speaker: str) -> str | None:
        """The id itself unless it is among the recently ended; None if its speaker is forgotten."""
        return self.retired.get(speaker, speaker)


class TurnEvent(Message):
    """A labelled segment under the speaker that a re-clustering has given it."""

    type: Literal["turn"] = "turn"
    schema_version: Literal[1] = Field(default=1, alias="schema")
    stream: str
    id: str
    sequence: int = Field(
        description="Its place among the stream's segments. Unlike an id, it is never reused."
    )
    time: float | None = Field(description="Epoch seconds.")
    duration: float
    speaker: str
    name: str | None
    usable: bool = Field(description="The speaker is very likely one voice.")
    confidence: Share = Field(description="The probability that the turn has that speaker's voice.")
    radio_id: str | None
    radio_alias: str | None
    call: str | None = Field(description="The recorder's call that it is part of.")
    source: Source
    revision: int = Field(description="The clustering that gave it this speaker.")


class MatchEvent(Message):
    """A speaker is verified as a person, or no longer is."""

    type: Literal["match"] = "match"
    schema_version: Literal[1] = Field(default=1, alias="schema")
    stream: str
    speaker: str
    person: str
    verified: bool = Field(description="If false, the figures are those of the match that has ended.")
    score: float = Field(description="The log likelihood ratio of this person to anyone else.")
    probability: Share
    segments: int = Field(description="That the score rests on.")
    revision: int


Event: TypeAlias = LabelEvent | ClusteringEvent
Notice: TypeAlias = TurnEvent | MatchEvent  # for those who ask to be told


def rejected(
    stream: str, id: str, reason: str, source: Source | None = None, time: float | None = None
) -> LabelEvent:
    """The label of input that never became a segment. Its stream or id may be the very fault."""
    return LabelEvent(
        stream=sanitised(stream, MAX_NAME_LENGTH),
        id=sanitised(id, MAX_ID_LENGTH),
        time=time,
        source=source or Source(),
        status="rejected",
        reason=reason,
    )


class Question(Message):
    """Are these two segments one voice?"""

    segments: tuple[str, str]


class Agreement(Message):
    """How often the labels had been as a user then answered."""

    answered: int = 0
    agreed: int = 0


MAX_ENROLMENT_FILES = 100


class KnownSpeaker(Message):
    """A speaker of the window or of the gallery."""

    speaker: str
    name: str | None
    present: bool = Field(description="It has segments in the window.")
    segments: int = Field(description="In the window and before it.")
    seconds: float
    radios: list[str]
    last_time: float | None = Field(description="The time of its last segment, in epoch seconds.")
    person: str | None = Field(default=None, exclude_if=_absent, description="Whom it is verified as.")
    score: float | None = Field(default=None, exclude_if=_absent, description="Of that match.")
    probability: Share | None = Field(default=None, exclude_if=_absent, description="Of that match.")
    suggested_name: str | None = Field(
        default=None, exclude_if=_absent, description="Its radio's alias, if it has no name."
    )


class KnownPerson(Message):
    """Someone whom every stream looks for."""

    name: str
    enrolments: int = Field(description="Recordings and speakers that the voice was learnt from.")
    seconds: float = Field(description="Of speech in them.")
