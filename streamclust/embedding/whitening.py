"""Equation 2 of Cohen and Lapidot: PCA, whitening and length normalisation."""

from dataclasses import dataclass

from streamclust.arrays import Floats
from streamclust.embedding.geometry import times_each, unit_length


@dataclass(frozen=True, eq=False)
class Whitening:
    mean: Floats
    matrix: Floats  # the paper's C T, transposed

    @property
    def dimensions(self) -> int:
        return int(self.matrix.shape[1])

    def apply(self, vectors: Floats) -> Floats:
        """The length is that at which each dimension has unit variance."""
        whitened: Floats = unit_length(times_each(vectors - self.mean, self.matrix)) * self.dimensions**0.5
        return whitened
