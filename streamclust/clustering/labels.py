"""Arithmetic on cluster labels."""

import numpy as np

from streamclust.arrays import Floats, Indices


def compact(labels: Indices) -> Indices:
    """The same partition numbered from 0 with no gaps, in the same order."""
    return np.unique(labels, return_inverse=True)[1]


def by_first_appearance(labels: Indices) -> Indices:
    """The one numbering that all labellings of the same partition share."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def membership(labels: Indices, count: int | None = None) -> Floats:
    """A (clusters, segments) matrix of ones and zeros, so that a product with it sums each cluster."""
    return (np.arange(count or labels.max() + 1)[:, None] == labels).astype(np.float32)


def members(labels: Indices) -> list[Indices]:
    """The positions of each cluster's segments."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
