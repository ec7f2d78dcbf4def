"""A recording's speech as blocks of about a second, each of which is taken to hold one voice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from streamclust.arrays import Floats, Indices, Samples
from streamclust.audio import speech
from streamclust.audio.features import HOP, FrontEnd, analyse, without_offset
from streamclust.audio.lpcc import ORDER, lpcc
from streamclust.audio.speech import PAUSE_FRAMES, SpeechDetector
from streamclust.errors import NoSpeechError

BLOCK_FRAMES = 100  # the paper's duration constraint
_FEWEST_FRAMES = 20  # of speech between two pauses
_STRIDE_FRAMES = 3000  # analysed at once
_CONTEXT_FRAMES = speech.CONTEXT_FRAMES + 20


@dataclass(frozen=True, eq=False)
class Block:
    """`start` and `end` count frames since the recording began. Short pauses lie within, without rows."""

    start: int
    end: int
    rows: Floats  # LPCC, scaled to the recording's mean and variance


def read_blocks(chunks: Iterable[Samples], front_end: FrontEnd, detector: SpeechDetector) -> list[Block]:
    """No block spans a pause. They take 5 kB for each second of speech. Raises NoSpeechError."""
    found, rows = [np.zeros(0, int)], [np.zeros((0, ORDER), np.float32)]
    for first, samples, fresh in _with_context(chunks):
        samples = without_offset(samples)
        spoken = fresh.start + np.flatnonzero(detector.detect(analyse(samples, front_end))[fresh])
        found.append(first + spoken)
        rows.append(lpcc(samples, front_end)[spoken])
    frames, cepstra = np.concatenate(found), np.vstack(rows)
    runs = np.split(np.arange(len(frames)), np.flatnonzero(np.diff(frames) > PAUSE_FRAMES) + 1)
    runs = [run for run in runs if len(run) >= _FEWEST_FRAMES]
    if not runs:
        raise NoSpeechError
    cepstra -= cepstra.mean(axis=0, dtype=float)
    cepstra /= cepstra.std(axis=0, dtype=float) + 1e-6
    return [block for run in runs for block in _divided(frames[run], cepstra[run[0] : run[-1] + 1])]


def _divided(frames: Indices, rows: Floats) -> Iterator[Block]:
    count = max(1, round(len(frames) / BLOCK_FRAMES))
    cuts = np.linspace(0, len(frames), count + 1).astype(int)
    times = [frames[0], *((frames[cuts[1:-1] - 1] + frames[cuts[1:-1]] + 1) // 2), frames[-1] + 1]
    for (first, last), (start, end) in zip(pairwise(cuts), pairwise(times), strict=True):
        yield Block(int(start), int(end), rows[first:last])


def _with_context(chunks: Iterable[Samples]) -> Iterator[tuple[int, Samples, slice]]:
    """Overlapping stretches: the frame that each starts with, its samples, and its frames that are new."""
    samples: Samples = np.zeros(0, np.float32)
    first = done = 0
    for chunk in chunks:
        samples = np.concatenate([samples, chunk])
        while len(samples) >= (length := (done + _STRIDE_FRAMES + _CONTEXT_FRAMES) * HOP):
            yield first, samples[:length], slice(done, done + _STRIDE_FRAMES)
            dropped = done + _STRIDE_FRAMES - _CONTEXT_FRAMES
            samples, first, done = samples[dropped * HOP :], first + dropped, _CONTEXT_FRAMES
    if len(samples) // HOP > done:
        yield first, samples, slice(done, None)
