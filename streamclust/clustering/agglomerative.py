"""Agglomerative clustering by the linkage classifier: break up, join what is one voice, and move strays."""

import numpy as np

from streamclust.arrays import Indices
from streamclust.backend.linkage import Linkage
from streamclust.backend.window import Window
from streamclust.clustering.labels import compact
from streamclust.clustering.variational import best_cuts

SAME_VOICE = 0.45  # the probability from which two groups are joined
# The surest joins come first, so that doubtful turns meet whole voices and not each other.
_JOIN_STEPS = (0.95, 0.9, 0.8, 0.7, 0.6, SAME_VOICE, SAME_VOICE, SAME_VOICE)
_LEAST_LIKELY = 0.35  # for a turn that one of several clusters must own
_PLAINLY_ANOTHER = 0.15
_FEWEST_JOINS = 0.08  # share of the clusters, under which a round goes on to the next step at once


def cluster(window: Window, linkage: Linkage, start: Indices, cuts: int) -> Indices:
    """Halve every cluster of `start` so many times first: a lump can come apart, and a voice only rejoins."""
    for _ in range(cuts):
        start = bisected(window, start)
    return refine(window, linkage, join(window, linkage, start))


def refine(window: Window, linkage: Linkage, labels: Indices) -> Indices:
    return join(window, linkage, reassign(window, linkage, compact(labels)), _JOIN_STEPS[-2:])


def one_voice(window: Window, linkage: Linkage) -> Indices:
    """One cluster, less the turns that plainly do not belong to it."""
    turns = np.arange(len(window))
    chances = linkage.match(window, turns, 0 * turns).probabilities[:, 0]
    return join(window, linkage, compact(np.where(chances < _PLAINLY_ANOTHER, turns + 1, 0)))


def bisected(window: Window, labels: Indices) -> Indices:
    return compact(2 * labels + best_cuts(window.space, window.segments, labels))


def join(
    window: Window, linkage: Linkage, labels: Indices, steps: tuple[float, ...] = _JOIN_STEPS
) -> Indices:
    remaining = list(steps)
    while remaining and labels.any():
        candidates, chances, _ = linkage.match(window, labels, labels)
        own, best = np.arange(len(chances)), chances.argmax(axis=1)
        partners, chances = candidates[own, best], chances[own, best]
        while len(remaining) > 1 and np.mean(chances > remaining[0]) < _FEWEST_JOINS:
            if remaining[0] == SAME_VOICE:
                break
            remaining.pop(0)
        likely = np.argsort(-chances, kind="stable")[: np.sum(chances > remaining.pop(0))]
        if not len(likely):
            break
        sizes, heirs, grown = np.bincount(labels).tolist(), own.tolist(), set()
        for one, other in zip(likely.tolist(), partners[likely].tolist(), strict=True):
            smaller, larger = (one, other) if sizes[one] <= sizes[other] else (other, one)
            # No chains within a round: a mixed cluster would tie its two voices together.
            if smaller not in grown and heirs[smaller] == smaller and heirs[larger] == larger:
                heirs[smaller] = larger
                grown.add(larger)
        labels = compact(np.array(heirs)[labels])
    return labels


def reassign(window: Window, linkage: Linkage, labels: Indices) -> Indices:
    """Each turn goes to its likeliest cluster, judged without itself, or else stands alone."""
    turns = np.arange(len(labels))
    candidates, chances, _ = linkage.match(window, turns, labels)
    best, sizes = candidates[turns, chances.argmax(axis=1)], np.bincount(labels)
    belongs = (chances.sum(axis=1) > SAME_VOICE) & (chances.max(axis=1) > _LEAST_LIKELY)
    # Two lone turns would only change places, so one may follow the other just one way.
    stays = (sizes[labels] == 1) & (~belongs | ((sizes[best] == 1) & (best > labels)))
    return compact(np.where(stays, labels, np.where(belongs, best, len(labels) + turns)))
