import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from streamclust.backend.two_covariance import SufficientStats, TwoCovariancePlda

SPACE = TwoCovariancePlda(np.array([2.0, 0.7, 0.1]))


def stats(vectors, weights):
    return SufficientStats(np.array(vectors) * np.array(weights)[:, None], np.array(weights))


def test_every_route_gives_the_likelihood_ratio_of_the_gaussians():
    first, second, weights = np.array([1.0, -0.5, 0.3]), np.array([0.4, 0.2, -1.0]), np.array([0.5, 3.0])
    expected = sum(
        multivariate_normal.logpdf(pair, cov=between + np.diag(1 / weights))
        - norm.logpdf(pair, scale=np.sqrt(between + 1 / weights)).sum()
        for *pair, between in zip(first, second, SPACE.between, strict=True)
    )
    these, those = stats([first], weights[:1]), stats([second], weights[1:])
    assert SPACE.paired_ratios(these, those)[0] == pytest.approx(expected)
    assert SPACE.ratios(these, those)[0, 0] == pytest.approx(expected, abs=1e-5)
    assert SPACE.ratios_against(those, weights[0])(first[None])[0, 0] == pytest.approx(expected)


def test_endless_speech_does_not_prove_a_small_drift_to_be_another_voice():
    today, tomorrow = stats([[1, 0.5, 0.2]], [1e4]), stats([[1.1, 0.4, 0.2]], [1e4])
    assert SPACE.paired_ratios(today, tomorrow)[0] < 0 < SPACE.voice_ratios(today, tomorrow)[0, 0]
