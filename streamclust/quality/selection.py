"""Cluster a window, keep the candidate with the highest estimated K, and say whether to act on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Indices, quiet_products
from streamclust.backend.context import EmbeddedTurn
from streamclust.backend.window import Window
from streamclust.clustering.agglomerative import one_voice
from streamclust.clustering.labels import by_first_appearance, compact
from streamclust.clustering.method import Method
from streamclust.clustering.methods import PROPOSERS, Search
from streamclust.model.backend import Backend
from streamclust.quality.estimator import Estimate
from streamclust.quality.out_of_domain import too_many_outliers
from streamclust.quality.result import OUT_OF_DOMAIN, Candidate, ClusteringResult, rounded_down

FEWEST_SEGMENTS = 8  # in a usable window
FEWEST_SECONDS = 12.0  # of speech in it
FEWEST_SPEAKER_SEGMENTS = 3  # of a usable speaker
FEWEST_SPEAKER_SECONDS = 4.0
ONE_VOICE_PROBABILITY = 0.8  # for a usable speaker
_ONE_VOICE_SHARE = (
    0.6  # of the turns in one cluster, from which `auto` also tries a start from a single voice
)
_OUT_OF_DOMAIN_DISCOUNT = 0.5  # on k_low


class Proposal(NamedTuple):
    method: str
    labels: Indices
    estimate: Estimate


@quiet_products
def cluster_window(
    backend: Backend,
    turns: Sequence[EmbeddedTurn],
    previous: Indices,
    method: Method,
    min_k: float,
    number: int,
) -> ClusteringResult:
    """`previous` holds each turn's present label, and `number` counts the re-clusterings before this one.

    The same arguments give the same verdict.
    """
    previous = compact(previous)
    window = Window.of(backend.plda, turns, previous)
    proposals: list[Proposal] = []

    def propose(proposer: Method, labels: Indices) -> float:
        labels = by_first_appearance(labels)
        known = next((each.estimate for each in proposals if np.array_equal(each.labels, labels)), None)
        estimate = known or backend.estimator.estimate(window, backend.linkage, labels)
        proposals.append(Proposal(proposer.value, labels, estimate))
        return estimate.k

    PROPOSERS[method](
        Search(window, previous, number, np.random.default_rng(number), backend.linkage, propose)
    )
    if method is Method.AUTO and _ONE_VOICE_SHARE <= np.bincount(proposals[0].labels).max() / len(turns) < 1:
        # The scraps of a lone voice pass for other voices, and the window adapts to them as if they were.
        whole = Window.of(backend.plda, turns, 0 * previous)
        labels = by_first_appearance(one_voice(whole, backend.linkage))
        lone = Proposal(
            Method.LINKAGE.value, labels, backend.estimator.estimate(whole, backend.linkage, labels)
        )
        if lone.estimate.k > proposals[0].estimate.k:
            window = whole
        proposals.append(lone)
    weighed = tuple(Candidate(each.method, len(each.estimate.purity), each.estimate.k) for each in proposals)
    return _verdict(backend, window, max(proposals, key=lambda each: each.estimate.k), min_k, weighed)


@quiet_products
def assess(
    backend: Backend, turns: Sequence[EmbeddedTurn], labels: Indices, min_k: float
) -> ClusteringResult:
    """Judge a labelling as it is."""
    labels = compact(labels)
    window = Window.of(backend.plda, turns, labels)
    given = Proposal("given", labels, backend.estimator.estimate(window, backend.linkage, labels))
    return _verdict(backend, window, given, min_k)


def _verdict(
    backend: Backend, window: Window, chosen: Proposal, min_k: float, candidates: tuple[Candidate, ...] = ()
) -> ClusteringResult:
    labels, estimate, out_of_domain = chosen.labels, chosen.estimate, backend.out_of_domain
    strange = out_of_domain.rejects(window)
    k_low = estimate.k_low * (_OUT_OF_DOMAIN_DISCOUNT if strange else 1 - out_of_domain.doubt(window))
    against_all = OUT_OF_DOMAIN if strange else None
    if len(window) < FEWEST_SEGMENTS or window.seconds.sum() < FEWEST_SECONDS:
        against_all = (
            f"too little speech so far: it takes {FEWEST_SEGMENTS} segments and {FEWEST_SECONDS:g} s"
        )
    low = f"K may be as low as {rounded_down(k_low)}, and {min_k:g} is asked for" if k_low < min_k else None

    sizes = np.bincount(labels)
    scant = (sizes < FEWEST_SPEAKER_SEGMENTS) | (np.bincount(labels, window.seconds) < FEWEST_SPEAKER_SECONDS)
    odd = too_many_outliers(np.bincount(labels, out_of_domain.outliers(window)) / (sizes + 2))
    speakers = zip(scant.tolist(), odd.tolist(), estimate.one_voice.tolist(), strict=True)
    return ClusteringResult(
        labels=labels,
        method=chosen.method,
        k=estimate.k,
        acp=estimate.acp,
        asp=estimate.asp,
        k_low=k_low,
        usable=not (against_all or low),
        reason=against_all or low,
        purity=estimate.purity,
        speaker_reasons=tuple(against_all or _speaker_reason(*each) for each in speakers),
        candidates=candidates,
    )


def _speaker_reason(scant: bool, strange: bool, chance: float) -> str | None:
    if scant:
        needed = f"{FEWEST_SPEAKER_SEGMENTS} segments and {FEWEST_SPEAKER_SECONDS:g} s of speech"
        return f"too little of this voice: it takes {needed}"
    if strange:
        return OUT_OF_DOMAIN
    if chance < ONE_VOICE_PROBABILITY:
        return f"it may mix several voices: the chance that it is one is {rounded_down(chance)}"
    return None
