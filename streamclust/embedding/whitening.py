"""Equation 2 of Cohen and Lapidot: PCA, whitening and length normalisation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamclust.arrays import Floats
from streamclust.embedding.geometry import times_each, unit_length


@dataclass(frozen=True, eq=False)
class Whitening:
    mean: Floats
    matrix: Floats  # the paper's C T, transposed

    @classmethod
    def fit(cls, vectors: Floats, dimensions: int) -> Self:
        variances, axes = np.linalg.eigh(np.cov(vectors.T))
        matrix = axes[:, -dimensions:] / np.sqrt(np.maximum(variances[-dimensions:], 1e-9))
        return cls(vectors.mean(axis=0).astype(np.float32), matrix.astype(np.float32))

    @property
    def dimensions(self) -> int:
        return int(self.matrix.shape[1])

    def apply(self, vectors: Floats) -> Floats:
        """The length is that at which each dimension has unit variance."""
        whitened: Floats = unit_length(times_each(vectors - self.mean, self.matrix)) * self.dimensions**0.5
        return whitened
