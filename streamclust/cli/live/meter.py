"""The level of the sound, and what it says about the microphone."""

import math

import numpy as np

from streamclust.arrays import Samples
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.sources.live.microphone import silence_advice

FLOOR_DB = -60.0
_FALL_DB_PER_SECOND = 40.0
_SILENT_SECONDS = 3.0  # of nothing but zeros, before it is remarked on
_GATED_SECONDS = 30.0  # the same once there has been sound: a noise gate also gives zeros between turns
_SILENT_PEAK = 1.5 / 32768  # a muted converter may still toggle its last bit
_CLIPPED_PEAK = 0.98
_CLIPPED_SHARE = 0.01
_CLIPPED_NOTICE_SECONDS = 5.0


class Meter:
    def __init__(self) -> None:
        self.seconds = 0.0
        self.level_db = FLOOR_DB  # the peak, against full scale
        self._last_sound: float | None = None
        self._last_clipped = -math.inf

    def feed(self, chunk: Samples) -> None:
        length, sizes = len(chunk) / SAMPLE_RATE, np.abs(chunk)
        self.seconds += length
        peak = float(sizes.max(initial=0))
        fallen = self.level_db - _FALL_DB_PER_SECOND * length
        self.level_db = max(20 * math.log10(peak + 1e-9), fallen, FLOOR_DB)
        if peak > _SILENT_PEAK:
            self._last_sound = self.seconds
        if np.sum(sizes > _CLIPPED_PEAK) > _CLIPPED_SHARE * len(chunk):
            self._last_clipped = self.seconds

    @property
    def only_silence(self) -> bool:
        return self._last_sound is None and self.seconds >= _SILENT_SECONDS

    @property
    def advice(self) -> str | None:
        if self.only_silence or self.seconds - (self._last_sound or 0) >= _GATED_SECONDS:
            return silence_advice()
        if self.seconds - self._last_clipped < _CLIPPED_NOTICE_SECONDS:
            return "The sound is clipping. Lower the input level, or move back from the microphone."
        return None
