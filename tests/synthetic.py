"""Eight synthetic voices from the sample session, so that tests of behaviour run on any clone."""

import csv
import functools

import numpy as np
from scipy import signal

from streamclust.audio.decode import decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.sources.sample import SAMPLE
from tests.turns import Voices

VOICES = 8
_EDGE = SAMPLE_RATE // 4  # of a transmission: silence, a beep or a squelch tail
_PIECE = SAMPLE_RATE // 4


@functools.cache
def _files():
    files = {}
    with (SAMPLE / "session.csv").open() as table:
        for row in csv.DictReader(table):
            files.setdefault(row["speaker"], []).append(SAMPLE / row["file"])
    return list(files.values())


@functools.cache
def recording(voice, seconds=120):
    """All that the voice says, and then the same in shuffled pieces, which no stream takes for a copy."""
    if voice == len(_files()):  # the sample has seven; played slower, one is another voice
        return signal.resample_poly(recording(0, seconds), 6, 5)
    said = np.concatenate([decode(path.read_bytes())[_EDGE:-_EDGE] for path in _files()[voice]])
    pieces, rng = said[: len(said) // _PIECE * _PIECE].reshape(-1, _PIECE), np.random.default_rng(voice)
    again = [rng.permutation(pieces).ravel() for _ in range(seconds * SAMPLE_RATE // pieces.size)]
    return np.concatenate([said, *again])[: seconds * SAMPLE_RATE]


_VOICES = Voices(recording)
turn, turn_wav, conversation = _VOICES.turn, _VOICES.turn_wav, _VOICES.conversation
