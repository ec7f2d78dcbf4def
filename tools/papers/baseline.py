"""The embedding of Cohen and Lapidot, with none of streamclust's departures from it.

60 features under each segment's own mean and variance, an i-vector at unit length, equation 2, and plain
two-covariance PLDA, all fitted to clean speech. Only the sizes are smaller, to suit five hours of speech.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import linalg, signal

from streamclust import load_model
from streamclust.audio.features import analyse, deltas
from streamclust.backend.two_covariance import SufficientStats, TwoCovariancePlda
from streamclust.embedding.geometry import mean_by_cluster, unit_length
from streamclust.embedding.ivector import TotalVariability
from streamclust.embedding.whitening import Whitening
from streamclust.labels import numbered
from streamclust.training.corpus import Corpus
from streamclust.training.regression import fit_whitening
from streamclust.training.simulation import SPEED_PERCENTS
from streamclust.training.total_variability import fit_background, fit_total_variability
from streamclust.training.workers import Workers
from tools.yardstick.render import cut

GAUSSIANS, RANK, DIMENSIONS = 128, 100, 80
_FEWEST_FRAMES = 20


@dataclass(frozen=True)
class Scorer:
    """Equation 2, then PLDA."""

    whitening: Whitening
    axes: np.ndarray
    space: TwoCovariancePlda

    def against(self, ivectors: np.ndarray):
        score = self.space.ratios_against(
            SufficientStats(self._project(ivectors), np.ones(len(ivectors), np.float32)), 1.0
        )
        return lambda positions: score(self._project(positions))

    def _project(self, ivectors: np.ndarray) -> np.ndarray:
        return self.whitening.apply(ivectors) @ self.axes


def features(job: tuple[list[np.ndarray], int, int]) -> list[np.ndarray]:
    """Recordings, played at some speed and cut as in the paper's Figure 2: each segment's rows."""
    recordings, speed_percent, seed = job
    extractor, rng, segments = load_model().extractor, np.random.default_rng(seed), []
    for recording in recordings:
        for piece in cut(signal.resample_poly(recording.astype(np.float32), 100, speed_percent), rng):
            frames = analyse(piece, extractor.front_end)
            velocity = deltas(frames.cepstra, extractor.front_end.delta_frames)
            rows = np.hstack([frames.cepstra, velocity, deltas(velocity, extractor.front_end.delta_frames)])
            rows = rows[extractor.detector.detect(frames)]
            if len(rows) >= _FEWEST_FRAMES:
                statics = extractor.front_end.cepstra
                rows[:, :statics] -= rows[:, :statics].mean(axis=0)
                segments.append((rows / np.tile(rows[:, :statics].std(axis=0), 3)).astype(np.float16))
    return segments


def ivectors(variability: TotalVariability, segments: list[np.ndarray]) -> np.ndarray:
    statistics = [variability.background.statistics(rows.astype(np.float32)) for rows in segments]
    counts, offsets = (
        np.array([each.counts for each in statistics]),
        np.array([each.offsets for each in statistics]),
    )
    return unit_length(variability.ivectors(counts, offsets))


def fit(corpus: Corpus, rng: Generator, workers: Workers) -> tuple[TotalVariability, Scorer]:
    jobs = [(each, speed, int(rng.integers(2**32))) for each in corpus.values() for speed in SPEED_PERCENTS]
    voices = [each for each in workers.map("Features", features, jobs, len(jobs)) if len(each) > 1]
    rows = np.vstack([segment[::8] for voice in voices for segment in voice])
    columns = np.arange(rows.shape[1])
    background = fit_background(rows, columns, columns, GAUSSIANS, rng, workers)
    takes = [voice[start : start + 4] for voice in voices for start in range(0, len(voice), 4)]
    variability = fit_total_variability(background, takes, RANK, rng, workers)

    found = np.vstack(list(map(partial(ivectors, variability), voices)))
    whitening = fit_whitening(found, DIMENSIONS)
    labels = numbered(number for number, voice in enumerate(voices) for _ in voice)
    vectors, sizes = whitening.apply(found), np.bincount(labels)
    centres = mean_by_cluster(vectors, labels)
    residuals = vectors - centres[labels]
    spreads, axes = linalg.eigh(np.cov(centres.T), residuals.T @ residuals / (len(labels) - len(sizes)))
    between = np.maximum(spreads - np.mean(1 / sizes), 1e-3)
    return variability, Scorer(
        whitening, axes.astype(np.float32), TwoCovariancePlda(between.astype(np.float32))
    )
