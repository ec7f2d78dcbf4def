"""Choosing among labellings by their estimated K, and saying whether the chosen one can be acted on."""

from dataclasses import dataclass, replace

import numpy as np

from streamclust.arrays import Indices, quiet_products
from streamclust.backend.scorer import Scorer
from streamclust.clustering.search import Proposal, Proposals, run_search
from streamclust.labels import by_first_appearance
from streamclust.quality.estimator import Estimate, Estimator
from streamclust.quality.out_of_domain import OutOfDomainDetector, too_many_outliers
from streamclust.quality.result import OUT_OF_DOMAIN, Candidate, ClusteringResult, rounded_down

FEWEST_SEGMENTS = 8  # in a usable window
FEWEST_SECONDS = 12.0  # of speech in it
FEWEST_SPEAKER_SEGMENTS = 3  # of a usable speaker
FEWEST_SPEAKER_SECONDS = 4.0
ONE_VOICE_PROBABILITY = 0.8  # for a usable speaker
_OUT_OF_DOMAIN_DISCOUNT = 0.5  # on k_low


@dataclass(frozen=True)
class Selector:
    estimator: Estimator
    out_of_domain: OutOfDomainDetector
    min_k: float

    @quiet_products
    def choose(self, proposals: Proposals) -> ClusteringResult:
        """Run a method's search, and keep the labelling with the highest estimated K."""
        weighed: list[tuple[Proposal, Estimate]] = []

        def weigh(proposal: Proposal) -> float:
            labels, scorer = by_first_appearance(proposal.labels), proposal.scorer
            known = (
                found
                for each, found in weighed
                if each.scorer is scorer and np.array_equal(each.labels, labels)
            )
            weighed.append(
                (
                    proposal._replace(labels=labels),
                    next(known, None) or self.estimator.estimate(scorer, labels),
                )
            )
            return weighed[-1][1].k

        run_search(proposals, weigh)
        best, estimate = max(weighed, key=lambda pair: pair[1].k)
        candidates = tuple(
            Candidate(each.method.value, len(found.purity), found.k) for each, found in weighed
        )
        return replace(
            self._result(best.scorer, best.labels, estimate, best.method.value), candidates=candidates
        )

    @quiet_products
    def assess(self, scorer: Scorer, labels: Indices, method: str) -> ClusteringResult:
        """Of a labelling as it is, from 0 with no gaps."""
        return self._result(scorer, labels, self.estimator.estimate(scorer, labels), method)

    def _result(self, scorer: Scorer, labels: Indices, estimate: Estimate, method: str) -> ClusteringResult:
        window, detector = scorer.window, self.out_of_domain
        foreign = detector.rejects(window)
        k_low = estimate.k_low * (_OUT_OF_DOMAIN_DISCOUNT if foreign else 1 - detector.doubt(window))
        against_all = OUT_OF_DOMAIN if foreign else None
        if len(window) < FEWEST_SEGMENTS or window.seconds.sum() < FEWEST_SECONDS:
            against_all = (
                f"too little speech so far: {FEWEST_SEGMENTS} segments and {FEWEST_SECONDS:g} s are needed"
            )
        low = (
            f"K may be as low as {rounded_down(k_low)}, and {self.min_k:g} is asked for"
            if k_low < self.min_k
            else None
        )

        sizes = np.bincount(labels)
        scant = (sizes < FEWEST_SPEAKER_SEGMENTS) | (
            np.bincount(labels, window.seconds) < FEWEST_SPEAKER_SECONDS
        )
        outlying = too_many_outliers(np.bincount(labels, detector.outliers(window)) / (sizes + 2))
        speakers = zip(scant.tolist(), outlying.tolist(), estimate.one_voice.tolist(), strict=True)
        return ClusteringResult(
            scorer=scorer,
            labels=labels,
            method=method,
            k=estimate.k,
            acp=estimate.acp,
            asp=estimate.asp,
            k_low=k_low,
            usable=not (against_all or low),
            reason=against_all or low,
            purity=estimate.purity,
            speaker_reasons=tuple(against_all or _speaker_reason(*each) for each in speakers),
        )


def _speaker_reason(scant: bool, outlying: bool, chance: float) -> str | None:
    if scant:
        needed = f"{FEWEST_SPEAKER_SEGMENTS} segments and {FEWEST_SPEAKER_SECONDS:g} s of speech"
        return f"too little of this voice: {needed} are needed"
    if outlying:
        return OUT_OF_DOMAIN
    if chance < ONE_VOICE_PROBABILITY:
        return f"it may mix several voices: the chance that it is one is {rounded_down(chance)}"
    return None
