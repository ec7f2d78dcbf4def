"""What has happened to a stream's turns and speakers, for a caller who keeps their history."""

from dataclasses import dataclass, field
from typing import NamedTuple

from streamclust.speakers.gallery import SpeakerRecord
from streamclust.stream.rows import Turn


class Ending(NamedTuple):
    """A speaker id that the stream no longer knows."""

    speaker: str
    heir: str | None = None  # who takes over its turns
    expires: float = 0.0  # without an heir, when they are to go: later, if it only made room in the gallery


@dataclass
class Journal:
    """Apply its parts in this order."""

    turns: dict[int, Turn] = field(default_factory=dict)  # by sequence: new, or under another label
    speakers: dict[str, SpeakerRecord] = field(default_factory=dict)
    endings: list[Ending] = field(default_factory=list)
