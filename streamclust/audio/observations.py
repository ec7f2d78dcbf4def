"""The feature vectors of a stretch of audio's speech."""

import numpy as np
from scipy import ndimage

from streamclust.arrays import Flags, Floats, Samples
from streamclust.audio import speech
from streamclust.audio.features import FrontEnd, analyse, deltas, without_offset
from streamclust.audio.speech import SpeechDetector

_LEVEL_REACH = 100  # frames either side over which the level is judged
CONTEXT_FRAMES = speech.CONTEXT_FRAMES + _LEVEL_REACH + 20  # the rest covers deltas and filters

# After the cepstra, their deltas and their double deltas:
LOG_PITCH, PERIODICITY, PITCH_SLOPE, CONTRAST = range(-4, 0)


def observe(samples: Samples, front_end: FrontEnd, detector: SpeechDetector) -> tuple[Floats, Flags]:
    """A row for each frame, and which of them are speech.

    Only the level is normalised. The paper's mean and variance normalisation takes away much of the
    voice when a segment lasts two seconds.
    """
    frames = analyse(without_offset(samples.astype(np.float32, copy=False)), front_end)
    is_speech = detector.detect(frames)
    velocity = deltas(frames.cepstra, front_end.delta_frames)
    energy = frames.cepstra[:, 0]
    span = 2 * _LEVEL_REACH + 1
    # The level is that of the speech alone, so that a loud beep beside it changes nothing.
    level = ndimage.maximum_filter1d(np.where(is_speech, energy, -50), span)
    rows = np.column_stack(
        [
            energy - level,
            frames.cepstra[:, 1:],
            velocity,
            deltas(velocity, front_end.delta_frames),
            frames.log_pitch,
            frames.periodicity,
            deltas(frames.log_pitch, 1).clip(-0.08, 0.08),
            np.minimum(level - ndimage.minimum_filter1d(ndimage.uniform_filter1d(energy, 5), span), 12),
        ]
    )
    return rows, is_speech
