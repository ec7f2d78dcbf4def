"""Variational Bayes over PLDA: a mixture of voices that prunes itself, scored by free energy.

It is Valente and Wellekens's idea with i-vectors in place of frames. The updates alone stop at the
nearest optimum, so clusters are also split and merged wherever that raises the free energy.
"""

import numpy as np
from numpy.random import Generator
from scipy import special

from streamclust.arrays import Floats, Indices
from streamclust.backend.scorer import Scorer
from streamclust.backend.two_covariance import SufficientStats, TwoCovariancePlda, stepped
from streamclust.clustering import vq
from streamclust.clustering.agglomerative import refine
from streamclust.clustering.bisection import best_cuts
from streamclust.clustering.method import Method
from streamclust.clustering.search import Proposal, Proposals, Start
from streamclust.labels import by_first_appearance, compact

CONCENTRATION = 1.0  # of the Chinese-restaurant prior: a new voice counts as this many segments
ROUNDS = 3
_UPDATES = 3  # in a round
_PRUNE_BELOW = 0.3  # segments


def search(scorer: Scorer, start: Start, rng: Generator) -> Proposals:
    """From the last labels and, now and then, from an over-split start; the higher free energy stands."""
    space, segments, points = scorer.window.space, scorer.window.segments, scorer.window.directions
    starts = [start.labels]
    if start.wide:
        size = min(len(points), 2 * int(start.labels.max()) + 4, vq.MOST_CODE_WORDS)
        starts.append(vq.quantise(points, vq.spread_codebook(points, size, rng), rng))
    ends = [cluster(space, segments, each) for each in starts]
    best = max(ends, key=lambda labels: free_energy(space, segments, labels))
    yield Proposal(Method.VB, refine(scorer, best), scorer)


def cluster(
    space: TwoCovariancePlda, segments: SufficientStats, start: Indices, rounds: int = ROUNDS
) -> Indices:
    """Improve on `start` with at most `rounds` of splits, updates and merges."""
    labels = by_first_appearance(start)
    for _ in range(rounds):
        before = labels
        sides, gain = split_evidence(space, segments, labels)
        labels = update(space, segments, compact(2 * labels + sides * (gain > 0)[labels]))
        labels = _merge(space, segments, labels)
        labels = by_first_appearance(_reassign(space, segments, labels))
        if np.array_equal(labels, before):
            break
    return labels


def update(
    space: TwoCovariancePlda, segments: SufficientStats, labels: Indices, steps: int = _UPDATES
) -> Indices:
    """Alternate between the voices and the segments' shares in them. A voice that wins nothing is pruned."""
    shares = np.eye(labels.max() + 1, dtype=np.float32)[:, labels]
    terms = np.vstack([segments.sums.T, segments.weights])
    for step in range(steps):
        means, variances = space.posterior(segments.shared(shares) if step else segments.grouped(labels))
        scores = np.column_stack([means, np.sum(means**2 + variances, 1) / -2]) @ terms
        scores += special.digamma(shares.sum(axis=1, keepdims=True) + 1e-3)
        scores -= scores.max(axis=0)
        # The floor keeps denormal numbers, which are very slow, out of the next products.
        shares = np.exp(np.maximum(scores, -30, out=scores), out=scores)
        shares /= shares.sum(axis=0)
        shares = shares[shares.sum(axis=1) > _PRUNE_BELOW]
    return compact(shares.argmax(axis=0))


def free_energy(space: TwoCovariancePlda, segments: SufficientStats, labels: Indices) -> float:
    """The bound on the log likelihood when each segment is wholly in its cluster, less a constant."""
    return float(
        space.log_likelihood(segments.grouped(labels)).sum() + _size_prior(np.bincount(labels)).sum()
    )


def held_out_ratios(space: TwoCovariancePlda, segments: SufficientStats, labels: Indices) -> Floats:
    """Log likelihood ratios (segments, clusters), with each segment left out of its own cluster."""
    groups = segments.grouped(labels)
    ratios = space.ratios(segments, groups)
    rest = SufficientStats(groups.sums[labels] - segments.sums, groups.weights[labels] - segments.weights)
    ratios[np.arange(len(labels)), labels] = space.paired_ratios(segments, rest)
    return ratios


def size_odds(labels: Indices) -> Floats:
    """Prior log odds (segments, clusters) of joining each cluster against being a new voice."""
    sizes = np.bincount(labels).astype(np.float32)
    odds = np.tile(np.log(np.maximum(sizes, 1e-20) / CONCENTRATION), (len(labels), 1))
    odds[np.arange(len(labels)), labels] = np.log(np.maximum(sizes - 1, 1e-20) / CONCENTRATION)[labels]
    return odds


def split_evidence(
    space: TwoCovariancePlda, segments: SufficientStats, labels: Indices
) -> tuple[Indices, Floats]:
    """Each cluster's best cut, as 0 or 1 a segment, and the free energy that it gains."""
    sides, count = best_cuts(space, segments, labels), int(labels.max()) + 1
    halves = segments.grouped(labels + count * sides, 2 * count)
    left, right = halves.rows(slice(count)), halves.rows(slice(count, None))
    sizes = np.split(np.bincount(labels + count * sides, minlength=2 * count), 2)
    gain = -space.paired_ratios(left, right) - _merge_prior(*sizes)
    return sides, gain * (np.minimum(*sizes) > 0)


def _reassign(space: TwoCovariancePlda, segments: SufficientStats, labels: Indices) -> Indices:
    """The updates let a segment vouch for itself, which holds small clusters together; this does not."""
    odds = held_out_ratios(space, segments, labels) + size_odds(labels)
    best, belongs, alone = odds.argmax(axis=1), odds.max(axis=1) > 0, np.bincount(labels) == 1
    moved = np.where(belongs, best, len(labels) + np.arange(len(labels)))
    # Two lone segments would only change places, so one may follow the other just one way.
    stays = alone[labels] & (~belongs | (alone[best] & (best > labels)))
    return compact(np.where(stays, labels, moved))


def _merge(space: TwoCovariancePlda, segments: SufficientStats, labels: Indices) -> Indices:
    """Join pairs that are each other's best match and gain by it, until none is left."""
    while True:
        groups, sizes = stepped(segments.grouped(labels)), np.bincount(labels)
        gain = space.ratios(groups, groups) + _merge_prior(sizes[:, None], sizes)
        gain = (gain + gain.T) / 2
        np.fill_diagonal(gain, -np.inf)
        own, partner = np.arange(len(gain)), gain.argmax(axis=1)
        joins = (partner[partner] == own) & (partner < own) & (gain.max(axis=1) > 0)
        if not joins.any():
            return labels
        labels = compact(np.where(joins, partner, own)[labels])


def _merge_prior(these: Floats | Indices, those: Floats | Indices) -> Floats:
    return _size_prior(these + those) - _size_prior(these) - _size_prior(those)


def _size_prior(sizes: Floats | Indices) -> Floats:
    prior: Floats = special.gammaln(np.maximum(sizes, 1)) + np.log(CONCENTRATION)
    return prior
