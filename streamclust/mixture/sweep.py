"""Learn a model for each number of speakers, from many down to one, and keep the best (section 4)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Floats, Indices, quiet_products
from streamclust.clustering.method import MixtureMethod
from streamclust.labels import by_first_appearance
from streamclust.mixture.bayes import posterior
from streamclust.mixture.learning import Fit, Learner, batches, expect, learn
from streamclust.mixture.likelihood import bic, most_likely
from streamclust.mixture.start import starts


class Size(NamedTuple):
    speakers: int  # at the start of the sweep
    gaussians: int  # of each


SHORT, LONG = Size(15, 6), Size(35, 15)  # the paper's, for a minute of speech and for half an hour
_LONG_FROM_BLOCKS = 300
_MOST_BLOCKS = 900  # learnt from, spread over the recording, so that time and memory have a bound
_METHODS: dict[MixtureMethod, tuple[Learner, Callable[[Fit], float]]] = {
    MixtureMethod.BIC_GMM: (most_likely, bic),
    MixtureMethod.VB_GMM: (posterior, lambda fit: fit.objective),
}


def size_for(blocks: Sequence[Floats]) -> Size:
    size = SHORT if len(blocks) < _LONG_FROM_BLOCKS else LONG
    return size._replace(speakers=min(size.speakers, len(blocks)))


def sweep(blocks: Sequence[Floats], learner: Learner) -> Iterator[Fit]:
    """A fit for each number of speakers to start with."""
    sample = [
        blocks[index] for index in np.linspace(0, len(blocks) - 1, min(len(blocks), _MOST_BLOCKS), dtype=int)
    ]
    data = list(batches(sample))
    return (learn(data, start, learner) for start in starts(sample, *size_for(blocks)))


def speakers_of(blocks: Sequence[Floats], fit: Fit) -> Indices:
    """Each block's likeliest speaker."""
    return by_first_appearance(expect(batches(blocks), fit.mixture)[0].speakers.argmax(axis=1))


@quiet_products
def cluster_blocks(
    blocks: Sequence[Floats], method: MixtureMethod, watch: Callable[[Iterator[Fit]], Iterable[Fit]] = iter
) -> Indices:
    """`watch` passes the fits on, as a progress bar does."""
    learner, score = _METHODS[method]
    return speakers_of(blocks, max(watch(sweep(blocks, learner)), key=score))
