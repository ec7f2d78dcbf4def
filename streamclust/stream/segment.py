"""One push-to-talk transmission, as it is handed to a stream."""

import hashlib
import json
import math
import numbers
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from pydantic import JsonValue, TypeAdapter

from streamclust.arrays import Samples
from streamclust.audio.decode import decode, resampled
from streamclust.audio.limits import MAX_BYTES, MAX_SECONDS, SAMPLE_RATE
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import AudioError, InputError
from streamclust.stream.events import Source
from streamclust.stream.names import (
    DEFAULT_ID_DIGITS,
    MAX_ID_LENGTH,
    MAX_NAME_LENGTH,
    check_segment_id,
    check_text,
)

MAX_META_DEPTH = 32
_JSON: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)


@dataclass(frozen=True, eq=False)
class Segment:
    audio: bytes | Samples = field(repr=False)  # any audio file, or mono samples
    id: str | None = None
    time: float | None = None  # epoch seconds, by the sender's clock
    radio_id: str | None = None
    meta: JsonValue = None  # echoed in the label
    source: Source = field(default_factory=Source)  # without an end, the label fills it in
    # What the stream's own extractor makes of this audio, if that was worked out while it was spoken.
    voiceprint: Voiceprint | None = field(default=None, repr=False)
    radio_alias: str | None = None  # what the radio system calls the radio
    call: str | None = None  # the recorder's call that it is part of
    sample_rate: int = SAMPLE_RATE  # of an array; a file tells its own

    def __post_init__(self) -> None:
        if not isinstance(self.audio, bytes | bytearray | memoryview | np.ndarray):
            kind = type(self.audio).__name__
            raise InputError(f"audio must be a file's bytes (path.read_bytes()) or samples, not {kind}")
        if isinstance(self.audio, bytearray | memoryview):  # a copy, as the caller may fill its buffer again
            object.__setattr__(self, "audio", bytes(self.audio))
        if not isinstance(self.voiceprint, Voiceprint | None):
            kind = type(self.voiceprint).__name__
            raise InputError(f"voiceprint must be one that the model's extractor made, not {kind}")
        if not isinstance(self.time, numbers.Real | None):
            raise InputError(f"time must be epoch seconds, not {type(self.time).__name__}")
        if not isinstance(self.sample_rate, numbers.Real) or self.sample_rate % 1:
            raise InputError(f"sample_rate must be a whole number of Hz, not {self.sample_rate!r}")
        for name in ("id", "radio_id", "radio_alias", "call"):  # recorders number them
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(value))

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the bytes, or of the samples as little-endian float32, whatever their layout."""
        audio = self.audio
        return hashlib.sha256(
            audio.astype("<f4").tobytes() if isinstance(audio, np.ndarray) else audio
        ).hexdigest()

    @property
    def sent_id(self) -> str:
        """The id that it came with or, without one, the start of its digest."""
        return self.digest[:DEFAULT_ID_DIGITS] if self.id is None else self.id

    def check(self) -> None:
        """Raise InputError if what came with the audio cannot be put in a label."""
        check_segment_id(self.sent_id)
        for what, text, max_length in (
            ("a radio id", self.radio_id, MAX_ID_LENGTH),
            ("a radio's alias", self.radio_alias, MAX_NAME_LENGTH),
            ("a call", self.call, MAX_NAME_LENGTH),
        ):
            if text is not None:
                check_text(what, text, max_length)
        if self.time is not None and not math.isfinite(self.time):
            raise InputError(f"time must be a finite number, not {self.time}")
        if _nested_deeper(self.meta, MAX_META_DEPTH):
            raise InputError(f"meta is nested more than {MAX_META_DEPTH} deep")
        try:
            _JSON.validate_python(self.meta)
            json.dumps(self.meta, allow_nan=False, ensure_ascii=False).encode()
        except ValueError as error:
            raise InputError(
                "meta must be strict JSON: text keys, valid Unicode, no NaN or Infinity"
            ) from error

    def samples(self) -> Samples:
        """Raise AudioError if the audio cannot be decoded or is past a limit."""
        audio = self.audio
        if not isinstance(audio, np.ndarray):
            if len(audio) > MAX_BYTES:
                raise AudioError(f"the audio is larger than the limit of {MAX_BYTES // 2**20} MB")
            return decode(audio)
        if audio.ndim != 1 or audio.dtype.kind != "f":
            raise AudioError(
                f"samples must be one channel of floats, not {audio.dtype} of shape {audio.shape}"
            )
        if len(audio) > MAX_SECONDS * self.sample_rate > 0:
            raise AudioError(f"the audio is longer than the limit of {MAX_SECONDS:g} s")
        if not np.isfinite(audio).all():
            raise AudioError("the audio holds samples that are not finite numbers")
        return resampled(audio.astype(np.float32, copy=False), int(self.sample_rate))


def _nested_deeper(value: JsonValue, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    members = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_nested_deeper(member, depth - 1) for member in members)
