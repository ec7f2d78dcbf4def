import numpy as np
import pytest
from scipy.special import expit, logit

from streamclust.training.regression import fit_logistic, fit_mlp, quantile_loss, squared_error

RNG = np.random.default_rng(0)
INPUTS = RNG.normal(5, 2, (4000, 2)).astype(np.float32)
TRUTH = expit(0.6 * INPUTS[:, 0] - 0.4 * INPUTS[:, 1] - 1)
NOISY = TRUTH + RNG.normal(0, 0.03, 4000)
EVEN = np.ones(4000)


def test_least_squares_recovers_the_weights():
    fitted = fit_logistic(INPUTS, NOISY, EVEN, squared_error, 0)
    assert [*fitted.weights[0][:, 0], *fitted.biases[0]] == pytest.approx([0.6, -0.4, -1], abs=0.02)


def test_the_lower_bound_holds_nine_times_in_ten():
    scattered = expit(logit(TRUTH) + np.random.default_rng(1).normal(0, 0.3, 4000))
    low = fit_logistic(INPUTS, scattered, EVEN, quantile_loss(0.1), 0)(INPUTS)[:, 0]
    assert np.mean(low <= scattered) == pytest.approx(0.9, abs=0.02)


def test_a_strong_pull_keeps_the_prior():
    prior = fit_logistic(INPUTS, NOISY, EVEN, squared_error, 0)
    pulled = fit_logistic(INPUTS, 1 - NOISY, EVEN, squared_error, 100, prior)
    np.testing.assert_allclose(pulled(INPUTS), prior(INPUTS), atol=0.01)


def test_a_perceptron_learns_what_no_line_divides():
    targets = ((INPUTS[:, :1] > 5) ^ (INPUTS[:, 1:] > 5)).astype(np.float32)
    fitted = fit_mlp(INPUTS, targets, [16], 1500, np.random.default_rng(0))
    assert np.mean((fitted(INPUTS) > 0.5) == targets) > 0.95
