"""Each clustering method at its settings, as a proposer of labellings for a window."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Indices
from streamclust.backend.linkage import Linkage
from streamclust.backend.window import Window
from streamclust.clustering import agglomerative, mean_shift, variational, vq
from streamclust.clustering.method import Method
from streamclust.embedding.geometry import unit_length

NEIGHBOURS = 8  # the paper's k, at most
NEIGHBOUR_SHARE = 0.7  # of a segment's usual cluster, at most
COSINE_MERGE = 0.45  # its Th2, between modes brought to unit length
PLDA_MERGE = 0.45
EUCLIDEAN_RADII = (0.8, 0.85, 0.9, 0.95, 1.0)  # its h, between unit vectors
EUCLIDEAN_MERGE = 0.3
MODE_WEIGHT = 2.0  # a shifted vector is scored as if it were this many segments
MOST_CODE_WORDS = 400
_WIDE_SEARCH_EVERY = 3  # re-clusterings
_NARROW_CUTS, _WIDE_CUTS = 1, 3  # times that each cluster is halved before they are joined again


@dataclass(frozen=True)
class Search:
    window: Window
    previous: Indices  # from 0, with no gaps
    number: int  # of re-clusterings before this one
    rng: Generator
    linkage: Linkage
    propose: Callable[[Method, Indices], float]  # enters a labelling, and returns its estimated K

    def refined(self, labels: Indices) -> Indices:
        """The papers' methods hear only voices. This adds what lengths, turn-taking and radio ids say."""
        return agglomerative.refine(self.window, self.linkage, labels)


def euclidean_mean_shift(search: Search) -> None:
    """No one radius suits both few voices and many, so the estimate chooses."""
    points = search.window.directions
    for radius in EUCLIDEAN_RADII:
        modes = unit_length(mean_shift.climb(points, mean_shift.within_radius(points, radius)))
        search.propose(
            Method.MEAN_SHIFT_EUCLIDEAN, search.refined(mean_shift.merge_modes(modes, EUCLIDEAN_MERGE))
        )


def cosine_mean_shift(search: Search) -> None:
    points = search.window.directions
    step = mean_shift.best_scoring(points, mean_shift.cosine_scores(points), _neighbours(search))
    modes = unit_length(mean_shift.climb(points, step))
    search.propose(Method.MEAN_SHIFT_COSINE, search.refined(mean_shift.merge_modes(modes, COSINE_MERGE)))


def plda_mean_shift(search: Search) -> None:
    window = search.window
    points = window.segments.vectors
    step = mean_shift.best_scoring(
        points, window.space.scorer(window.segments, MODE_WEIGHT), _neighbours(search)
    )
    modes = unit_length(mean_shift.climb(points, step) * window.space.axis_scales)
    search.propose(Method.MEAN_SHIFT_PLDA, search.refined(mean_shift.merge_modes(modes, PLDA_MERGE)))


def vq_by_estimate(search: Search) -> None:
    """Figure 1: Q is that of the highest estimated K."""
    points = search.window.directions

    def estimate(size: int) -> float:
        codebook = vq.spread_codebook(points, size, search.rng)
        return search.propose(Method.VQ, search.refined(vq.quantise(points, codebook, search.rng)))

    vq.search_size(min(len(points), MOST_CODE_WORDS), estimate)


def variational_bayes(search: Search) -> None:
    """From the last labels and, now and then, from an over-split start; the higher free energy stands."""
    space, segments = search.window.space, search.window.segments
    starts = [search.previous, *([_over_split(search)] if _is_wide(search) else [])]
    ends = [variational.cluster(space, segments, start) for start in starts]
    best = max(ends, key=lambda labels: variational.free_energy(space, segments, labels))
    search.propose(Method.VB, search.refined(best))


def by_linkage(search: Search) -> None:
    """From the last labels, broken up a little or, now and then, much."""
    cuts = _WIDE_CUTS if _is_wide(search) else _NARROW_CUTS
    search.propose(
        Method.LINKAGE, agglomerative.cluster(search.window, search.linkage, search.previous, cuts)
    )


PROPOSERS: dict[Method, Callable[[Search], None]] = {
    Method.AUTO: by_linkage,
    Method.LINKAGE: by_linkage,
    Method.MEAN_SHIFT_PLDA: plda_mean_shift,
    Method.MEAN_SHIFT_COSINE: cosine_mean_shift,
    Method.MEAN_SHIFT_EUCLIDEAN: euclidean_mean_shift,
    Method.VQ: vq_by_estimate,
    Method.VB: variational_bayes,
}


def _neighbours(search: Search) -> int:
    """Fewer while the speakers have few turns each, or every neighbourhood would hold several voices."""
    sizes = np.bincount(search.previous)
    return int(np.clip(round(sizes[search.previous].mean() * NEIGHBOUR_SHARE), 3, NEIGHBOURS))


def _is_wide(search: Search) -> bool:
    return search.number % _WIDE_SEARCH_EVERY == 0


def _over_split(search: Search) -> Indices:
    points = search.window.directions
    size = min(len(points), 2 * int(search.previous.max()) + 4, MOST_CODE_WORDS)
    return vq.quantise(points, vq.spread_codebook(points, size, search.rng), search.rng)
