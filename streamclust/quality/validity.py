"""The twelve cluster validity features of Cohen and Lapidot, section 4.1."""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Floats, Indices
from streamclust.embedding.geometry import mean_by_cluster, squared_distances, sum_by_cluster, unit_length

_TINY = 1e-6


class Validity(NamedTuple):
    """The paper leaves undefined what needs two clusters, or two segments in one. Those are 0 here."""

    within_single: float  # WSL, equation 5
    within_complete: float  # WCL, 6
    within_average: float  # WAL, 7
    between_single: float  # BSL, 8
    between_complete: float  # BCL, 9
    between_average: float  # BAL, 10
    between_centres: float  # BcenL, 11
    davies_bouldin: float  # 12
    dunn: float  # 13
    hartigan: float  # W_Q of 14
    krzanowski_lai: float  # Q^(2/L) W_Q of 15
    separation: float  # 16


def validity(vectors: Floats, labels: Indices) -> Validity:
    """`labels` run from 0 with no gaps. Time and memory go with the square of the number of vectors."""
    sizes, centres = np.bincount(labels), mean_by_cluster(vectors, labels)
    apart = ~np.eye(len(sizes), dtype=bool)

    distances = np.sqrt(squared_distances(vectors, vectors))
    np.fill_diagonal(distances, 0)
    totals = sum_by_cluster(sum_by_cluster(distances, labels).T, labels)
    together = labels[:, None] == labels
    between = distances[~together]
    np.fill_diagonal(together, False)
    within = distances[together]

    centred, centred_centres = (unit_length(rows - rows.mean(axis=1)[:, None]) for rows in (vectors, centres))
    dispersion = np.bincount(labels, np.maximum(1 - np.vecdot(centred, centred_centres[labels]), 0)) / 2
    separation = np.maximum(1 - centred_centres @ centred_centres.T, _TINY) / 2
    pairs = np.outer(sizes, sizes)
    scatter = float(dispersion.sum() / 2)

    def over(values: Floats, summary: str) -> float:
        return float(getattr(values, summary)()) if values.size else 0.0

    return Validity(
        over(within, "min"),
        over(within, "max"),
        over(totals.diagonal()[sizes > 1] / (sizes * (sizes - 1))[sizes > 1], "mean"),
        over(between, "min"),
        over(between, "max"),
        over((totals / pairs)[apart], "mean"),
        over(np.sqrt(squared_distances(centres, centres))[apart], "max"),
        float(np.mean(((dispersion[:, None] + dispersion) / separation * apart).max(axis=1))),
        over(separation[apart], "min") / float(dispersion.max()) if within.size and dispersion.any() else 0.0,
        scatter,
        len(sizes) ** (2 / vectors.shape[1]) * scatter,
        float((pairs * separation)[apart].sum() / max(pairs[apart].sum(), 1)),
    )
