"""Agglomerative clustering by the linkage classifier: break up, join what is one voice, and move strays."""

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Indices
from streamclust.backend.scorer import Scorer
from streamclust.clustering.bisection import bisected
from streamclust.clustering.method import Method
from streamclust.clustering.search import Proposal, Proposals, Start
from streamclust.labels import compact

SAME_VOICE = 0.45  # the probability from which two groups are joined
# The surest joins come first, so that doubtful turns meet whole voices and not each other.
_JOIN_STEPS = (0.95, 0.9, 0.8, 0.7, 0.6, SAME_VOICE, SAME_VOICE, SAME_VOICE)
_LEAST_LIKELY = 0.35  # for a turn that one of several clusters must own
_PLAINLY_ANOTHER = 0.15
_NARROW_CUTS, _WIDE_CUTS = 1, 3  # times that each cluster is halved before they are joined again
_ONE_VOICE_SHARE = 0.6  # of the turns in one cluster, from which a start from a single voice is also tried
_FEWEST_JOINS = 0.08  # share of the clusters, under which a round goes on to the next step at once


def search(scorer: Scorer, start: Start, rng: Generator) -> Proposals:
    """From the last labels, broken up a little or, now and then, much."""
    yield Proposal(Method.LINKAGE, _from_start(scorer, start), scorer)


def search_with_one_voice(scorer: Scorer, start: Start, rng: Generator) -> Proposals:
    """The scraps of a lone voice pass for other voices, and the scorer adapts to them as if they were."""
    yield Proposal(Method.LINKAGE, labels := _from_start(scorer, start), scorer)
    if _ONE_VOICE_SHARE <= np.bincount(labels).max() / len(labels) < 1:
        whole = scorer.as_one_voice()
        yield Proposal(Method.LINKAGE, one_voice(whole), whole)


def _from_start(scorer: Scorer, start: Start) -> Indices:
    return cluster(scorer, start.labels, _WIDE_CUTS if start.wide else _NARROW_CUTS)


def cluster(scorer: Scorer, start: Indices, cuts: int) -> Indices:
    """Halve every cluster of `start` so many times first: a lump can come apart, and a voice only rejoins."""
    for _ in range(cuts):
        start = bisected(scorer.window, start)
    return refine(scorer, join(scorer, start))


def refine(scorer: Scorer, labels: Indices) -> Indices:
    """It also ends the papers' methods, which hear only voices, with lengths, turn-taking and radio ids."""
    return join(scorer, reassign(scorer, compact(labels)), _JOIN_STEPS[-2:])


def one_voice(scorer: Scorer) -> Indices:
    """One cluster, less the turns that plainly do not belong to it."""
    turns = np.arange(len(scorer.window))
    chances = scorer.match(turns, 0 * turns).probabilities[:, 0]
    return join(scorer, compact(np.where(chances < _PLAINLY_ANOTHER, turns + 1, 0)))


def join(scorer: Scorer, labels: Indices, steps: tuple[float, ...] = _JOIN_STEPS) -> Indices:
    remaining = list(steps)
    while remaining and labels.any():
        candidates, chances, _ = scorer.match(labels, labels)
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


def reassign(scorer: Scorer, labels: Indices) -> Indices:
    """Each turn goes to its likeliest cluster, judged without itself, or else stands alone."""
    turns = np.arange(len(labels))
    candidates, chances, _ = scorer.match(turns, labels)
    best, sizes = candidates[turns, chances.argmax(axis=1)], np.bincount(labels)
    belongs = (chances.sum(axis=1) > SAME_VOICE) & (chances.max(axis=1) > _LEAST_LIKELY)
    # Two lone turns would only change places, so one may follow the other just one way.
    stays = (sizes[labels] == 1) & (~belongs | ((sizes[best] == 1) & (best > labels)))
    return compact(np.where(stays, labels, np.where(belongs, best, len(labels) + turns)))
