"""The parts of a model that compare voiceprints and weigh the outcome."""

from dataclasses import dataclass

from streamclust.backend.linkage import Linkage
from streamclust.backend.plda import Plda
from streamclust.quality.estimator import Estimator
from streamclust.quality.out_of_domain import OutOfDomainDetector
from streamclust.speakers.assigner import ArrivalClassifier


@dataclass(frozen=True, eq=False)
class Backend:
    """All but PLDA and familiarity work on cosines and counts, and so serve any embedding."""

    plda: Plda
    linkage: Linkage
    arrival: ArrivalClassifier
    estimator: Estimator
    out_of_domain: OutOfDomainDetector
