"""Conversations joined from single speakers' recordings, with no pause between turns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamclust.audio.features import FRAMES_PER_SECOND, HOP
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.training.corpus import Corpus

_TURN_SECONDS = 12


class Conversation(NamedTuple):
    samples: np.ndarray
    truth: np.ndarray  # who speaks in each frame


def even(corpus: Corpus, rng: Generator) -> Conversation:
    return _joined(corpus, [10.0] * 4, rng)


def uneven(corpus: Corpus, rng: Generator) -> Conversation:
    return _joined(corpus, np.geomspace(4, 40, 7), rng)


def long(corpus: Corpus, speakers: int, rng: Generator) -> Conversation:
    return _joined(corpus, np.geomspace(20, 150, speakers), rng)


def _joined(corpus: Corpus, seconds: Sequence[float], rng: Generator) -> Conversation:
    turns, free = [], sorted(corpus)
    for speaker, share in enumerate(sorted(seconds, reverse=True)):
        frames = round(share * FRAMES_PER_SECOND)
        enough = [name for name in free if sum(map(len, corpus[name])) >= frames * HOP]
        if not enough:
            raise SystemExit(f"too few speakers have {share:.0f} s of speech")
        free.remove(name := rng.choice(enough))
        speech = np.concatenate(sorted(corpus[name], key=len, reverse=True), dtype=np.float32)
        start = rng.integers(max(1, max(map(len, corpus[name])) - frames * HOP))
        rows = speech[start : start + frames * HOP].reshape(frames, HOP)
        count = -(-rows.size // (_TURN_SECONDS * SAMPLE_RATE))
        turns += [(speaker, part) for part in np.array_split(rows, count)]
    turns = [turns[index] for index in rng.permutation(len(turns))]
    truth = np.concatenate([np.full(len(part), speaker) for speaker, part in turns])
    return Conversation(np.concatenate([part.ravel() for _, part in turns]), truth)
