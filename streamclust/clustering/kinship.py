"""Joining clusters that are one voice.

Given enough segments, the free energy finds several voices in anyone: other words, another day. Such parts
lie close beside how far other clusters do, and fade into each other with no gap. A perceptron weighs that.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Floats, Indices
from streamclust.clustering.labels import compact
from streamclust.clustering.variational import held_out_ratios
from streamclust.clustering.window import Window
from streamclust.embedding.geometry import mean_by_cluster, squared_distances, unit_length
from streamclust.embedding.space import Evidence, squashed

JOIN_ABOVE = 0.5  # probability of one voice
_ROUNDS = 4
_FAR = -100.0  # the log likelihood ratio of a cluster that is not there


class Pairs(NamedTuple):
    """Each cluster of a labelling with its nearest."""

    labels: Indices
    smaller: Indices
    larger: Indices
    cues: Floats


Kinship = Callable[[Pairs], Floats]  # for each pair, the probability that it is one voice


def join_kin(window: Window, labels: Indices, kinship: Kinship) -> Indices:
    for _ in range(_ROUNDS):
        if not labels.any():
            break
        pairs = nearest_pairs(window, labels)
        chances = kinship(pairs)
        likely = np.argsort(-chances, kind="stable")[: np.sum(chances > JOIN_ABOVE)]
        if not len(likely):
            break
        heirs, grown = np.arange(labels.max() + 1), set()
        for smaller, larger in zip(pairs.smaller[likely], pairs.larger[likely], strict=True):
            # No chains within a round: a mixed cluster would tie its two voices together.
            if smaller not in grown and heirs[smaller] == smaller and heirs[larger] == larger:
                heirs[smaller] = larger
                grown.add(larger)
        labels = compact(heirs[labels])
    return labels


def nearest_pairs(window: Window, labels: Indices) -> Pairs:
    """There must be two clusters or more."""
    groups, sizes = window.segments.grouped(labels), np.bincount(labels)
    ratios = window.space.voice_ratios(groups, groups)
    np.fill_diagonal(ratios, -np.inf)
    own, nearest = np.arange(len(sizes)), ratios.argmax(axis=1)
    first, second = np.unique(np.sort([own, nearest], axis=0), axis=1)
    smaller, larger = np.where(sizes[first] <= sizes[second], [first, second], [second, first])

    closeness = ratios[smaller, larger]
    rivals = [
        np.where(own == other[:, None], _FAR, ratios[one])
        for one, other in ((smaller, larger), (larger, smaller))
    ]
    shared = [np.log(len(window)), np.log(len(sizes)), *window.adaptation.cues]
    columns = [
        squashed(closeness),
        squashed(window.space.paired_ratios(groups.rows(smaller), groups.rows(larger))),
        *(squashed(each.max(axis=1).clip(_FAR)) for each in rivals),
        *(np.log(each[side]) for each in (sizes, groups.weights / sizes) for side in (smaller, larger)),
        1 / sizes[smaller],
        *_distance_cues(window, labels, groups, smaller, larger),
        *_gap_cues(window, labels, smaller, larger),
        *(np.full(len(smaller), value) for value in (*shared, *window.conditions.mean(axis=0))),
    ]
    return Pairs(labels, smaller, larger, np.column_stack(columns).astype(np.float32))


def _distance_cues(
    window: Window, labels: Indices, groups: Evidence, smaller: Indices, larger: Indices
) -> list[Floats]:
    """How far apart the centres are: against what voices vary by, and against the window's other clusters."""
    between = window.space.between
    centres, doubt = groups.vectors, 1 / groups.weights[smaller] + 1 / groups.weights[larger]
    squares = (centres[smaller] - centres[larger]) ** 2
    expected = 2 * between + doubt[:, None]
    scaled = centres * window.axis_scales
    distances = squared_distances(scaled, scaled)
    usual = distances @ groups.weights / (groups.weights.sum() - groups.weights)
    conditions = mean_by_cluster(window.conditions, labels)
    return [
        *(np.log(part.mean(axis=1) + 1e-3) for part in np.array_split(squares / expected, 3, axis=1)),
        np.log(squares.sum(axis=1) / expected.sum(axis=1) + 1e-3),
        np.sum(unit_length(scaled[smaller]) * unit_length(scaled[larger]), axis=1),
        np.log((distances[smaller, larger] + 1e-3) / (usual[larger] + 1e-3)),
        *np.abs(conditions[smaller] - conditions[larger]).T,
    ]


def _gap_cues(window: Window, labels: Indices, smaller: Indices, larger: Indices) -> list[Floats]:
    """How much better each side's segments, left out in turn, fit their own cluster than the other."""
    ratios = held_out_ratios(window.space, window.segments, labels)
    fit = ratios[np.arange(len(labels)), labels]
    margins = fit[:, None] - ratios
    mean, square, torn, usual = (
        mean_by_cluster(each, labels)
        for each in (margins, margins**2, (margins < 3).astype(np.float32), ratios)
    )
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    tables = squashed(mean), squashed(spread), np.sqrt(torn), squashed(usual)
    gap = (mean + mean.T) / (spread + spread.T + 1)
    return [
        *(table[side] for table in tables for side in ((smaller, larger), (larger, smaller))),
        np.arcsinh(gap[smaller, larger]),
    ]
