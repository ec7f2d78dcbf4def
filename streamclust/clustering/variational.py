"""Variational Bayes over PLDA: a mixture of voices that prunes itself, scored by free energy.

It is Valente and Wellekens's idea with i-vectors in place of frames. The updates alone stop at the
nearest optimum, so clusters are also split and merged wherever that raises the free energy.
"""

import numpy as np
from scipy import special

from streamclust.arrays import Floats, Indices
from streamclust.clustering.labels import by_first_appearance, compact, members
from streamclust.embedding.geometry import membership
from streamclust.embedding.space import Evidence, Space

# The dimensions of a segment's noise are not as independent as PLDA takes them to be.
SHARPNESS = 1.0
CONCENTRATION = 0.4  # of the Chinese-restaurant prior on cluster sizes
SAME = 100.0
_UPDATES = 3
ROUNDS = 3


def cluster(space: Space, segments: Evidence, start: Indices, rounds: int = ROUNDS) -> Indices:
    """Improve on `start` with at most `rounds` of splits, updates and merges."""
    labels = by_first_appearance(start)
    for _ in range(rounds):
        before = labels
        labels = update(space, segments, _split(space, segments, labels))
        labels = by_first_appearance(reassign(space, segments, _merge(space, segments, labels)))
        if np.array_equal(labels, before):
            break
    return labels


def update(space: Space, segments: Evidence, labels: Indices, steps: int = _UPDATES) -> Indices:
    """Alternate between the voices and the segments' shares in them. A voice that wins nothing is pruned."""
    shares = membership(labels)
    for _ in range(steps):
        shares = special.softmax(_expected_scores(space, segments, shares), axis=0)
        shares = shares[shares.sum(axis=1) > 0.3]
        shares[shares < 1e-6] = 0
    return compact(shares.argmax(axis=0))


def free_energy(space: Space, segments: Evidence, labels: Indices) -> float:
    """The bound on the log likelihood when each segment is wholly in its cluster, less a constant."""
    voices = space.log_likelihood(_softened(segments.grouped(labels)))
    return float(voices.sum() + _size_prior(np.bincount(labels)).sum())


def held_out_ratios(space: Space, segments: Evidence, labels: Indices) -> Floats:
    """Log likelihood ratios (segments, clusters), with each segment left out of its own cluster."""
    groups = segments.grouped(labels)
    ratios = space.ratios(segments, groups)
    rest = Evidence(groups.sums[labels] - segments.sums, groups.weights[labels] - segments.weights)
    ratios[np.arange(len(labels)), labels] = space.paired_ratios(segments, rest)
    return ratios


def size_odds(labels: Indices) -> Floats:
    """Prior log odds (segments, clusters) of joining each cluster against being a new voice."""
    others = np.bincount(labels).astype(np.float32) - membership(labels).T
    return np.log(np.maximum(others, 1e-20) / CONCENTRATION)


def reassign(space: Space, segments: Evidence, labels: Indices) -> Indices:
    """The updates let a segment vouch for itself, which holds small clusters together; this does not."""
    odds = SHARPNESS * held_out_ratios(space, segments, labels) + size_odds(labels)
    moved = np.where(odds.max(axis=1) > 0, odds.argmax(axis=1), len(labels) + np.arange(len(labels)))
    # Two lone segments would only change places, so a lone one may follow the other just one way.
    alone = np.bincount(labels) == 1
    swaps = alone[labels] & alone[odds.argmax(axis=1)] & (odds.argmax(axis=1) > labels)
    return compact(np.where(swaps | (alone[labels] & (odds.max(axis=1) <= 0)), labels, moved))


def halves(space: Space, segments: Evidence, labels: Indices) -> Indices:
    """Each cluster's best cut in two, as 0 or 1 for each segment: two-means from its longest axis."""
    member, groups = membership(labels), segments.grouped(labels)
    residuals = (segments.vectors - groups.vectors[labels]) * np.sqrt(space.between / (space.between + 1))
    weighted = residuals * segments.weights[:, None]
    farthest = [group[np.argmax(np.sum(weighted[group] * residuals[group], 1))] for group in members(labels)]
    axes = residuals[farthest]
    for _ in range(5):
        axes = (member * np.sum(residuals * axes[labels], axis=1)) @ weighted
        axes /= np.linalg.norm(axes, axis=1, keepdims=True) + 1e-9
    sides = np.sum(residuals * axes[labels], axis=1) > 0
    for _ in range(3):
        left, right = (
            (member * side) @ weighted / ((member * side) @ segments.weights + 0.5)[:, None]
            for side in (~sides, sides)
        )
        sides = np.sum((residuals - (left + right)[labels] / 2) * (right - left)[labels], axis=1) > 0
    return sides.astype(int)


def split_evidence(space: Space, segments: Evidence, labels: Indices) -> tuple[Indices, Floats, Floats]:
    """`halves`, and for each cluster the free energy that its cut gains and the halves' ratio as voices."""
    sides, member = halves(space, segments, labels), membership(labels)
    shares = [member * (sides == side) for side in (0, 1)]
    left, right = (segments.shared(each) for each in shares)
    sizes = [each.sum(axis=1) for each in shares]
    gain = _size_prior(sizes[0]) + _size_prior(sizes[1]) - _size_prior(sizes[0] + sizes[1])
    gain -= space.paired_ratios(_softened(left), _softened(right))
    return sides, gain * (np.minimum(*sizes) > 0), space.paired_voice_ratios(left, right)


def _split(space: Space, segments: Evidence, labels: Indices) -> Indices:
    sides, gain, same_voice = split_evidence(space, segments, labels)
    return compact(2 * labels + sides * ((gain > 0) & (same_voice < SAME))[labels])


def _merge(space: Space, segments: Evidence, labels: Indices) -> Indices:
    """Join pairs that are each other's best match, until none is left."""
    while True:
        groups, sizes = segments.grouped(labels), np.bincount(labels)
        same_voice = space.voice_ratios(groups, groups)
        np.fill_diagonal(same_voice, -np.inf)
        own, partner = np.arange(len(sizes)), same_voice.argmax(axis=1)
        gain = space.paired_ratios(_softened(groups), _softened(groups.rows(partner)))
        gain += _size_prior(sizes + sizes[partner]) - _size_prior(sizes) - _size_prior(sizes[partner])
        joins = (partner[partner] == own) & (partner < own) & ((gain > 0) | (same_voice.max(axis=1) > SAME))
        if not joins.any():
            return labels
        labels = compact(np.where(joins, partner, own)[labels])


def _expected_scores(space: Space, segments: Evidence, shares: Floats) -> Floats:
    means, variances = space.posterior(_softened(segments.shared(shares)))
    fit = means @ segments.sums.T - np.outer(np.sum(means**2 + variances, axis=1) / 2, segments.weights)
    scores: Floats = SHARPNESS * fit + special.digamma(shares.sum(axis=1, keepdims=True) + 1e-3)
    return scores


def _softened(evidence: Evidence) -> Evidence:
    return Evidence(evidence.sums * SHARPNESS, evidence.weights * SHARPNESS)


def _size_prior(sizes: Floats | Indices) -> Floats:
    prior: Floats = special.gammaln(np.maximum(sizes, 1)) + np.log(CONCENTRATION)
    return prior
