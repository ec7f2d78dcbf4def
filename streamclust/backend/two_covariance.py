"""The space in which voices are compared, and the likelihoods of two-covariance PLDA within it.

A voice is a point drawn from N(0, diag(between)). A segment of weight w lies around its voice as
N(voice, I / w), so all that some segments say of one voice is their weighted sum and total weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Floats, Indices, row_sums
from streamclust.embedding.geometry import sum_by_cluster

# However long someone talks, their average stays this far from their voice: another day, another
# room. Without it, enough speech would prove any two halves of one speaker to be different people.
DRIFT_VARIANCE = 0.005
DRIFT_SHARE = 0.04


class SufficientStats(NamedTuple):
    """One row for each segment, or for each group of segments."""

    sums: Floats  # (rows, dimensions): weighted sums of vectors
    weights: Floats  # (rows,)

    @property
    def vectors(self) -> Floats:
        return self.sums / np.maximum(self.weights, 1e-9)[..., None]

    def rows(self, chosen: Indices | slice) -> "SufficientStats":
        return SufficientStats(self.sums[chosen], self.weights[chosen])

    def grouped(self, labels: Indices, count: int | None = None) -> "SufficientStats":
        count = count or int(labels.max()) + 1
        weights = np.bincount(labels, self.weights, count).astype(self.weights.dtype)
        return SufficientStats(sum_by_cluster(self.sums, labels, count), weights)

    def shared(self, shares: Floats) -> "SufficientStats":
        """Groups that each hold a share, given as (groups, rows), of every row."""
        return SufficientStats(shares @ self.sums, shares @ self.weights)


@dataclass(frozen=True, eq=False)
class TwoCovariancePlda:
    between: Floats  # (dimensions,)
    drift: Floats | None = None  # likewise: a variance around the voice that no amount of speech averages out

    @cached_property
    def drifting(self) -> "TwoCovariancePlda":
        """The space in which to compare groups of segments."""
        return TwoCovariancePlda(
            self.between * (1 - DRIFT_SHARE), DRIFT_VARIANCE + DRIFT_SHARE * self.between
        )

    @cached_property
    def axis_scales(self) -> Floats:
        """So that plain angles tell voices apart: less for an axis that shows mostly noise, and less for
        the few along which voices differ most, or all men would lie at one angle."""
        scales: Floats = np.sqrt(self.between / (self.between + 0.4)) / (1 + self.between) ** 0.3
        return scales

    def log_likelihood(self, stats: SufficientStats) -> Floats:
        """Of each row being one voice, less a term that no grouping changes."""
        return self._log_likelihood(*self._by_axis(stats))

    def posterior(self, stats: SufficientStats) -> tuple[Floats, Floats]:
        """The mean and variance of each row's voice."""
        variances = self.between / (1 + stats.weights[:, None] * self.between)
        return stats.sums * variances, variances

    def paired_ratios(self, these: SufficientStats, those: SufficientStats) -> Floats:
        """Log likelihood ratio of one voice to two, row by row."""
        one, other = self._by_axis(these), self._by_axis(those)
        joint = self._log_likelihood(one.sums + other.sums, one.weights + other.weights)
        return joint - self._log_likelihood(*one) - self._log_likelihood(*other)

    def ratios(self, these: SufficientStats, those: SufficientStats) -> Floats:
        """The same for all pairs, as (these, those). Each distinct weight in `these` costs a product."""
        one, other = self._by_axis(these), self._by_axis(those)
        _, firsts, kinds = np.unique(these.weights, return_index=True, return_inverse=True)
        pulls, curves, constants = self._quadratics(one.weights[firsts], other)
        ratios = np.empty((len(kinds), len(those.weights)), constants.dtype)
        for kind in range(len(firsts)):
            rows = np.flatnonzero(kinds == kind)
            sums = one.sums[rows]
            ratios[rows] = sums @ pulls[kind].T + sums**2 @ curves[kind].T + constants[kind]
        return ratios

    def ratios_against(self, those: SufficientStats, weight: float) -> Callable[[Floats], Floats]:
        """`ratios` for vectors that all have one weight, prepared once for many calls."""
        weights = np.full((1, 1), weight, those.weights.dtype)
        (pulls,), (curves,), (constants,) = self._quadratics(weights, self._by_axis(those))
        slopes = np.hstack([pulls * weight, curves * weight**2])
        return lambda vectors: np.hstack([vectors, vectors**2]) @ slopes.T + constants

    def voice_ratios(self, these: SufficientStats, those: SufficientStats) -> Floats:
        """`ratios` of groups, allowing for the drift of a voice."""
        return self.drifting.ratios(stepped(these), stepped(those))

    def _quadratics(self, weights: Floats, other: SufficientStats) -> tuple[Floats, Floats, Floats]:
        """A row's ratio against each of `other` is `sums @ pulls + sums**2 @ curves + constants`.

        There is one set for each of the `weights` that a row may have. Both arguments go by axis.
        """
        shrink = 1 + (other.weights + weights[:, None]) * self.between  # (weights, other, dimensions)
        variances = self.between / shrink
        pulls = other.sums * variances
        constants = (np.vecdot(pulls, other.sums) - _log_product(shrink)) / 2 - self._log_likelihood(*other)
        # The likelihood of the row alone has the same form, so it comes off the curves and constants.
        alone = 1 + weights[:, None] * self.between
        return pulls, (variances - self.between / alone) / 2, constants + _log_product(alone) / 2

    def _by_axis(self, stats: SufficientStats) -> SufficientStats:
        """With a weight for each axis, or one that broadcasts."""
        weights = stats.weights[:, None]
        if self.drift is None:
            return SufficientStats(stats.sums, weights)
        kept = 1 / (1 + weights * self.drift)
        return SufficientStats(stats.sums * kept, weights * kept)

    def _log_likelihood(self, sums: Floats, weights: Floats) -> Floats:
        shrink = 1 + weights * self.between
        total: Floats = (np.vecdot(sums**2 / shrink, self.between) - _log_product(shrink)) / 2
        return total


def _log_product(factors: Floats) -> Floats:
    return row_sums(np.log(factors))


def stepped(stats: SufficientStats) -> SufficientStats:
    """Weights rounded to a third of an octave, which changes little and makes `Space.ratios` quick."""
    weights = np.exp2(np.round(3 * np.log2(np.maximum(stats.weights, 1e-3))) / 3)
    return SufficientStats(stats.vectors * weights[:, None], weights)
