"""Fitting a UBM and its total variability matrix, both by expectation-maximisation."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.linalg import lapack
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.utils.extmath import randomized_svd

from streamclust.arrays import Floats, Indices
from streamclust.embedding.ivector import TotalVariability
from streamclust.embedding.ubm import Background, Ubm
from streamclust.training.workers import Workers

_VARIANCE_FLOOR = 0.01  # of each feature's own
_UBM_FRAMES = 200_000
_UBM_ROUNDS = 24
_EM_ROUNDS = 2
_POOLED_FRAMES = 200  # each Gaussian's covariance leans on that of all, by this many frames
_BATCH = 512


def fit_ubm(rows: Floats, gaussians: int, rng: Generator, workers: Workers) -> Ubm:
    spread, seed = rows.std(axis=0), int(rng.integers(2**32))
    mixture = GaussianMixture(
        gaussians,
        covariance_type="diag",
        reg_covar=_VARIANCE_FLOOR,
        max_iter=1,
        init_params="random_from_data",
        precisions_init=np.ones((gaussians, rows.shape[1]), np.float32),
        random_state=seed,
        warm_start=True,
    )
    # Early rounds only need to find the way, so they see less.
    sizes = np.geomspace(_UBM_FRAMES / 10, _UBM_FRAMES, _UBM_ROUNDS).astype(int)
    for step in workers.steps("Background model", _UBM_ROUNDS):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(rows[rng.integers(len(rows), size=min(sizes[step], len(rows)))] / spread)
    parts = mixture.weights_, mixture.means_ * spread, np.sqrt(mixture.covariances_) * spread
    return Ubm(*(part.astype(np.float32) for part in parts))


def fit_background(
    rows: Floats, choosing: Indices, measured: Indices, gaussians: int, rng: Generator, workers: Workers
) -> Background:
    coarse, fine = rows[:, choosing].astype(np.float32), rows[:, measured].astype(np.float32)
    ubm = fit_ubm(coarse, gaussians, rng, workers)
    sums, counts, winners = np.zeros((gaussians, len(measured))), np.full((gaussians, 1), 1e-3), []
    for start in range(0, len(rows), 4096):
        shares = ubm.posteriors(coarse[start : start + 4096])[0]
        sums += shares.T @ fine[start : start + 4096]
        counts += shares.sum(axis=0)[:, None]
        winners.append(shares.argmax(axis=1))
    means, winner = (sums / counts).astype(np.float32), np.concatenate(winners)
    residuals = fine - means[winner]
    pooled = residuals.T @ residuals / len(residuals)
    covariances = [
        (own.T @ own + _POOLED_FRAMES * pooled) / (len(own) + _POOLED_FRAMES)
        for own in (residuals[winner == gaussian] for gaussian in range(gaussians))
    ]
    whiteners = np.linalg.inv(np.linalg.cholesky(np.array(covariances, float)))
    return Background(choosing, measured, ubm, means, np.tril(whiteners).astype(np.float16))


def fit_total_variability(
    background: Background, groups: Sequence[Sequence[Floats]], rank: int, rng: Generator, workers: Workers
) -> TotalVariability:
    """Each group holds the observed rows of the segments that are to count as one recording."""
    counts = np.empty((len(groups), len(background.means)), np.float32)
    offsets = np.empty((len(groups), *background.means.shape), np.float32)
    for index, rows in enumerate(groups):
        statistics = background.statistics(np.vstack(rows, dtype=np.float32))
        counts[index], offsets[index] = statistics.counts, statistics.offsets
    for gaussian, whitener in enumerate(background.whiteners.astype(np.float32)):
        offsets[:, gaussian] = offsets[:, gaussian] @ whitener.T
    model = TotalVariability(background, _principal_loadings(counts, offsets, rank, rng))
    for _ in workers.steps("Total variability", _EM_ROUNDS):
        model = TotalVariability(background, _improved_loadings(model, counts, offsets))
    return TotalVariability(background, model.loadings.astype(np.float16))


def _principal_loadings(counts: Floats, offsets: Floats, rank: int, rng: Generator) -> Floats:
    """A start from the supervectors' leading directions saves most rounds of EM."""
    typical = np.sqrt(counts.mean(axis=0) + 1)[:, None]
    supervectors = (offsets / (counts[:, :, None] + 8) * typical).reshape(len(counts), -1)
    _, lengths, axes = randomized_svd(supervectors, rank, n_iter=3, random_state=int(rng.integers(2**32)))
    loadings: Floats = (axes.T * lengths / len(counts) ** 0.5).reshape(*offsets.shape[1:], rank)
    loadings /= typical[:, :, None]
    return loadings


def _improved_loadings(model: TotalVariability, counts: Floats, offsets: Floats) -> Floats:
    rank, triangle = model.rank, np.tri(model.rank, dtype=bool)
    rows, columns = np.nonzero(triangle)
    # The last row sums over all recordings alike, for the minimum-divergence step.
    moments = np.zeros((counts.shape[1] + 1, len(rows)), np.float32)
    cross = np.zeros((offsets[0].size, rank), np.float32)
    for start in range(0, len(counts), _BATCH):
        batch = slice(start, start + _BATCH)
        flat = offsets[batch].reshape(-1, len(cross))
        evidence = flat @ model.loadings.reshape(-1, rank)
        means, seconds = np.empty_like(evidence), np.empty((len(flat), len(rows)), np.float32)
        for index, factor in enumerate(model.precision_factors(counts[batch])):
            means[index] = mean = lapack.spotrs(factor, evidence[index])[0]
            seconds[index] = lapack.strttp(lapack.spotri(factor)[0] + np.outer(mean, mean).T)[0]
        moments += np.vstack([counts[batch].T, np.full(len(flat), 1 / len(counts), np.float32)]) @ seconds
        cross += flat.T @ means
    full = np.zeros((len(moments), rank, rank))
    full[:, rows, columns] = full[:, columns, rows] = moments
    loadings = np.linalg.solve(full[:-1] + 1e-3 * np.eye(rank), cross.reshape(model.loadings.shape).mT).mT
    improved: Floats = (loadings @ np.linalg.cholesky(full[-1])).astype(np.float32)
    return improved
