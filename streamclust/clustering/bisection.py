"""Cutting every cluster in two."""

import numpy as np

from streamclust.arrays import Floats, Indices
from streamclust.backend.two_covariance import SufficientStats, TwoCovariancePlda
from streamclust.backend.window import Window
from streamclust.embedding.geometry import sum_by_cluster, unit_length
from streamclust.labels import compact


def bisected(window: Window, labels: Indices) -> Indices:
    return compact(2 * labels + best_cuts(window.space, window.segments, labels))


def best_cuts(space: TwoCovariancePlda, segments: SufficientStats, labels: Indices) -> Indices:
    """Two-means within every cluster at once, started from its longest axis."""
    centres, count = segments.grouped(labels).vectors, int(labels.max()) + 1
    residuals = (segments.vectors - centres[labels]) * np.sqrt(space.between / (space.between + 1))
    weighted = SufficientStats(residuals * segments.weights[:, None], segments.weights)
    outermost_first = np.lexsort((-np.vecdot(weighted.sums, residuals), labels))
    axes: Floats = residuals[outermost_first[np.searchsorted(labels[outermost_first], np.arange(count))]]
    for _ in range(5):
        axes = unit_length(sum_by_cluster(weighted.sums, labels, count, np.vecdot(residuals, axes[labels])))
    sides = np.vecdot(residuals, axes[labels]) > 0
    for _ in range(3):
        halves = weighted.grouped(labels + count * sides, 2 * count)
        left, right = np.split(halves.sums / (halves.weights[:, None] + 0.5), 2)
        sides = (
            np.vecdot(residuals, (right - left)[labels]) > np.vecdot(right + left, right - left)[labels] / 2
        )
    return np.array(sides, int)
