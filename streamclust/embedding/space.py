"""The space in which voices are compared, and the likelihoods of two-covariance PLDA within it.

A voice is a point drawn from N(0, diag(between)). A segment of weight w lies around its voice as
N(voice, I / w), so all that some segments say of one voice is their weighted sum and total weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Floats, Indices
from streamclust.embedding.geometry import membership

# However long someone talks, their average stays this far from their voice: another day, another
# room. Without it, enough speech would prove any two halves of one speaker to be different people.
DRIFT_VARIANCE = 0.005
DRIFT_SHARE = 0.04


class Evidence(NamedTuple):
    """One row for each segment, or for each group of segments."""

    sums: Floats  # (rows, dimensions): weighted sums of vectors
    weights: Floats  # (rows,)

    @property
    def vectors(self) -> Floats:
        return self.sums / np.maximum(self.weights, 1e-9)[..., None]

    def rows(self, chosen: Indices | slice) -> "Evidence":
        return Evidence(self.sums[chosen], self.weights[chosen])

    def grouped(self, labels: Indices) -> "Evidence":
        return self.shared(membership(labels))

    def shared(self, shares: Floats) -> "Evidence":
        """Groups that each hold a share, given as (groups, rows), of every row."""
        return Evidence(shares @ self.sums, shares @ self.weights)


@dataclass(frozen=True, eq=False)
class Space:
    between: Floats  # (dimensions,)

    def log_likelihood(self, evidence: Evidence) -> Floats:
        """Of each row being one voice, less a term that no grouping changes."""
        shrink = 1 + evidence.weights[..., None] * self.between
        total: Floats = np.sum(evidence.sums**2 * self.between / shrink - np.log(shrink), axis=-1) / 2
        return total

    def posterior(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """The mean and variance of each row's voice."""
        variances = self.between / (1 + evidence.weights[:, None] * self.between)
        return evidence.sums * variances, variances

    def paired_ratios(self, these: Evidence, those: Evidence) -> Floats:
        """Log likelihood ratio of one voice to two, row by row."""
        both = Evidence(these.sums + those.sums, these.weights + those.weights)
        return self.log_likelihood(both) - self.log_likelihood(these) - self.log_likelihood(those)

    def ratios(self, these: Evidence, those: Evidence) -> Floats:
        """The same for all pairs, as (these, those). Each distinct weight in `these` costs a product."""
        joint = np.empty((len(these.weights), len(those.weights)), np.float32)
        terms, squares = np.hstack([these.sums, these.sums**2 / 2]), those.sums**2
        for weight in np.unique(these.weights):
            shrink = 1 + (those.weights + weight)[:, None] * self.between
            variances = self.between / shrink
            constants = np.sum(squares * variances - np.log(shrink), axis=1) / 2
            rows = these.weights == weight
            joint[rows] = terms[rows] @ np.hstack([those.sums * variances, variances]).T + constants
        return joint - self.log_likelihood(these)[:, None] - self.log_likelihood(those)

    def scorer(self, those: Evidence, weight: float) -> Callable[[Floats], Floats]:
        """`ratios` for vectors that all have one weight, prepared once for many calls."""
        shrink = 1 + (those.weights + weight)[:, None] * self.between
        variances, alone = self.between / shrink, 1 + weight * self.between
        slopes = np.hstack(
            [those.sums * variances * weight, (variances - self.between / alone) * weight**2 / 2]
        )
        constants = np.sum(those.sums**2 * variances - np.log(shrink / alone), axis=1) / 2
        constants -= self.log_likelihood(those)
        return lambda vectors: np.hstack([vectors, vectors**2]) @ slopes.T + constants

    def voice_ratios(self, these: Evidence, those: Evidence) -> Floats:
        """`ratios` of groups, allowing for the drift of a voice."""
        return self.paired_voice_ratios(Evidence(these.sums[:, None], these.weights[:, None]), those)

    def paired_voice_ratios(self, these: Evidence, those: Evidence) -> Floats:
        drift = DRIFT_VARIANCE + DRIFT_SHARE * self.between
        steady = self.between * (1 - DRIFT_SHARE)
        first, second = (
            1 / (1 / np.maximum(each.weights, 1e-6)[..., None] + drift) for each in (these, those)
        )

        def log_likelihood(sums: Floats, weights: Floats) -> Floats:
            shrink = 1 + weights * steady
            total: Floats = np.sum(sums**2 * steady / shrink - np.log(shrink), axis=-1) / 2
            return total

        sums = these.vectors * first, those.vectors * second
        apart = log_likelihood(sums[0], first) + log_likelihood(sums[1], second)
        return log_likelihood(sums[0] + sums[1], first + second) - apart


def stepped(evidence: Evidence) -> Evidence:
    """Weights rounded to a third of an octave, which changes little and makes `Space.ratios` quick."""
    weights = np.exp2(np.round(3 * np.log2(np.maximum(evidence.weights, 1e-3))) / 3)
    return Evidence(evidence.vectors * weights[:, None], weights)
