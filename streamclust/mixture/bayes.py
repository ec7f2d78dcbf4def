"""Variational Bayes with Dirichlet and Normal-Wishart priors (equations 8 to 10).

The paper cites its updates without printing them; these are the conjugate ones. Nothing is deleted: a
speaker or Gaussian that wins no frames falls back to its prior, and then costs next to no free energy.
Every constant of the free energy is kept, so that models of different sizes can be ranked.
"""

import numpy as np
from scipy import special

from streamclust.arrays import Floats
from streamclust.mixture.learning import Mixture, Statistics, outer, quadratic_forms

SPREAD = 13.0  # the paper's b_0, for features of unit variance: the larger, the more is pruned
CONCENTRATION = 1.0  # of both Dirichlet priors
MEAN_FRAMES = 1.0  # xi_0: what the prior mean, 0, counts for. nu_0 is the number of features


def posterior(statistics: Statistics, spread: float = SPREAD) -> Mixture:
    counts, sums = statistics.moments[..., 0, 0], statistics.moments[..., 0, 1:]
    size = sums.shape[-1]
    mean_frames, freedom = MEAN_FRAMES + counts, size + counts
    means = sums / mean_frames[..., None]
    scatter = (
        spread * np.eye(size) + statistics.moments[..., 1:, 1:] - mean_frames[..., None, None] * outer(means)
    )
    precisions = freedom[..., None, None] * np.linalg.inv(scatter)
    log_scatter = np.linalg.slogdet(scatter)[1]
    digammas = special.digamma((freedom[..., None] - np.arange(size)) / 2).sum(axis=-1)

    speaker_logs, speaker_divergence = _dirichlet(statistics.speakers.sum(axis=0))
    gaussian_logs, gaussian_divergence = _dirichlet(counts)
    mean_divergence = (
        size * (MEAN_FRAMES / mean_frames - 1 + np.log(mean_frames / MEAN_FRAMES))
        + MEAN_FRAMES * np.sum(precisions * outer(means), axis=(-2, -1))
    ) / 2
    precision_divergence = (
        size * (log_scatter - size * np.log(spread))
        + spread * np.linalg.trace(precisions)
        - freedom * size
        + counts * digammas
    ) / 2 + (special.multigammaln(size / 2, size) - special.multigammaln(freedom / 2, size))

    constants = gaussian_logs + (digammas + size * np.log(2) - log_scatter - size / mean_frames) / 2
    divergence = speaker_divergence + gaussian_divergence + np.sum(mean_divergence + precision_divergence)
    return Mixture(speaker_logs, quadratic_forms(constants, means, precisions), float(divergence))


def gaussians_kept(statistics: Statistics) -> Floats:
    """For each speaker, those that hold a frame or more."""
    kept: Floats = np.sum(statistics.moments[..., 0, 0] >= 1, axis=1)
    return kept


def _dirichlet(counts: Floats) -> tuple[Floats, float]:
    """The expected log weights along the last axis, and the posteriors' divergence from the prior."""

    def log_beta(parameters: Floats) -> float:
        return float(special.gammaln(parameters).sum() - special.gammaln(parameters.sum(axis=-1)).sum())

    prior = np.full(counts.shape, CONCENTRATION)
    logs = special.digamma(prior + counts) - special.digamma(np.sum(prior + counts, axis=-1, keepdims=True))
    return logs, log_beta(prior) - log_beta(prior + counts) + float(np.sum(counts * logs))
