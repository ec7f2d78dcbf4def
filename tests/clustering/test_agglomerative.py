import numpy as np
from streamclust.clustering.kinship import join_kin

from streamclust import load_model
from streamclust.quality.purity import purities
from tests.windows import window


def test_the_parts_of_each_voice_are_joined_and_the_voices_are_not():
    heard, truth = window(4, 24)
    parts = 3 * truth + np.arange(96) // 32
    labels = join_kin(heard, parts, lambda pairs: load_model().backend.kinship(pairs.cues)[:, 0])
    assert purities(labels, truth).k == 1


def test_a_cluster_that_seems_kin_to_two_voices_joins_only_one():
    heard, truth = window(2, 12)
    labels = np.where(np.arange(24) < 4, 2, truth)

    def only_with_the_mixed_cluster(pairs):
        return (np.bincount(pairs.labels)[pairs.smaller] == 4).astype(float)

    assert join_kin(heard, labels, only_with_the_mixed_cluster).max() == 1
