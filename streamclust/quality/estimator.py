"""K, ACP and ASP estimated without the truth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Floats, Indices
from streamclust.backend.scorer import Scorer
from streamclust.mlp import Mlp
from streamclust.quality.features import cluster_features, layout_features, window_features

ONE_VOICE_SHARE = 0.85  # of a cluster's segments, for it to count as one voice


class Estimate(NamedTuple):
    k: float
    acp: float
    asp: float
    k_low: float
    purity: Floats  # one for each cluster
    one_voice: Floats  # likewise: a probability


@dataclass(frozen=True, eq=False)
class Estimator:
    """Each cluster is judged first; the paper's logistic regressions then judge the window."""

    clusters: Mlp  # a cluster's purity, its share of its speakers' segments, and if it is one voice
    k: Mlp
    acp: Mlp
    asp: Mlp
    k_low: Mlp

    def estimate(self, scorer: Scorer, labels: Indices) -> Estimate:
        return self.weigh(cluster_features(scorer, labels), layout_features(scorer.window, labels), labels)

    def weigh(self, clusters: Floats, layout: Floats, labels: Indices) -> Estimate:
        purity, coverage, one_voice = self.clusters(clusters).T
        sizes = np.bincount(labels)
        features = window_features(layout, sizes, purity, coverage)
        purity = np.maximum(purity, 1 / sizes)
        if len(labels) == 1:
            return Estimate(1.0, 1.0, 1.0, 1.0, purity, one_voice)
        k, acp, asp, k_low = (float(each(features)[0]) for each in (self.k, self.acp, self.asp, self.k_low))
        # One cluster splits nobody, and clusters of one mix nobody.
        acp, asp = 1.0 if sizes.max() == 1 else acp, 1.0 if len(sizes) == 1 else asp
        return Estimate(k, acp, asp, min(k_low, k), purity, one_voice)
