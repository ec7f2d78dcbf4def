"""Mean shift (Cohen and Lapidot, Algorithms 1 to 3), with all points shifted together.

A round costs one (moving points, points) matrix product, made in blocks so that memory stays linear.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from streamclust.arrays import Floats, Indices
from streamclust.embedding.geometry import squared_distances, unit_length

SETTLED = 1e-3  # the paper's Th1: a shorter shift ends the climb
MOST_ROUNDS = 30  # neighbours chosen by score can go round in a circle
_BLOCK = 512

Step = Callable[[Floats], Floats]


def within_radius(points: Floats, radius: float) -> Step:
    """Algorithm 1: move to the mean of the points within `radius`."""

    def step(positions: Floats) -> Floats:
        near = (squared_distances(positions, points) <= radius**2).astype(points.dtype)
        return _mean_or_stay(near @ points, near.sum(axis=1), positions)

    return step


def best_scoring(points: Floats, score: Callable[[Floats], Floats], neighbours: int) -> Step:
    """Algorithm 2: move to the mean of the best-scoring points, leaving out any that score below zero."""
    count = min(neighbours, len(points))

    def step(positions: Floats) -> Floats:
        scores = score(positions)
        best = np.argpartition(scores, -count, axis=1)[:, -count:]
        alike = (np.take_along_axis(scores, best, axis=1) >= 0).astype(points.dtype)
        return _mean_or_stay((alike[:, None] @ points[best])[:, 0], alike.sum(axis=1), positions)

    return step


def cosine_scores(points: Floats) -> Callable[[Floats], Floats]:
    directions = unit_length(points).T
    return lambda positions: unit_length(positions) @ directions


def climb(points: Floats, step: Step) -> Floats:
    """The mode that each point reaches."""
    modes, moving = points.copy(), np.arange(len(points))
    for _ in range(MOST_ROUNDS):
        distinct, copies = _distinct(modes[moving])
        shifted = np.vstack([step(block) for block in _blocks(distinct)])
        modes[moving] = shifted[copies]
        moving = moving[(np.linalg.norm(shifted - distinct, axis=1) >= SETTLED)[copies]]
        if not len(moving):
            break
    return modes


def merge_modes(modes: Floats, distance: float) -> Indices:
    """Any two modes closer than `distance`, the paper's Th2, share a cluster."""
    distinct, copies = _distinct(modes)
    close = [sparse.csr_array(squared_distances(rows, distinct) < distance**2) for rows in _blocks(distinct)]
    labels: Indices = connected_components(sparse.vstack(close, "csr"), directed=False)[1][copies]
    return labels


def _distinct(positions: Floats) -> tuple[Floats, Indices]:
    """Points that have met go on together, so one is shifted for all."""
    keys = np.ascontiguousarray(positions.round(4)).view(f"V{positions[0].nbytes}")[:, 0]
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    return positions[first], copies


def _blocks(rows: Floats) -> Iterator[Floats]:
    return (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))


def _mean_or_stay(sums: Floats, counts: Floats, positions: Floats) -> Floats:
    return np.where(counts[:, None] > 0, sums / np.maximum(counts, 1)[:, None], positions)
