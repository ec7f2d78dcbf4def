"""The feature vectors of a stretch of audio's speech."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from streamclust.arrays import Flags, Floats, Samples
from streamclust.audio import speech
from streamclust.audio.features import FrontEnd, analyse, deltas, fine_filter_bank, without_offset
from streamclust.audio.speech import SpeechDetector

_LEVEL_REACH = 150  # frames either side over which the level and the mean are judged
CONTEXT_FRAMES = speech.CONTEXT_FRAMES + _LEVEL_REACH + 20  # the rest covers deltas and filters

# The columns of a row. Each of the first four is where a block of FrontEnd.cepstra begins, in blocks.
STATIC, DELTA, DOUBLE_DELTA, CENTRED = range(4)
LOG_PITCH, PERIODICITY, PITCH_SLOPE, CONTRAST = range(-4, 0)


class Observations(NamedTuple):
    """One row for each frame."""

    rows: Floats  # for the i-vector
    speech: Flags
    bands: Floats  # power in fine mel bands, for the network


def observe(samples: Samples, front_end: FrontEnd, detector: SpeechDetector) -> Observations:
    """The static cepstra have only their level normalised: the paper's mean and variance normalisation
    takes away much of the voice when a segment lasts two seconds. The centred ones, less their mean,
    serve to tell which sound is being made, whoever makes it on whatever radio.
    """
    frames = analyse(without_offset(samples.astype(np.float32, copy=False)), front_end)
    is_speech = detector.detect(frames)
    velocity = deltas(frames.cepstra, front_end.delta_frames)
    energy = frames.cepstra[:, 0]
    span = 2 * _LEVEL_REACH + 1
    # The level is that of the speech alone, so that a loud beep beside it changes nothing.
    level = ndimage.maximum_filter1d(np.where(is_speech, energy, -50), span)
    static = frames.cepstra.copy()
    static[:, 0] -= level
    spoken = frames.cepstra * is_speech[:, None]
    spoken[:, 0] = is_speech  # the energy is not centred, so its column can count the frames
    totals = ndimage.uniform_filter1d(spoken, span, 0, mode="constant")
    centred = frames.cepstra - totals / np.maximum(totals[:, :1], 1e-3)
    centred[:, 0] = static[:, 0]
    rows = np.column_stack(
        [
            static,
            velocity,
            deltas(velocity, front_end.delta_frames),
            centred,
            frames.log_pitch,
            frames.periodicity,
            deltas(frames.log_pitch, 1).clip(-0.08, 0.08),
            np.minimum(level - ndimage.minimum_filter1d(ndimage.uniform_filter1d(energy, 5), span), 12),
        ]
    )
    return Observations(rows, is_speech, frames.narrowband**2 @ fine_filter_bank())
