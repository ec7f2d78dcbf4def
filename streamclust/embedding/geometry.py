"""Lengths, distances and sums of rows of vectors."""

import numpy as np
from scipy import sparse

from streamclust.arrays import Floats, Indices


def unit_length(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-12)
    return scaled


def squared_distances(these: Floats, those: Floats) -> Floats:
    squared: Floats = these @ (-2 * those.T)
    squared += np.vecdot(these, these)[:, None]
    squared += np.vecdot(those, those)
    return np.maximum(squared, 0, out=squared)


def sum_by_cluster(
    rows: Floats, labels: Indices, count: int | None = None, weights: Floats | None = None
) -> Floats:
    """The sum of each cluster's rows, scaled by `weights`. It costs the same for any `count`."""
    count = count or int(labels.max()) + 1
    scales = np.ones(len(labels), np.float32) if weights is None else weights
    sums: Floats = sparse.csc_array((scales, labels, np.arange(len(labels) + 1)), (count, len(labels))) @ rows
    return sums


def mean_by_cluster(rows: Floats, labels: Indices) -> Floats:
    sizes = np.bincount(labels).astype(np.float32)
    return sum_by_cluster(rows, labels, len(sizes), 1 / sizes[labels])


def times_each(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`, one row at a time: a row's result is then the same to the last bit in any batch."""
    products: Floats = (rows[..., None, :] @ matrix)[..., 0, :]
    return products
