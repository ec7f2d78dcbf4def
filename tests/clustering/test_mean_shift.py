import numpy as np
import pytest
from scipy.spatial.distance import pdist

from streamclust.backend.two_covariance import SufficientStats
from streamclust.clustering import mean_shift
from streamclust.embedding.geometry import unit_length
from streamclust.labels import by_first_appearance
from tests.clustering import literal
from tests.windows import window


def euclidean(heard):
    points = heard.directions
    radius = np.quantile(pdist(points), 0.1)
    return points, mean_shift.within_radius(points, radius), literal.within(points, radius)


def cosine(heard):
    points = heard.directions
    step = mean_shift.best_scoring(points, mean_shift.cosine_scores(points), 6)
    return (
        points,
        step,
        literal.best(points, lambda position: points @ position / np.linalg.norm(position), 6),
    )


def plda(heard):
    def score(position):
        return heard.space.paired_ratios(SufficientStats(2 * position[None], np.array([2.0])), heard.segments)

    points = heard.segments.vectors
    step = mean_shift.best_scoring(points, heard.space.ratios_against(heard.segments, 2.0), 6)
    return points, step, literal.best(points, score, 6)


@pytest.mark.parametrize("variant", [euclidean, cosine, plda])
def test_it_equals_the_literal_algorithm_on_real_speech(variant):
    points, step, neighbours_of = variant(window(6, 12)[0])
    modes, expected = mean_shift.climb(points, step), literal.mean_shift(points, neighbours_of)
    np.testing.assert_allclose(modes, expected, atol=1e-3)
    labels = mean_shift.merge_modes(unit_length(modes), 0.5)
    assert 1 < labels.max() < len(points) / 2
    assert list(by_first_appearance(labels)) == list(
        by_first_appearance(literal.merge(unit_length(expected), 0.5))
    )


def test_a_voice_with_fewer_turns_than_neighbours_is_not_absorbed():
    points = unit_length(np.array([[1, 0.1], [1, 0.2], [1, 0], [1, -0.1], [-1, 0.1]]))
    modes = mean_shift.climb(points, mean_shift.best_scoring(points, mean_shift.cosine_scores(points), 4))
    assert list(by_first_appearance(mean_shift.merge_modes(modes, 0.3))) == [0, 0, 0, 0, 1]
