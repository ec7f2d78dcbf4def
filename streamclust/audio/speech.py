"""Which frames hold speech, and not silence, hiss, tones, a squelch tail or a scrambled vocoder."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from streamclust.arrays import Flags, Floats, raise_to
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
    # Each cue is a row until the end: numpy is slow to sum and to join short rows.
    shape = raise_to(np.subtract(frames.log_mel.T, energy, order="C"), -_FLOOR)
    bands = (shape[::2] + shape[1::2]) / 2
    local = np.array(
        [
            frames.periodicity,
            frames.tonality,
            shape.max(axis=0),
            np.minimum(np.abs(change(frames.log_pitch, 1)), 0.2),
            np.minimum(np.abs(change(energy, 2)), 3),
            *(np.abs(change(bands.T, reach)).sum(axis=1) / len(bands) for reach in (1, 4)),
        ]
    )
    both_ways = np.array([energy, -energy])
    contrasts = [
        (ndimage.maximum_filter1d(both_ways, span) - both_ways).clip(0, _FLOOR) for span in (9, 31, 121)
    ]
    trends = [ndimage.uniform_filter1d(local, span) for span in (7, 31, 101)]
    return np.concatenate([bands, ndimage.uniform_filter1d(bands, 41), local, *trends, *contrasts]).T
