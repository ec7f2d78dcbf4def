"""Names on real traffic, whose truth is the radio id. Their thresholds were chosen by looking at it."""

import pytest

from tests.speech import shared_path
from tools.names import ROUTES, figures
from tools.trials import read_embedded


@pytest.fixture(scope="module")
def sessions():
    return [read_embedded(path) for path in sorted(shared_path("radio").glob("real-*.truth.json"))]


@pytest.mark.parametrize("route", ROUTES)
def test_strangers_seldom_carry_a_name_and_the_enrolled_mostly_do(sessions, route):
    found = figures(sessions, route)
    assert found["stranger first"] <= 0.02 and found["stranger last"] <= 0.03
    assert found["long last"] >= 0.7
    assert not found["refused"]
