"""Lengths, distances and sums of rows of vectors."""

import numpy as np

from streamclust.arrays import Floats, Indices


def unit_length(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
    return scaled


def squared_distances(these: Floats, those: Floats) -> Floats:
    squared: Floats = these @ (-2 * those.T)
    squared += np.sum(these**2, axis=1)[:, None]
    squared += np.sum(those**2, axis=1)
    return np.maximum(squared, 0, out=squared)


def membership(labels: Indices, count: int | None = None) -> Floats:
    """A (clusters, segments) matrix of ones and zeros, so that a product with it sums each cluster."""
    return np.equal.outer(np.arange(count or labels.max() + 1), labels).astype(np.float32)
