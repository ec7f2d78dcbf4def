"""Maximum likelihood, and the Bayesian information criterion (equations 3 and 12)."""

import numpy as np

from streamclust.mixture.learning import Fit, Mixture, Statistics, outer, quadratic_forms

LAMBDA = 0.6  # the weight of the penalty
VARIANCE_FLOOR = 0.01  # along any axis; without it a Gaussian on a few frames has no greatest likelihood
_TINY = 1e-12


def most_likely(statistics: Statistics) -> Mixture:
    counts = statistics.moments[..., 0, 0] + _TINY
    moments = statistics.moments / counts[..., None, None]
    means = moments[..., 0, 1:]
    variances, axes = np.linalg.eigh(moments[..., 1:, 1:] - outer(means))
    variances = np.maximum(variances, VARIANCE_FLOOR)
    constants = np.log(counts / counts.sum(axis=1, keepdims=True)) - np.log(variances).sum(axis=-1) / 2
    forms = quadratic_forms(constants, means, (axes / variances[..., None, :]) @ axes.mT)
    return Mixture(np.log(statistics.speakers.mean(axis=0) + _TINY), forms, 0.0)


def bic(fit: Fit, weight: float = LAMBDA) -> float:
    speakers, gaussians, size, _ = fit.mixture.forms.shape
    # A Gaussian's weight, mean and covariance fill one triangle. The weights sum to 1 for each speaker,
    # which frees as many parameters as the speakers' own weights take, and those sum to 1 too.
    parameters = speakers * gaussians * size * (size + 1) // 2 - 1
    return float(fit.objective - weight * parameters / 2 * np.log(fit.statistics.moments[..., 0, 0].sum()))
