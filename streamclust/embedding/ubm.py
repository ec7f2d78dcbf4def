"""The universal background model: a mixture of Gaussians over everyone's speech."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamclust.arrays import Floats


@dataclass(frozen=True, eq=False)
class Ubm:
    weights: Floats  # (gaussians,)
    means: Floats  # (gaussians, features)
    deviations: Floats  # the covariances are diagonal

    def posteriors(self, rows: Floats) -> tuple[Floats, float]:
        """Each Gaussian's share of each row, and the rows' total log likelihood less its constant."""
        slopes, constants = self._quadratic_form
        shares = np.hstack([rows, rows * rows]) @ slopes
        shares += constants
        best = shares.max(axis=1, keepdims=True)
        shares -= best
        # The floor keeps denormal numbers, which are very slow, out of the products that follow.
        np.exp(np.maximum(shares, -30, out=shares), out=shares)
        total = shares.sum(axis=1, keepdims=True)
        shares /= total
        return shares, float(np.sum(best + np.log(total)))

    @cached_property
    def _quadratic_form(self) -> tuple[Floats, Floats]:
        precisions = self.deviations**-2
        constants = np.log(self.weights) - np.sum(np.log(self.deviations) + self.means**2 * precisions / 2, 1)
        return np.hstack([self.means * precisions, -precisions / 2]).T.copy(), constants
