"""A small multilayer perceptron that gives probabilities. With one layer it is a logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from streamclust.arrays import Floats


@dataclass(frozen=True, eq=False)
class Mlp:
    """The scaling of the inputs is folded into the first layer."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def __call__(self, inputs: Floats) -> Floats:
        """(..., inputs) to (..., outputs)."""
        probabilities: Floats = special.expit(self.log_odds(inputs))
        return probabilities

    def log_odds(self, inputs: Floats) -> Floats:
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            inputs = np.maximum(inputs @ weights + bias, 0)
        return inputs @ self.weights[-1] + self.biases[-1]
