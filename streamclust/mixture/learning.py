"""Equation 1, and the half of learning it that maximum likelihood and variational Bayes share.

With a 1 put before a frame x, a Gaussian's log density is x'Ax for some matrix A, and its count, mean and
scatter are all in the sum of xx'. So one matrix product scores every Gaussian, and one gathers statistics.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from streamclust.arrays import Floats, Indices

MOST_ROUNDS = 12
SETTLED = 1e-3  # nats a frame
_BATCH_BLOCKS = 10  # their scores stay in the processor's cache
_FAINTEST = -30  # log share; the floor keeps denormal numbers, which are very slow, out of the products


class Statistics(NamedTuple):
    speakers: Floats  # (blocks, speakers): each speaker's share of each block
    moments: Floats  # (speakers, gaussians, 1 + features, 1 + features): sums of xx'


class Mixture(NamedTuple):
    """Under variational Bayes, every logarithm here is its expected value."""

    log_speaker_weights: Floats  # (speakers,)
    forms: Floats  # shaped as the moments: x'Ax is the log of a Gaussian's weight times its density
    divergence: float  # from the prior; 0 under maximum likelihood


class Fit(NamedTuple):
    mixture: Mixture
    statistics: Statistics
    objective: float  # the log likelihood, or the free energy


Learner = Callable[[Statistics], Mixture]


class Batch(NamedTuple):
    products: Floats  # (products, frames): one triangle of xx'
    lengths: Indices  # of its blocks


def batches(blocks: Sequence[Floats]) -> Iterator[Batch]:
    for start in range(0, len(blocks), _BATCH_BLOCKS):
        some = blocks[start : start + _BATCH_BLOCKS]
        frames = np.insert(np.vstack(some), 0, 1, axis=1).T.copy()
        rows, columns = np.triu_indices(len(frames))
        yield Batch(frames[rows] * frames[columns], np.array([len(block) for block in some]))


def improve(data: Sequence[Batch], statistics: Statistics, learner: Learner) -> Iterator[Fit]:
    """One fit a round, without end. The objective never falls."""
    while True:
        mixture = learner(statistics)
        statistics, evidence = expect(data, mixture)
        yield Fit(mixture, statistics, evidence - mixture.divergence)


def learn(data: Sequence[Batch], start: Statistics, learner: Learner) -> Fit:
    frames, fits = start.moments[..., 0, 0].sum(), improve(data, start, learner)
    fit = next(fits)
    for _ in range(MOST_ROUNDS - 1):
        before, fit = fit, next(fits)
        if fit.objective - before.objective < SETTLED * frames:
            break
    return fit


def expect(data: Iterator[Batch] | Sequence[Batch], mixture: Mixture) -> tuple[Statistics, float]:
    """Share blocks among speakers and frames among Gaussians. Also gives the value of equation 1."""
    speakers, gaussians, size, _ = mixture.forms.shape
    rows, columns = np.triu_indices(size)
    slopes = (mixture.forms[..., rows, columns] * np.where(rows == columns, 1, 2)).reshape(-1, len(rows))
    sums, evidence, shares = np.zeros((speakers, gaussians, len(rows))), 0.0, []
    for products, lengths in data:
        scores = (slopes.astype(products.dtype) @ products).reshape(speakers, gaussians, -1)
        best = scores.max(axis=1, keepdims=True)
        scores -= best
        np.exp(np.maximum(scores, _FAINTEST, out=scores), out=scores)
        totals = scores.sum(axis=1)
        by_frame = best[:, 0] + np.log(totals)
        by_block = np.add.reduceat(by_frame, np.cumsum(lengths) - lengths, axis=1, dtype=float).T
        by_block += mixture.log_speaker_weights
        likelihoods = special.logsumexp(by_block, axis=1, keepdims=True)
        evidence += float(likelihoods.sum())
        logs = by_block - likelihoods
        shares.append(np.exp(logs) * (logs > _FAINTEST))
        heard = shares[-1].any(axis=0)
        weights = (np.repeat(shares[-1].T[heard], lengths, axis=1) / totals[heard]).astype(products.dtype)
        sums[heard] += (scores[heard] * weights[:, None]) @ products.T
    moments = np.empty(mixture.forms.shape)
    moments[..., rows, columns] = moments[..., columns, rows] = sums
    return Statistics(np.vstack(shares), moments), evidence


def quadratic_forms(constants: Floats, means: Floats, precisions: Floats) -> Floats:
    """The matrices A for `constant - (x - mean)' precision (x - mean) / 2`."""
    size = means.shape[-1]
    centring = np.concatenate([-means[..., None], np.broadcast_to(np.eye(size), precisions.shape)], axis=-1)
    forms: Floats = -centring.mT @ precisions @ centring / 2
    forms[..., 0, 0] += constants - size / 2 * np.log(2 * np.pi)
    return forms


def outer(vectors: Floats) -> Floats:
    return vectors[..., :, None] * vectors[..., None, :]
