"""The i-vector: from Baum-Welch statistics, by total variability."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from streamclust.arrays import Floats
from streamclust.embedding.embedder import Embedding, SegmentStats
from streamclust.embedding.geometry import times_each, unit_length
from streamclust.embedding.ubm import Background
from streamclust.embedding.whitening import Whitening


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

    def measure(self, segments: Sequence[SegmentStats]) -> tuple[Floats, Floats]:
        """I-vectors at unit length, and the conditions of the recordings, of which the length is the last."""
        counts = np.array([each.statistics.counts for each in segments])
        ivectors = self.ivectors(counts, np.array([each.statistics.offsets for each in segments]))
        conditions = np.array([each.conditions / each.frames for each in segments])
        lengths = np.log(np.mean(ivectors**2, axis=1) + 1e-6)
        return unit_length(ivectors), np.column_stack([conditions, lengths])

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


@dataclass(frozen=True, eq=False)
class IvectorEmbedder:
    variability: TotalVariability
    whitening: Whitening

    @property
    def size(self) -> int:
        return self.whitening.dimensions

    def embed(self, segments: Sequence[SegmentStats]) -> list[Embedding]:
        ivectors, conditions = self.variability.measure(segments)
        return list(map(Embedding, self.whitening.apply(ivectors), conditions))
