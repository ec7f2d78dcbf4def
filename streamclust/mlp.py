"""A small multilayer perceptron that gives probabilities. With one layer it is a logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from streamclust.arrays import Floats, raise_to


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
        rows = inputs.reshape(-1, inputs.shape[-1])  # or numpy would make many small products
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            rows = rows @ weights
            raise_to(np.add(rows, bias, out=rows), 0)
        odds: Floats = rows @ self.weights[-1] + self.biases[-1]
        return odds.reshape(*inputs.shape[:-1], odds.shape[1])
