"""One clustering trial of Cohen and Lapidot: 2 to 60 speakers, under each method."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamclust.arrays import quiet_products
from streamclust.clustering import mean_shift, vq
from streamclust.embedding.geometry import unit_length
from streamclust.quality.purity import purities
from streamclust.quality.validity import validity
from tools.papers.baseline import Scorer

METHODS = ("PLDA", "Cosine", "VQ")
MOST_SPEAKERS = 60
NEIGHBOURS, MERGE = 10, 0.5  # the paper gives neither; chosen by weighted K on the fitting speakers
CODEBOOK_SIZES = np.unique(np.geomspace(2, 2 * MOST_SPEAKERS, 24).round().astype(int))


class Clustering(NamedTuple):
    speakers: int
    clusters: int
    k: float  # unweighted, as in equation 17
    weighted_k: float
    features: np.ndarray


@dataclass(frozen=True)
class Trials:
    voices: list[np.ndarray]  # each speaker's i-vectors
    scorer: Scorer

    @quiet_products
    def run(self, job: tuple[int, bool]) -> list[Clustering]:
        """One for each of METHODS and then, if asked for, one for each codebook size."""
        seed, with_sizes = job
        rng = np.random.default_rng(seed)
        chosen = rng.choice(
            len(self.voices), rng.integers(2, min(MOST_SPEAKERS, len(self.voices)) + 1), replace=False
        )
        drawn = [rng.permutation(self.voices[each])[: max(1, round(rng.normal(34, 6)))] for each in chosen]
        points, truth = np.vstack(drawn), np.repeat(np.arange(len(drawn)), [len(each) for each in drawn])

        def shifted(score) -> np.ndarray:
            modes = mean_shift.climb(points, mean_shift.best_scoring(points, score, NEIGHBOURS))
            return mean_shift.merge_modes(unit_length(modes), MERGE)

        def quantised(size: int) -> np.ndarray:
            return vq.quantise(points, vq.random_codebook(points, size, rng), rng)

        def scored(labels: np.ndarray) -> Clustering:
            ks = (purities(labels, truth, weighted).k for weighted in (False, True))
            return Clustering(len(drawn), labels.max() + 1, *ks, np.array(validity(points, labels)))

        found = [shifted(self.scorer.against(points)), shifted(mean_shift.cosine_scores(points))]
        sizes = [found[1].max() + 1, *(CODEBOOK_SIZES[len(points) >= CODEBOOK_SIZES] if with_sizes else [])]
        return [scored(labels) for labels in (*found, *map(quantised, sizes))]
