"""Total variability: from Baum-Welch statistics to an i-vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from streamclust.arrays import Floats
from streamclust.embedding.ubm import Statistics, Ubm


@dataclass(frozen=True, eq=False)
class TotalVariability:
    view: Floats  # (observed features, features): the mix of features that this extractor looks at
    ubm: Ubm
    loadings: Floats  # (gaussians, features, rank): the matrix T, in standard deviations

    @property
    def rank(self) -> int:
        return int(self.loadings.shape[2])

    def statistics(self, rows: Floats) -> Statistics:
        return self.ubm.statistics(rows @ self.view)

    def ivectors(self, counts: Floats, offsets: Floats) -> Floats:
        """Posterior means for a batch: counts (n, gaussians) and offsets (n, gaussians, features)."""
        evidence = offsets.reshape(len(offsets), -1) @ self._matrix
        factors = self.precision_factors(counts)
        return np.array([lapack.spotrs(*pair)[0] for pair in zip(factors, evidence, strict=True)])

    def precision_factors(self, counts: Floats) -> list[Floats]:
        """Cholesky factors of I + sum of counts times T'T, upper triangular."""
        precisions = counts @ self._packed_products
        precisions[:, np.cumsum(np.arange(1, self.rank + 1)) - 1] += 1
        return [lapack.spotrf(lapack.stpttr(self.rank, each)[0], overwrite_a=1)[0] for each in precisions]

    @cached_property
    def _matrix(self) -> Floats:
        return self.loadings.reshape(-1, self.rank).astype(np.float32)

    @cached_property
    def _packed_products(self) -> Floats:
        """One triangle of T'T for each Gaussian: reading these is most of an i-vector's cost."""
        blocks = self._matrix.reshape(self.loadings.shape)
        triangle = np.tri(self.rank, dtype=bool)
        return np.array([(block.T @ block)[triangle] for block in blocks])
