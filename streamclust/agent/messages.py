"""The JSON messages of the MQTT interface, other than a stream's own events."""

import base64
import codecs
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeAlias, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    PlainSerializer,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import from_json

from streamclust.agent.topics import DAEMON, PEOPLE
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import InputError
from streamclust.sources.cells import check_seconds
from streamclust.stream.events import (
    MAX_ENROLMENT_FILES,
    ClusteringEvent,
    KnownPerson,
    KnownSpeaker,
    Message,
    Quality,
    Text,
    TurnEvent,
)

if TYPE_CHECKING:  # it would load scipy, for which no client should wait
    from streamclust.model.model import Model


def _from_base64(text: object) -> object:
    if not isinstance(text, str):
        return text
    try:
        return base64.b64decode("".join(text.split()), validate=True)  # the base64 command wraps its lines
    except ValueError as error:
        raise ValueError(f"not base64 ({error})") from error


Audio: TypeAlias = Annotated[
    bytes,
    BeforeValidator(_from_base64),
    PlainSerializer(lambda audio: base64.b64encode(audio).decode(), return_type=str),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]
RequestId: TypeAlias = Annotated[str, Field(max_length=256)] | StrictInt | None
MAX_HISTORY_PAGE = 1000  # turns
MAX_ASSIGNED = 2500  # segments in one request


def _optional(description: str) -> Any:
    """A field of a reply that only some actions have."""
    return Field(default=None, exclude_if=lambda value: value is None, description=description)


class SegmentMessage(Message):
    """One transmission, with what is known about it."""

    audio_base64: Audio = Field(description="The bytes of an audio file.")
    id: str | StrictInt | None = None
    time: StrictFloat | datetime | None = Field(
        default=None, description="Epoch seconds, or ISO 8601 (in the daemon's zone if it names none)."
    )
    radio_id: str | StrictInt | None = None
    radio_alias: str | None = Field(default=None, description="What the radio system calls that radio.")
    call: str | StrictInt | None = Field(default=None, description="The recorder's call that it is part of.")
    meta: JsonValue = Field(default=None, description="Echoed in the label.")

    @property
    def epoch_seconds(self) -> float | None:
        check_seconds(None if isinstance(self.time, datetime) else self.time)
        try:
            return self.time.timestamp() if isinstance(self.time, datetime) else self.time
        except (ValueError, OverflowError) as error:
            raise InputError(f"time: {error}") from error


class ExportedVoiceprint(Message):
    """A voice as numbers. They compare only with those of the same extractor."""

    extractor: str = Field(description="The fingerprint of what made it.")
    blocks: dict[str, list[float]] = Field(
        description="Each embedding by name, and the recording's conditions."
    )
    speech_seconds: float
    segments: int

    @classmethod
    def of(cls, voiceprint: Voiceprint, model: "Model") -> Self:
        return cls(
            extractor=model.extractor_fingerprint,
            blocks={name: voiceprint.block(name).tolist() for name in voiceprint.layout},
            speech_seconds=voiceprint.speech_seconds,
            segments=voiceprint.segments,
        )

    def voiceprint(self, model: "Model") -> Voiceprint:
        layout = model.extractor.layout
        if self.extractor != model.extractor_fingerprint or self.blocks.keys() != layout.keys():
            raise InputError("the voiceprint was made by another model: give every instance the same one")
        blocks = {name: np.array(block) for name, block in self.blocks.items()}
        return replace(Voiceprint.of(layout, blocks, self.speech_seconds), segments=self.segments)


