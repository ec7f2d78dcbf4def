"""What a stream remembers. Rows are frozen, so a re-clustering in another thread can hold on to them."""

import base64
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import ConfigDict, PlainSerializer, PlainValidator, with_config

from streamclust.backend.context import EmbeddedTurn
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.stream.events import LabelStatus, Part

RECORD_FORMAT = 2  # raise it when a stored row, or the audio signature in it, changes its meaning


def _pack(voiceprint: Voiceprint) -> tuple[str, float, int, float]:
    vector = base64.b64encode(voiceprint.vector.astype("<f2").tobytes()).decode()
    return vector, float(voiceprint.speech_seconds), voiceprint.segments, voiceprint.halves


def _unpack(packed: Any) -> Voiceprint:
    vector, *rest = packed
    return Voiceprint(np.frombuffer(base64.b64decode(vector), "<f2"), *rest)


StoredVoiceprint: TypeAlias = Annotated[Voiceprint, PlainValidator(_unpack), PlainSerializer(_pack)]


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
    speaker: str | None = None  # the id of a Voice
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

    @property
    def embedded(self) -> EmbeddedTurn:
        return EmbeddedTurn(self.voiceprint, self.time, self.duration, self.radio_id)


@dataclass(frozen=True, slots=True, kw_only=True)
class SpeakerRecord:
    """A speaker id, with what is left of its segments that are no longer in the window.

    A voice that a user merged into another stays a voice, and is only shown under the other's id. So the
    merge outlives every re-clustering, however unlike the two may sound.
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


@dataclass(slots=True, kw_only=True)
class Progress:
    format: int = RECORD_FORMAT
    extractor: str  # fingerprint of what made the voiceprints
    arrivals: int = 0
    clustered: int = 0  # arrivals that the latest clustering had seen
    reclustered: int = 0  # the same for the latest re-clustering: a speaker action corrects no label
    reclusterings: int = 0  # so far; unlike the revision, no speaker action adds to it
    speakers: int = 0  # ids issued
