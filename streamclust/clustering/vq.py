"""Stochastic cosine vector quantisation (Cohen and Lapidot, Algorithm 4 and Figure 1)."""

from collections import abc
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats, Indices
from streamclust.backend.scorer import Scorer
from streamclust.clustering.agglomerative import refine
from streamclust.clustering.method import Method
from streamclust.clustering.search import Item, Proposal, Proposals, Start
from streamclust.embedding.geometry import sum_by_cluster, unit_length
from streamclust.labels import compact

ADAPTATION = 0.005  # the paper's alpha
MOST_CODE_WORDS = 400
_DRAWS_PER_WORD = 200  # in one batch: enough to move a code word about two thirds of the way
_BATCHES = 14
_COARSE_RATIO = 1.5


def search(scorer: Scorer, start: Start, rng: Generator) -> Proposals:
    """Figure 1: Q is that of the highest estimated K."""
    points = scorer.window.directions

    def of_size(size: int) -> Proposal:
        labels = quantise(points, spread_codebook(points, size, rng), rng)
        return Proposal(Method.VQ, refine(scorer, labels), scorer)

    return search_sizes(min(len(points), MOST_CODE_WORDS), of_size)


def quantise(directions: Floats, codebook: Floats, rng: Generator) -> Indices:
    """Train the codebook on unit vectors and label each by its nearest code word.

    The paper draws one vector at a time. Here a batch of draws is matched to the codebook at once,
    and each code word then moves as far as that many single updates would have taken it.
    """
    count = len(directions)
    for _ in range(_BATCHES):
        draws = rng.multinomial(_DRAWS_PER_WORD * len(codebook), np.full(count, 1 / count))
        nearest = (directions @ codebook.T).argmax(axis=1)
        won = sum_by_cluster(directions, nearest, len(codebook), draws.astype(np.float32))
        wins = np.bincount(nearest, draws, len(codebook)).astype(np.float32)[:, None]
        kept = (1 - ADAPTATION) ** wins
        codebook = unit_length(kept * codebook + (1 - kept) * won / np.maximum(wins, 1))
    return compact((directions @ codebook.T).argmax(axis=1))


def random_codebook(directions: Floats, size: int, rng: Generator) -> Floats:
    """The paper's start."""
    return directions[rng.choice(len(directions), size, replace=False)]


def spread_codebook(directions: Floats, size: int, rng: Generator) -> Floats:
    """Data vectors, each the best of a few drawn far from the code words so far.

    A plain random start gives one speaker two code words and another none, and no update mends that.
    """
    words = list(random_codebook(directions, 1, rng))
    distance = 1 - directions @ words[0]
    while len(words) < size:
        cumulative = np.cumsum(np.maximum(distance, 1e-6) ** 2)
        tries = directions[np.searchsorted(cumulative, rng.random(6) * cumulative[-1] * 0.999999)]
        outcomes = np.minimum(distance, 1 - tries @ directions.T)
        best = outcomes.sum(axis=1).argmin()
        words.append(tries[best])
        distance = outcomes[best]
    return np.array(words)


def search_sizes(largest: int, of_size: Callable[[int], Item]) -> abc.Generator[Item, float, None]:
    """Look for the codebook size up to `largest` with the highest estimated K, from coarse to fine."""
    tried: dict[int, float] = {}

    def best_after(*sizes: int) -> abc.Generator[Item, float, int]:
        for size in sizes:
            if 1 <= size <= largest and size not in tried:
                tried[size] = yield of_size(size)
        return max(tried, key=tried.__getitem__)

    size = best = 1
    # Far past the peak, K only falls.
    while (size < largest and size < max(4 * best, 8)) or (size < largest and tried[best] < 0.5):
        best = yield from best_after(size, size := min(largest, max(size + 1, round(size * _COARSE_RATIO))))
    for share in (0.2, 0.1, 0.05):
        stride = max(1, round(best * share))
        best = yield from best_after(best, best - stride, best + stride)
