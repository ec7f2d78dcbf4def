"""An entry in the list of a stream's speakers."""

from pydantic import Field

from streamclust.stream.events import Message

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
