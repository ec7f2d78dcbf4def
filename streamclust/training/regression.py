"""Fitting perceptrons and logistic regressions."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy import linalg, optimize, special

from streamclust.arrays import Floats
from streamclust.mlp import Mlp

# Of targets and predictions: each example's loss, and its slope in the prediction.
Loss = Callable[[Floats, Floats], tuple[Floats, Floats]]
_BATCH = 512
_SOFTNESS = 0.003  # of the quantile loss's corner, so that it has a slope everywhere


def squared_error(targets: Floats, predictions: Floats) -> tuple[Floats, Floats]:
    return (predictions - targets) ** 2, 2 * (predictions - targets)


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
    """Equation 18 of Cohen and Lapidot, on standardised inputs, pulled toward the prior or to 0."""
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
    """Least cross-entropy to (examples, outputs) targets between 0 and 1, by Adam."""
    centre, spread = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float) + 1e-3
    inputs = (inputs - centre.astype(np.float32)) / spread.astype(np.float32)
    shapes = list(pairwise((inputs.shape[1], *hidden, targets.shape[1])))
    weights = [rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in shapes]
    biases = [np.zeros(shape[1], np.float32) for shape in shapes]
    parameters = [*weights, *biases]
    momenta, powers = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    for step in range(steps):
        batch = rng.integers(len(inputs), size=_BATCH)
        gradients = _gradients(weights, biases, inputs[batch], targets[batch])
        rate = 4e-3 * min(1, (step + 1) / 200) * (1 - step / steps)
        for parameter, gradient, momentum, power in zip(parameters, gradients, momenta, powers, strict=True):
            momentum += 0.1 * (gradient + decay * parameter - momentum)
            power += 0.01 * (gradient**2 + 1e-12 - power)
            parameter -= rate * momentum / np.sqrt(power)
    return _unscaled(weights, biases, centre, spread)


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


def _gradients(
    weights: Sequence[Floats], biases: Sequence[Floats], inputs: Floats, targets: Floats
) -> list[Floats]:
    layers = [inputs]
    for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
        layers.append(np.maximum(layers[-1] @ weight + bias, 0))
    error = (special.expit(layers[-1] @ weights[-1] + biases[-1]) - targets) / len(inputs)
    of_weights, of_biases = [], []
    for layer, weight in zip(layers[::-1], weights[::-1], strict=True):
        of_weights.append(layer.T @ error)
        of_biases.append(error.sum(axis=0))
        error = error @ weight.T * (layer > 0)
    return of_weights[::-1] + of_biases[::-1]


def _unscaled(weights: Sequence[Floats], biases: Sequence[Floats], centre: Floats, spread: Floats) -> Mlp:
    first = weights[0] / spread[:, None]
    parts = (first, *weights[1:]), (biases[0] - centre @ first, *biases[1:])
    return Mlp(*(tuple(each.astype(np.float32) for each in part) for part in parts))
