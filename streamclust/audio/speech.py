"""Which frames hold speech, and not silence, hiss, tones, a squelch tail or a scrambled vocoder."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from streamclust.arrays import Flags, Floats
from streamclust.audio.features import Frames, change
from streamclust.mlp import Mlp

CONTEXT_FRAMES = 130  # no decision depends on a frame further away than this
PAUSE_FRAMES = 60  # without speech, that end a turn
_FLOOR = 12.0  # nepers of power, 52 dB: anything further down is simply "far down"


@dataclass(frozen=True, eq=False)
class SpeechDetector:
    mlp: Mlp  # over `cues`

    def detect(self, frames: Frames) -> Flags:
        """A likely frame counts only near a syllable that is beyond doubt; noise has stray likely frames."""
        probabilities = self.mlp(cues(frames))[:, 0]
        syllable = ndimage.uniform_filter1d(probabilities, 15, mode="constant") > 0.9
        speech: Flags = (probabilities > 0.5) & ndimage.maximum_filter1d(syllable, 101)
        return speech


def cues(frames: Frames) -> Floats:
    """What tells speech from other sounds, in terms that do not depend on the level."""
    energy = frames.cepstra[:, 0]
    shape = np.maximum(frames.log_mel - energy[:, None], -_FLOOR)
    bands = (shape[:, ::2] + shape[:, 1::2]) / 2
    local = np.column_stack(
        [
            frames.periodicity,
            frames.tonality,
            shape.max(axis=1),
            np.minimum(np.abs(change(frames.log_pitch, 1)), 0.2),
            np.minimum(np.abs(change(energy, 2)), 3),
            *(np.abs(change(bands, reach)).mean(axis=1) for reach in (1, 4)),
        ]
    )
    nearby_bands = ndimage.uniform_filter1d(bands, 41, axis=0)
    contrasts = [
        np.minimum(np.abs(extreme(energy, span) - energy), _FLOOR)
        for span in (9, 31, 121)
        for extreme in (ndimage.maximum_filter1d, ndimage.minimum_filter1d)
    ]
    trends = [ndimage.uniform_filter1d(local, span, axis=0) for span in (7, 31, 101)]
    return np.column_stack([bands, nearby_bands, local, *trends, *contrasts])
