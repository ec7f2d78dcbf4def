"""The speech that the benchmark plays."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import signal

from streamclust.training.corpus import read_corpus
from streamclust.training.workers import start_workers
from tools.yardstick import render

TIMED = "analog-60"  # the yardstick's session that is replayed
SPEAKERS = 60


def turns(speech: Path, speed_percents: Sequence[int] = (100,)) -> Iterator[np.ndarray]:
    """All that sixty people say, shuffled, over analog radios. At another speed, each is another voice."""
    with start_workers() as workers:
        corpus = read_corpus([speech], workers)
    rng, spoken = np.random.default_rng(0), []
    for recordings in list(corpus.values())[:SPEAKERS]:
        for speed in speed_percents:
            handset_db = rng.normal(0, 3, 7)
            spoken += [(piece, speed, handset_db) for each in recordings for piece in render.cut(each, rng)]
    for index in rng.permutation(len(spoken)):
        piece, speed, handset_db = spoken[index]
        heard = render.analog_radio(
            signal.resample_poly(piece.astype(np.float32), 100, speed), handset_db, rng
        )
        yield (heard / np.abs(heard).max() / 2).astype(np.float32)
