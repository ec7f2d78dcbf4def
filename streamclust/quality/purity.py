"""Cluster and speaker purity against the truth (Cohen and Lapidot, equation 17)."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Floats
from streamclust.labels import numbered


class Purities(NamedTuple):
    acp: float
    asp: float
    k: float


def purities(clusters: Iterable[Hashable], speakers: Iterable[Hashable], weighted: bool = True) -> Purities:
    """ACP, ASP and K of at least one segment.

    The paper's form is the unweighted one, in which a lump of twenty speakers beside ten stray
    singletons scores above 0.9. Everything published uses the form weighted by size.
    """
    table = contingency(clusters, speakers)
    acp, asp = (_average_purity(side, weighted) for side in (table, table.T))
    return Purities(acp, asp, (acp * asp) ** 0.5)


def contingency(clusters: Iterable[Hashable], speakers: Iterable[Hashable]) -> Floats:
    """How many segments each cluster (row) has of each speaker (column), both by first appearance."""
    rows, columns = numbered(clusters), numbered(speakers)
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    return table


def _average_purity(table: Floats, weighted: bool) -> float:
    sizes = table.sum(axis=1)
    return float(np.average((table**2).sum(axis=1) / sizes**2, weights=sizes if weighted else None))
