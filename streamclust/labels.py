"""Arithmetic on cluster labels."""

from collections.abc import Hashable, Iterable

import numpy as np

from streamclust.arrays import Indices


def compact(labels: Indices) -> Indices:
    """The same partition numbered from 0 with no gaps, in the same order."""
    return np.unique(labels, return_inverse=True)[1]


def by_first_appearance(labels: Indices) -> Indices:
    """The one numbering that all labellings of the same partition share."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def members(labels: Indices) -> list[Indices]:
    """The positions of each cluster's segments."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def numbered(names: Iterable[Hashable]) -> Indices:
    """0, 1, 2... for labels of any kind, in the order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], int)
