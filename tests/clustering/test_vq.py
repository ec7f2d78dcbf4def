import numpy as np
import pytest

from streamclust.clustering import vq
from streamclust.clustering.search import run_search
from streamclust.model.folder import load_model
from streamclust.quality.purity import purities
from tests.clustering import literal
from tests.windows import scored, window


def best_size(largest, estimate):
    found = {}
    run_search(vq.search_sizes(largest, int), lambda size: found.setdefault(size, estimate(size)))
    return max(found, key=found.get)


def test_batched_updates_stay_within_a_hundredth_of_the_literal_k():
    heard, truth = window(8, 20)
    found = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        start = vq.spread_codebook(heard.directions, 8, rng)
        routes = vq.quantise, literal.stochastic_vq
        found.append([purities(route(heard.directions, start, rng), truth).k for route in routes])
    batched, single = np.mean(found, axis=0)
    assert batched >= single - 0.01


def test_the_coarse_search_stays_within_a_hundredth_of_trying_every_size():
    scorer, truth = scored(8, 20)
    heard, backend = scorer.window, load_model().backend

    def labels(size):
        rng = np.random.default_rng(size)
        return vq.quantise(heard.directions, vq.spread_codebook(heard.directions, size, rng), rng)

    estimates = {size: backend.estimator.estimate(scorer, labels(size)).k for size in range(1, 41)}
    searched, exhaustive = best_size(40, estimates.get), max(estimates, key=estimates.get)
    assert purities(labels(searched), truth).k >= purities(labels(exhaustive), truth).k - 0.01


@pytest.mark.parametrize("peak", [1, 2, 7, 33, 60])
def test_the_search_finds_a_peak_without_trying_every_size(peak):
    tried = []

    def estimate(size):
        tried.append(size)
        return (min(size, peak) / max(size, peak)) ** 0.5

    assert best_size(400, estimate) == pytest.approx(peak, rel=0.05)
    assert len(tried) <= 24
