import numpy as np
import pytest

from streamclust.clustering import variational
from streamclust.quality.purity import purities
from tests.windows import window


@pytest.mark.parametrize("start", [np.zeros(72, int), np.arange(72)], ids=["one lump", "all apart"])
def test_it_finds_the_speakers_from_either_end_and_the_free_energy_rises(start):
    heard, truth = window(6, 12)
    labels = variational.cluster(heard.space, heard.segments, start, rounds=8)
    assert purities(labels, truth).k > 0.9
    before, after = (variational.free_energy(heard.space, heard.segments, each) for each in (start, labels))
    assert after > before


def test_the_updates_prune_voices_that_are_not_needed():
    heard, truth = window(4, 12)
    scattered = np.random.default_rng(0).permutation(48) % 24
    labels = variational.update(heard.space, heard.segments, scattered, steps=30)
    assert labels.max() + 1 < 24
    assert purities(labels, truth).acp > 0.9


def test_a_segment_does_not_vouch_for_itself():
    heard, truth = window(3, 4)
    ratios = variational.held_out_ratios(heard.space, heard.segments, truth)
    others = heard.segments.rows(slice(1, None)).grouped(truth[1:])
    np.testing.assert_allclose(ratios[0], heard.space.ratios(heard.segments.rows([0]), others)[0], atol=0.01)
