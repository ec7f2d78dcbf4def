"""Fitting multilayer perceptrons, logistic regressions and whitenings."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from scipy import linalg, optimize, special
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from streamclust.arrays import Floats
from streamclust.embedding.whitening import Whitening
from streamclust.mlp import Mlp

# Of targets and predictions: each example's loss, and its slope in the prediction.
Loss = Callable[[Floats, Floats], tuple[Floats, Floats]]
_BATCH = 512
_RATES = (4e-3, 3e-3, 2e-3, 1.2e-3, 6e-4, 1.5e-4)  # each for an equal share of the steps
_SOFTNESS = 0.003  # of the quantile loss's corner, so that it has a slope everywhere


def squared_error(targets: Floats, predictions: Floats) -> tuple[Floats, Floats]:
    return (predictions - targets) ** 2, 2 * (predictions - targets)


def cross_entropy(targets: Floats, predictions: Floats) -> tuple[Floats, Floats]:
    chances = np.where(targets, predictions, 1 - predictions).clip(1e-12)
    return -np.log(chances), (1 - 2 * targets) / chances


def quantile_loss(share: float) -> Loss:
    """Least when the target is under the prediction that share of the time."""

    def loss(targets: Floats, predictions: Floats) -> tuple[Floats, Floats]:
        excess = (predictions - targets) / _SOFTNESS
        return _SOFTNESS * (np.logaddexp(0, excess) - share * excess), special.expit(excess) - share

    return loss


def fit_logistic(
    inputs: Floats,
    targets: Floats,
    importance: Floats,
    loss: Loss,
    pull: float,
    prior: Mlp | None = None,
) -> Mlp:
    """Equation 18 of Cohen and Lapidot, on standardised inputs, pulled toward the prior or to 0.

    scikit-learn has neither these losses on a logistic output nor such a prior.
    """
    centre, spread = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float) + 1e-3
    design = np.column_stack([(inputs - centre) / spread, np.ones(len(inputs))])
    importance = importance / importance.sum()
    anchor = np.zeros(design.shape[1])
    if prior:
        anchor = np.append(prior.weights[0][:, 0] * spread, centre @ prior.weights[0] + prior.biases[0])

    def objective(coefficients: Floats) -> tuple[float, Floats]:
        predictions = special.expit(design @ coefficients)
        losses, slopes = loss(targets, predictions)
        away = coefficients - anchor
        gradient = (importance * slopes * predictions * (1 - predictions)) @ design + 2 * pull * away
        return float(importance @ losses + pull * away @ away), gradient

    options = {"maxiter": 400, "ftol": 1e-12, "gtol": 1e-8}
    found = optimize.minimize(objective, anchor, jac=True, method="L-BFGS-B", options=options).x  # type: ignore[call-overload]
    return _unscaled([found[:-1, None]], [found[-1:]], centre, spread)


def fit_mlp(
    inputs: Floats, targets: Floats, hidden: Sequence[int], steps: int, rng: Generator, decay: float = 0.0
) -> Mlp:
    """Least cross-entropy to (examples, outputs) targets between 0 and 1, by Adam at a falling rate."""
    centre, spread = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float) + 1e-3
    inputs = (inputs - centre.astype(np.float32)) / spread.astype(np.float32)
    seed, batches = int(rng.integers(2**32)), steps // len(_RATES)
    classifier = MLPClassifier(
        hidden,
        alpha=decay * _BATCH,
        batch_size=_BATCH,
        max_iter=1,
        shuffle=False,
        random_state=seed,
        warm_start=True,
    )
    for rate in _RATES:
        drawn = rng.integers(len(inputs), size=batches * _BATCH)
        # It takes only yes or no, so a target is drawn as the chance of a yes. Both must occur.
        answers = rng.random((len(drawn), 1), np.float32) < targets[drawn]
        answers[:2] = [[False], [True]]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.set_params(learning_rate_init=rate).fit(inputs[drawn], answers.squeeze())
    return _unscaled(classifier.coefs_, classifier.intercepts_, centre, spread)


def fit_whitening(vectors: Floats, dimensions: int) -> Whitening:
    pca = PCA(min(dimensions, *vectors.shape), svd_solver="covariance_eigh").fit(vectors.astype(float))
    matrix = pca.components_.T / np.sqrt(np.maximum(pca.explained_variance_, 1e-9))
    return Whitening(pca.mean_.astype(np.float32), matrix.astype(np.float32, order="C"))


def averaged(members: Sequence[Mlp]) -> Mlp:
    """One wider perceptron whose log odds are the members' mean. It varies less with the seed."""
    first, *middle, last = zip(*(each.weights for each in members), strict=True)
    *hidden, output = zip(*(each.biases for each in members), strict=True)
    weights = (
        np.hstack(first),
        *(linalg.block_diag(*layer) for layer in middle),
        np.vstack(last) / len(members),
    )
    return Mlp(weights, (*map(np.concatenate, hidden), np.mean(output, axis=0)))


def _unscaled(weights: Sequence[Floats], biases: Sequence[Floats], centre: Floats, spread: Floats) -> Mlp:
    first = weights[0] / spread[:, None]
    parts = (first, *weights[1:]), (biases[0] - centre @ first, *biases[1:])
    return Mlp(*(tuple(each.astype(np.float32) for each in part) for part in parts))
