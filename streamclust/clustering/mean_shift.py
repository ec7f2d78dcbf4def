"""Mean shift (Cohen and Lapidot, Algorithms 1 to 3), with all points shifted together.

A round costs one (moving points, points) matrix product, made in blocks so that memory stays linear.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from scipy import sparse

from streamclust.arrays import Floats, Indices
from streamclust.backend.scorer import Scorer
from streamclust.clustering.agglomerative import refine
from streamclust.clustering.method import Method
from streamclust.clustering.search import Proposal, Proposals, Start
from streamclust.embedding.geometry import squared_distances, unit_length

SETTLED = 1e-3  # the paper's Th1: a shorter shift ends the climb
MOST_ROUNDS = 30  # neighbours chosen by score can go round in a circle
NEIGHBOURS = 8  # the paper's k, at most
NEIGHBOUR_SHARE = 0.7  # of a segment's usual cluster, at most
COSINE_MERGE = 0.45  # its Th2, between modes brought to unit length
PLDA_MERGE = 0.45
EUCLIDEAN_RADII = (0.8, 0.85, 0.9, 0.95, 1.0)  # its h, between unit vectors
EUCLIDEAN_MERGE = 0.3
MODE_WEIGHT = 2.0  # a shifted vector is scored as if it were this many segments
_BLOCK = 512

Step = Callable[[Floats], Floats]


def search_euclidean(scorer: Scorer, start: Start, rng: Generator) -> Proposals:
    """No one radius suits both few voices and many, so the estimate chooses."""
    points = scorer.window.directions
    for radius in EUCLIDEAN_RADII:
        modes = unit_length(climb(points, within_radius(points, radius)))
        yield Proposal(
            Method.MEAN_SHIFT_EUCLIDEAN, refine(scorer, merge_modes(modes, EUCLIDEAN_MERGE)), scorer
        )


def search_cosine(scorer: Scorer, start: Start, rng: Generator) -> Proposals:
    points = scorer.window.directions
    modes = unit_length(climb(points, best_scoring(points, cosine_scores(points), _neighbours(start))))
    yield Proposal(Method.MEAN_SHIFT_COSINE, refine(scorer, merge_modes(modes, COSINE_MERGE)), scorer)


def search_plda(scorer: Scorer, start: Start, rng: Generator) -> Proposals:
    space, segments = scorer.window.space, scorer.window.segments
    points = segments.vectors
    step = best_scoring(points, space.ratios_against(segments, MODE_WEIGHT), _neighbours(start))
    modes = unit_length(climb(points, step) * space.axis_scales)
    yield Proposal(Method.MEAN_SHIFT_PLDA, refine(scorer, merge_modes(modes, PLDA_MERGE)), scorer)


def _neighbours(start: Start) -> int:
    """Fewer while the speakers have few turns each, or every neighbourhood would hold several voices."""
    sizes = np.bincount(start.labels)
    return int(np.clip(round(sizes[start.labels].mean() * NEIGHBOUR_SHARE), 3, NEIGHBOURS))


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
    _, components = sparse.csgraph.connected_components(sparse.vstack(close, "csr"), directed=False)
    labels: Indices = components[copies]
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