class _Request(Message):
    _NEEDS: ClassVar[dict[str, tuple[str, ...]]] = {}  # the fields of each action

    action: str
    request_id: RequestId = Field(default=None, description="Repeated in the reply.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if missing := [field for field in self._NEEDS.get(self.action, ()) if not self._has(field)]:
            raise ValueError(f"{self.action} needs {' and '.join(missing)}")
        return self

    def _has(self, field: str) -> bool:
        return bool(getattr(self, field))


class Control(_Request):
    """A request about a stream's speakers."""

    _NEEDS: ClassVar = {
        "name": ("speaker", "name"),
        "enrol": ("name", "audio_base64"),
        "merge": ("speaker", "into"),
        "forget": ("speaker",),
        "assign": ("segments", "to"),
        "answer": ("segments", "same"),
        "export": ("speaker",),
    }

    action: Literal["list", "name", "enrol", "merge", "forget", "assign", "answer", "undo", "export"]
    speaker: str | None = Field(
        default=None, description="An id or a name. For name, merge, forget and export."
    )
    name: str | None = Field(default=None, description="For name (null takes the name away) and enrol.")
    into: str | None = Field(default=None, description="For merge: the speaker that remains.")
    ask: bool = Field(default=False, description="For merge: if it is doubtful, only reply with a question.")
    audio_base64: list[Audio] = Field(
        default=[], max_length=MAX_ENROLMENT_FILES, description="For enrol: audio files of the one voice."
    )
    segments: list[str | StrictInt] = Field(
        default=[], max_length=MAX_ASSIGNED, description="For assign and answer: their ids."
    )
    to: str | None = Field(default=None, description='For assign: a speaker, or "new".')
    same: StrictBool | None = Field(
        default=None, description="For answer: they are one voice. Null skips them."
    )

    def _has(self, field: str) -> bool:
        nullable = (self.action, field) in (("name", "name"), ("answer", "same"))
        return field in self.model_fields_set if nullable else super()._has(field)


class PeopleControl(_Request):
    """A request about the people whom every stream looks for."""

    _NEEDS: ClassVar = {
        "enrol": ("name", "audio_base64"),
        "add": ("name", "stream", "speaker"),
        "rename": ("name", "to"),
        "forget": ("name",),
    }

    action: Literal["list", "enrol", "add", "rename", "forget", "share"]
    name: str | None = None
    to: str | None = Field(default=None, description="For rename: the new name.")
    stream: str | None = Field(default=None, description="For add.")
    speaker: str | None = Field(default=None, description="For add: an id or a name in that stream.")
    audio_base64: list[Audio] = Field(
        default=[], max_length=MAX_ENROLMENT_FILES, description="For enrol: audio files of the one voice."
    )
    voiceprints: list[ExportedVoiceprint] = Field(
        default=[], max_length=MAX_ENROLMENT_FILES, description="For enrol, in place of audio."
    )

    def _has(self, field: str) -> bool:
        return super()._has(field) or (field == "audio_base64" and bool(self.voiceprints))


class HistoryQuery(Message):
    """Every filter that is given must hold."""

    stream: Text | None = None
    name: Text | None = None
    speaker: Text | None = None
    radio: Text | None = None
    since: float | None = Field(default=None, description="Epoch seconds.")
    until: float | None = None
    newest_first: bool = False
    limit: int = Field(default=200, ge=1, le=MAX_HISTORY_PAGE)
    after: tuple[float, Text, Annotated[int, Field(ge=0, lt=2**63)]] | None = Field(
        default=None, description="The time, stream and sequence of the last turn of the page before."
    )


class DaemonControl(HistoryQuery, _Request):
    """A question to every instance. The filters are for history."""

    action: Literal["streams", "history", "locate"]
    recordings: bool = Field(default=False, description="For history: also name each turn's recorded file.")


AnyControl: TypeAlias = Control | PeopleControl | DaemonControl


class StreamHealth(Message):
    """How one stream is doing."""

    stream: str
    segments: int = Field(description="That it has ever had.")
    last_time: float | None = Field(description="Of its latest turn, in epoch seconds.")
    speakers: int
    usable_speakers: int
    k: float | None
    usable: bool
    reason: str | None = Field(description="Why it is not usable.")
    rejected: int = Field(description="Its latest segments in a row, since the daemon started.")
    problem: Text | None = Field(description="Why the last of those was rejected.")


class Reply(Message):
    """The outcome of a control request."""

    type: Literal["reply"] = "reply"
    schema_version: Literal[1] = Field(default=1, alias="schema")
    stream: str
    request_id: RequestId = None
    ok: bool
    error: Text | None = None
    speakers: list[KnownSpeaker] = Field(default=[], description="All of the stream's, after the action.")
    new_stream: bool | None = _optional("True if the stream had never had a segment or an enrolment.")
    speaker: str | None = _optional("The id that enrol, assign or export concerned.")
    note: str | None = _optional("More for the user to know, such as what undo took back.")
    question: str | None = _optional("Why a merge with ask was not made.")
    voiceprint: ExportedVoiceprint | None = _optional("For export.")
    shard: str | None = _optional("Which instance of how many answers, on _people and _daemon.")
    people: list[KnownPerson] | None = _optional("All of them, after the action.")
    streams: list[StreamHealth] | None = _optional("For streams.")
    turns: list[TurnEvent] | None = _optional("For history.")
    recordings: list[Text | None] | None = _optional("For history: the path of each turn's recorded audio.")
    state: Text | None = _optional("For locate: the state folder.")
    instance: str | None = _optional("For locate: its name.")
    http: str | None = _optional("For locate: the dashboard's address.")


class QualityMessage(Quality):
    """The quality of a stream's latest clustering, for consumers that only gate."""

    stream: str
    revision: int

    @classmethod
    def of(cls, clustering: ClusteringEvent) -> Self:
        return cls(stream=clustering.stream, revision=clustering.revision, **dict(clustering.quality))


class Summary(Message):
    """A stream at a glance, for Home Assistant."""

    stream: str
    speaker: str | None = Field(default=None, description="Of its last turn.")
    name: str | None = None
    k: float | None = None
    usable: bool = False
    problem: Text | None = Field(
        default=None, description="Of the daemon, or why the last segment was rejected."
    )


class Status(Message):
    """Whether an instance is running."""

    state: Literal["online", "offline"]
    problem: str | None = Field(
        default=None, exclude_if=lambda text: text is None, description="Why no work is being done."
    )
    dropped: int = Field(
        default=0, exclude_if=lambda count: not count, description="QoS 0 messages lost since it started."
    )
    warnings: list[Text] = Field(
        default=[], exclude_if=lambda texts: not texts, description="What is amiss though labels go on."
    )


class Identity(BaseModel):
    """What can be saved of a faulty message, so that its sender knows the answer."""

    id: str | StrictInt | None = None
    request_id: RequestId = None

    @classmethod
    def salvage(cls, payload: bytes) -> Self:
        try:
            text = payload.removeprefix(codecs.BOM_UTF8)
            return cls.model_validate(from_json(text, allow_partial=True))
        except ValueError:
            return cls()


_Parsed = TypeVar("_Parsed", bound=BaseModel)


def parse(kind: type[_Parsed], payload: bytes | bytearray) -> _Parsed:
    """Raise InputError, naming the first field at fault and never quoting audio."""
    try:
        return kind.model_validate_json(payload.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise _explained(error) from error


def parse_control(stream: str, payload: bytes) -> AnyControl:
    """Of the kind that this stream, or the name in its place, takes."""
    if stream == PEOPLE:
        return parse(PeopleControl, payload)
    return parse(DaemonControl, payload) if stream == DAEMON else parse(Control, payload)


def build(kind: type[_Parsed], fields: dict[str, Any]) -> _Parsed:
    """The same, from Python values."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise _explained(error) from error


def _explained(error: ValidationError) -> InputError:
    faults = error.errors(include_input=False)
    place = faults[0]["loc"][:1]
    # A field that takes several types fails once for each.
    causes = [fault["msg"].removeprefix("Value error, ") for fault in faults if fault["loc"][:1] == place]
    return InputError(": ".join([*map(str, place), "; or ".join(dict.fromkeys(causes[:2]))]))
