"""Cluster a window, keep the candidate with the highest estimated K, and say whether to act on it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Indices, quiet_products
from streamclust.clustering.kinship import Kinship
from streamclust.clustering.labels import by_first_appearance, compact
from streamclust.clustering.method import Method
from streamclust.clustering.proposers import PROPOSERS, Search
from streamclust.clustering.window import Window
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.quality.estimator import Estimate
from streamclust.quality.familiarity import mostly_strange
from streamclust.quality.judge import Judge
from streamclust.quality.verdict import UNFAMILIAR, Candidate, Verdict, rounded_down

FEWEST_SEGMENTS = 8  # in a usable window
FEWEST_SECONDS = 12.0  # of speech in it
FEWEST_SPEAKER_SEGMENTS = 3  # of a usable speaker
FEWEST_SPEAKER_SECONDS = 4.0
ONE_VOICE_PROBABILITY = 0.8  # for a usable speaker
# Under `auto`, a rival must beat variational Bayes by this much estimated K. Less is within the
# estimator's error, and would only shuffle labels.
_RIVAL_MARGIN = 0.01
_STRANGE_DISCOUNT = 0.5  # on k_low
_DOUBT_DISCOUNT = 0.1  # taken off it, at most, for a window that is nearly strange


class Proposal(NamedTuple):
    method: str
    labels: Indices
    estimate: Estimate


@quiet_products
def cluster_window(
    judge: Judge,
    voiceprints: Sequence[Voiceprint],
    previous: Indices,
    method: Method,
    min_k: float,
    revision: int,
) -> Verdict:
    """`previous` holds each segment's present label. The same arguments give the same verdict."""
    previous = compact(previous)
    window = Window.of(judge.plda, voiceprints, previous)
    best, proposals = choose(
        judge.estimator.estimate,
        lambda pairs: judge.kinship(pairs.cues)[:, 0],
        window,
        previous,
        method,
        revision,
    )
    weighed = tuple(Candidate(each.method, len(each.estimate.purity), each.estimate.k) for each in proposals)
    return _verdict(judge, window, best, min_k, weighed)


@quiet_products
def assess(judge: Judge, voiceprints: Sequence[Voiceprint], labels: Indices, min_k: float) -> Verdict:
    """Judge a labelling as it is."""
    labels = compact(labels)
    window = Window.of(judge.plda, voiceprints, labels)
    return _verdict(judge, window, Proposal("given", labels, judge.estimator.estimate(window, labels)), min_k)


def choose(
    estimate: Callable[[Window, Indices], Estimate],
    kinship: Kinship,
    window: Window,
    previous: Indices,
    method: Method,
    revision: int,
) -> tuple[Proposal, list[Proposal]]:
    """The best proposal, and all of them."""
    proposals: list[Proposal] = []

    def propose(proposer: Method, labels: Indices) -> float:
        labels = by_first_appearance(labels)
        known = next((each.estimate for each in proposals if np.array_equal(each.labels, labels)), None)
        proposals.append(Proposal(proposer.value, labels, known or estimate(window, labels)))
        return proposals[-1].estimate.k

    PROPOSERS[method](Search(window, previous, revision, np.random.default_rng(revision), kinship, propose))
    return max(
        proposals, key=lambda each: each.estimate.k + _RIVAL_MARGIN * (each.method == Method.VB)
    ), proposals


def _verdict(
    judge: Judge, window: Window, chosen: Proposal, min_k: float, candidates: tuple[Candidate, ...] = ()
) -> Verdict:
    labels, estimate = chosen.labels, chosen.estimate
    strange = judge.familiarity.is_strange(window)
    k_low = estimate.k_low * (
        _STRANGE_DISCOUNT if strange else 1 - _DOUBT_DISCOUNT * judge.familiarity.doubt(window)
    )
    scant = len(window) < FEWEST_SEGMENTS or window.seconds.sum() < FEWEST_SECONDS
    reason = None
    if scant:
        reason = f"too little speech so far: it takes {FEWEST_SEGMENTS} segments and {FEWEST_SECONDS:g} s"
    elif strange:
        reason = UNFAMILIAR
    elif k_low < min_k:
        reason = f"K may be as low as {rounded_down(k_low)}, and {min_k:g} is asked for"

    sizes = np.bincount(labels)
    speaker_usable = (
        (estimate.one_voice >= ONE_VOICE_PROBABILITY)
        & (sizes >= FEWEST_SPEAKER_SEGMENTS)
        & (np.bincount(labels, window.seconds) >= FEWEST_SPEAKER_SECONDS)
        & ~mostly_strange(np.bincount(labels, judge.familiarity.strange_segments(window)) / (sizes + 2))
        & (not (scant or strange))
    )
    return Verdict(
        labels=labels,
        method=chosen.method,
        k=estimate.k,
        acp=estimate.acp,
        asp=estimate.asp,
        k_low=k_low,
        usable=reason is None,
        reason=reason,
        purity=estimate.purity,
        speaker_usable=speaker_usable,
        candidates=candidates,
    )
