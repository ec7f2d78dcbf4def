from dataclasses import replace

import numpy as np
import pytest

from streamclust.backend.linkage import Linkage
from streamclust.clustering import agglomerative
from streamclust.quality.purity import purities
from tests.windows import scored


def test_the_parts_of_each_voice_are_joined_and_the_voices_are_not():
    scorer, truth = scored(4, 24)
    assert purities(agglomerative.join(scorer, 3 * truth + np.arange(96) // 32), truth).k == 1


@pytest.mark.parametrize("start", [np.zeros(72, int), np.arange(72)], ids=["one lump", "all apart"])
def test_it_finds_the_speakers_from_either_end(start):
    scorer, truth = scored(6, 12)
    assert purities(agglomerative.cluster(scorer, start, cuts=4), truth).k > 0.95


def test_turns_under_the_wrong_speaker_go_home():
    scorer, truth = scored(4, 12)
    labels = np.where(np.arange(48) % 7 == 0, (truth + 1) % 4, truth)
    assert list(agglomerative.reassign(scorer, labels)[::7]) == list(truth[::7])


def test_a_cluster_that_seems_to_be_two_voices_joins_only_one():
    scorer, truth = scored(2, 12)

    class OnlyWithTheMixedCluster(Linkage):
        def probabilities(self, comparison, pieces, clusters):
            mixed = np.bincount(clusters) == 4
            return (mixed[:, None] | mixed[comparison.candidates]) * comparison.valid * 1.0

    labels = np.where(np.arange(24) < 4, 2, truth)
    assert agglomerative.join(replace(scorer, linkage=OnlyWithTheMixedCluster(None)), labels).max() == 1
