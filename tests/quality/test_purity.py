import pytest

from streamclust.quality.purity import purities


def test_a_case_worked_by_hand():
    clusters, speakers = "AAAABB", "xxxyyy"
    assert purities(clusters, speakers) == pytest.approx((3 / 4, 7 / 9, (7 / 12) ** 0.5))
    assert purities(clusters, speakers, weighted=False)[:2] == pytest.approx((13 / 16, 7 / 9))


def test_only_the_unweighted_form_is_fooled_by_a_lump_beside_strays():
    speakers = [number % 20 for number in range(610)]
    clusters = [0] * 600 + list(range(1, 11))
    assert purities(clusters, speakers, weighted=False).k > 0.9
    assert purities(clusters, speakers).k < 0.3
