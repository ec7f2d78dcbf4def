"""The parts of a model that compare voiceprints and weigh the outcome."""

from dataclasses import dataclass

from streamclust.embedding.plda import Plda
from streamclust.perceptron import Perceptron
from streamclust.quality.estimator import Estimator
from streamclust.quality.familiarity import Familiarity


@dataclass(frozen=True, eq=False)
class Judge:
    plda: Plda
    estimator: Estimator
    familiarity: Familiarity
    arrival: Perceptron  # for a new segment: is the likeliest speaker right, and is it a new voice
    kinship: Perceptron  # for two clusters: are they one voice
