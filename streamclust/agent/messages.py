"""The JSON messages of the MQTT interface, other than a stream's own events."""

import base64
import codecs
from datetime import datetime
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    PlainSerializer,
    StrictFloat,
    StrictInt,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import from_json

from streamclust.errors import InputError
from streamclust.sources.cells import check_seconds
from streamclust.stream.events import (
    MAX_ENROLMENT_FILES,
    ClusteringEvent,
    KnownSpeaker,
    Message,
    Quality,
    Text,
)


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
Action: TypeAlias = Literal["list", "name", "enrol", "merge", "forget"]
_NEEDS: dict[Action, tuple[str, ...]] = {
    "list": (),
    "name": ("speaker",),
    "enrol": ("name", "audio_base64"),
    "merge": ("speaker", "into"),
    "forget": ("speaker",),
}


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


class Control(Message):
    """A request about a stream's speakers."""

    action: Action
    request_id: RequestId = Field(default=None, description="Repeated in the reply.")
    speaker: str | None = Field(default=None, description="An id or a name. For name, merge and forget.")
    name: str | None = Field(default=None, description="For name (null takes the name away) and enrol.")
    into: str | None = Field(default=None, description="For merge: the speaker that remains.")
    audio_base64: list[Audio] = Field(
        default=[], max_length=MAX_ENROLMENT_FILES, description="For enrol: audio files of the one voice."
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        missing = [field for field in _NEEDS[self.action] if not getattr(self, field)]
        if self.action == "name" and "name" not in self.model_fields_set:
            missing.append("name")
        if missing:
            raise ValueError(f"{self.action} needs {' and '.join(missing)}")
        return self


class Reply(Message):
    """The outcome of a control request."""

    type: Literal["reply"] = "reply"
    schema_version: Literal[1] = Field(default=1, alias="schema")
    stream: str
    request_id: RequestId = None
    ok: bool
    error: Text | None = None
    speakers: list[KnownSpeaker] = Field(default=[], description="All of the stream's, after the action.")


class QualityMessage(Quality):
    """The quality of a stream's latest clustering, for consumers that only gate."""

    stream: str
    revision: int

    @classmethod
    def of(cls, clustering: ClusteringEvent) -> Self:
        return cls(stream=clustering.stream, revision=clustering.revision, **dict(clustering.quality))


class Status(Message):
    """Whether an instance is running."""

    state: Literal["online", "offline"]
    problem: str | None = Field(
        default=None, exclude_if=lambda text: text is None, description="Why no work is being done."
    )
    dropped: int = Field(
        default=0, exclude_if=lambda count: not count, description="QoS 0 messages lost since it started."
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
