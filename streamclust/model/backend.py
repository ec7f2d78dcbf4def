"""The parts of a model that compare voiceprints and weigh the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from streamclust.arrays import Indices, quiet_products
from streamclust.backend.context import EmbeddedTurn
from streamclust.backend.linkage import Linkage
from streamclust.backend.plda import Adaptation, Plda
from streamclust.backend.scorer import Scorer
from streamclust.backend.verifier import Verifier
from streamclust.quality.estimator import Estimator
from streamclust.quality.out_of_domain import OutOfDomainDetector
from streamclust.quality.selection import Selector
from streamclust.speakers.assigner import ArrivalClassifier
from streamclust.speakers.tracking import SameVoice


@dataclass(frozen=True, eq=False)
class Backend:
    """All but PLDA and the out-of-domain detector work on cosines and counts, and so serve any embedding."""

    plda: Plda
    linkage: Linkage
    arrival: ArrivalClassifier
    estimator: Estimator
    out_of_domain: OutOfDomainDetector
    verifier: Verifier

    @quiet_products
    def scorer(self, turns: Sequence[EmbeddedTurn], rough_labels: Indices) -> Scorer:
        return Scorer.of(self.plda, self.linkage, turns, rough_labels)

    def scores(self, adaptation: Adaptation) -> SameVoice:
        """The verifier's, for voices that are heard on this channel against enrolled ones."""
        return partial(self.verifier.scores, self.plda, adaptation)

    def selector(self, min_k: float) -> Selector:
        return Selector(self.estimator, self.out_of_domain, min_k)
