"""The universal background model, and a segment's Baum-Welch statistics under it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamclust.arrays import Floats


@dataclass(frozen=True, eq=False)
class Statistics:
    """Sums over frames, so those of two chunks add up to those of the whole."""

    counts: Floats  # (gaussians,)
    offsets: Floats  # (gaussians, features): from each Gaussian's mean, in its standard deviations
    log_likelihood: float

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.counts + other.counts, self.offsets + other.offsets, self.log_likelihood + other.log_likelihood
        )


@dataclass(frozen=True, eq=False)
class Ubm:
    """A mixture of Gaussians with diagonal covariances."""

    weights: Floats  # (gaussians,)
    means: Floats  # (gaussians, features)
    deviations: Floats

    def posteriors(self, rows: Floats) -> tuple[Floats, float]:
        """Each Gaussian's share of each row, and the rows' total log likelihood less its constant."""
        slopes, constants = self._quadratic_form
        shares = np.hstack([rows, rows * rows]) @ slopes + constants
        best = shares.max(axis=1, keepdims=True)
        # The floor keeps denormal numbers, which are very slow, out of the products that follow.
        np.exp(np.maximum(shares - best, -30, out=shares), out=shares)
        total = shares.sum(axis=1, keepdims=True)
        return shares / total, float(np.sum(best + np.log(total)))

    def statistics(self, rows: Floats) -> Statistics:
        shares, log_likelihood = self.posteriors(rows)
        counts = shares.sum(axis=0)
        offsets = (shares.T @ rows - counts[:, None] * self.means) / self.deviations
        return Statistics(counts, offsets, log_likelihood)

    @cached_property
    def _quadratic_form(self) -> tuple[Floats, Floats]:
        precisions = self.deviations**-2
        constants = np.log(self.weights) - np.sum(np.log(self.deviations) + self.means**2 * precisions / 2, 1)
        return np.hstack([self.means * precisions, -precisions / 2]).T.copy(), constants
