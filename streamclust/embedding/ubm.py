"""The universal background model: a mixture of Gaussians over everyone's speech, and statistics under it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamclust.arrays import Floats, Indices, raise_to


@dataclass(frozen=True, eq=False)
class Ubm:
    weights: Floats  # (gaussians,)
    means: Floats  # (gaussians, features)
    deviations: Floats  # the covariances are diagonal

    def posteriors(self, rows: Floats) -> tuple[Floats, float]:
        """Each Gaussian's share of each row, and the rows' total log likelihood less its constant."""
        # With a row for each Gaussian, numpy's sums and maxima run along many frames at once.
        shares = (
            self._quadratic_form @ np.concatenate([rows, rows * rows, np.ones_like(rows[:, :1])], axis=1).T
        )
        best = shares.max(axis=0)
        shares -= best
        # The floor keeps denormal numbers, which are very slow, out of the products that follow.
        total = np.exp(raise_to(shares, -30), out=shares).sum(axis=0)
        shares *= 1 / total
        return shares.T, float((best + np.log(total)).sum())

    @cached_property
    def _quadratic_form(self) -> Floats:
        precisions = self.deviations**-2
        constants = np.log(self.weights) - np.sum(np.log(self.deviations) + self.means**2 * precisions / 2, 1)
        return np.column_stack([self.means * precisions, -precisions / 2, constants])


@dataclass(frozen=True, eq=False)
class Statistics:
    """Sums over frames, so those of two chunks add up to those of the whole."""

    counts: Floats  # (gaussians,)
    offsets: Floats  # (gaussians, features): from each Gaussian's mean
    log_likelihood: float

    def __add__(self, other: "Statistics") -> "Statistics":
        likelihood = self.log_likelihood + other.log_likelihood
        return Statistics(self.counts + other.counts, self.offsets + other.offsets, likelihood)


@dataclass(frozen=True, eq=False)
class Background:
    """Speech in general. A few coarse features choose a frame's Gaussian; all of them are then measured.

    Were the fine ones to choose too, Gaussians would stand for kinds of voice and radio and not for sounds.
    """

    choosing: Indices  # columns of the observed rows
    measured: Indices
    ubm: Ubm  # over the choosing columns
    means: Floats  # (gaussians, measured)
    whiteners: Floats  # (gaussians, measured, measured): inverse Cholesky factors of the full covariances

    def statistics(self, rows: Floats) -> Statistics:
        shares, log_likelihood = self.ubm.posteriors(rows.take(self.choosing, axis=1))
        counts = np.ones_like(rows[:, 0]) @ shares
        offsets = shares.T @ rows.take(self.measured, axis=1)
        offsets -= counts[:, None] * self.means
        return Statistics(counts, offsets, log_likelihood)
