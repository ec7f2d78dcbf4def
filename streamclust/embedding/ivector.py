"""From frames to Baum-Welch statistics, and from those to an i-vector by total variability."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from streamclust.arrays import Floats, Indices
from streamclust.embedding.geometry import times_each
from streamclust.embedding.ubm import Ubm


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
        shares, log_likelihood = self.ubm.posteriors(rows[:, self.choosing])
        counts = shares.sum(axis=0)
        offsets = shares.T @ rows[:, self.measured] - counts[:, None] * self.means
        return Statistics(counts, offsets, log_likelihood)


@dataclass(frozen=True, eq=False)
class TotalVariability:
    background: Background
    loadings: Floats  # (gaussians, measured, rank): the matrix T, whitened

    @property
    def rank(self) -> int:
        return int(self.loadings.shape[2])

    def ivectors(self, counts: Floats, offsets: Floats) -> Floats:
        """Posterior means for a batch: counts (n, gaussians) and offsets (n, gaussians, measured)."""
        evidence = times_each(offsets.reshape(len(offsets), -1), self._projection)
        factors = self.precision_factors(counts)
        return np.array([lapack.spotrs(*pair)[0] for pair in zip(factors, evidence, strict=True)])

    def precision_factors(self, counts: Floats) -> list[Floats]:
        """Cholesky factors of I + sum of counts times T'T, upper triangular."""
        precisions = times_each(counts, self._packed_products)
        precisions[:, np.cumsum(np.arange(1, self.rank + 1)) - 1] += 1
        return [lapack.spotrf(lapack.stpttr(self.rank, each)[0], overwrite_a=1)[0] for each in precisions]

    @cached_property
    def _projection(self) -> Floats:
        whiteners = self.background.whiteners.astype(np.float32)
        return (whiteners.mT @ self.loadings.astype(np.float32)).reshape(-1, self.rank)

    @cached_property
    def _packed_products(self) -> Floats:
        """One triangle of T'T for each Gaussian: reading these is much of an i-vector's cost."""
        triangle = np.tri(self.rank, dtype=bool)
        return np.array([(block.T @ block)[triangle] for block in self.loadings.astype(np.float32)])
