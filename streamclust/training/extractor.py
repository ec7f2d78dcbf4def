"""Fitting the i-vector extractor and its whitening."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats, Indices
from streamclust.audio import observations as columns
from streamclust.audio.features import FRAMES_PER_SECOND, FrontEnd
from streamclust.audio.observations import observe
from streamclust.audio.speech import SpeechDetector
from streamclust.embedding.embedder import SegmentStats
from streamclust.embedding.extractor import MIN_SPEECH_SECONDS, Extractor
from streamclust.embedding.ivector import TotalVariability
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import TrainingError
from streamclust.training.embedded import EmbeddedTraffic
from streamclust.training.recipe import Recipe
from streamclust.training.regression import fit_whitening
from streamclust.training.simulation import Traffic, Voice
from streamclust.training.total_variability import fit_background, fit_total_variability
from streamclust.training.workers import Workers

_BACKGROUND_SEGMENTS = 8000
_MOST_RECORDINGS = 12_000  # for total variability; their statistics must fit in memory
_SYSTEMS_PER_JOB = 8


@dataclass(frozen=True)
class Observed:
    """The speech frames of one system's segments."""

    rows: list[Floats]
    voices: list[Voice]
    takes: list[int]


def observe_traffic(
    front_end: FrontEnd, detector: SpeechDetector, traffic: Iterable[Traffic], total: int, workers: Workers
) -> list[Observed]:
    observed = workers.map("Simulating radios", partial(_observe, front_end, detector), traffic, total)
    if not any(each.rows for each in observed):
        raise TrainingError("no speech was found in the training audio")
    return [each for each in observed if each.rows]


def fit_extractor(
    front_end: FrontEnd,
    detector: SpeechDetector,
    observed: list[Observed],
    recipe: Recipe,
    rng: Generator,
    workers: Workers,
) -> tuple[Extractor, list[EmbeddedTraffic]]:
    """Also returns the training segments' voiceprints, which come almost free."""
    variability = _fit_variability(observed, front_end, recipe, rng, workers)
    jobs = [observed[start : start + _SYSTEMS_PER_JOB] for start in range(0, len(observed), _SYSTEMS_PER_JOB)]
    results = workers.map("Extracting i-vectors", partial(_ivectors, variability), jobs, len(jobs))
    extracted = [each for result in results for each in result]
    whitening = fit_whitening(np.vstack([ivectors for ivectors, _ in extracted]), recipe.rank)
    extractor, embedded = Extractor(front_end, detector, variability, whitening), []
    for system, (ivectors, conditions) in zip(observed, extracted, strict=True):
        voiceprints = [
            Voiceprint.of(
                extractor.layout, {"ivector": one, "conditions": other}, len(rows) / FRAMES_PER_SECOND
            )
            for one, other, rows in zip(whitening.apply(ivectors), conditions, system.rows, strict=True)
        ]
        embedded.append(EmbeddedTraffic(voiceprints, system.voices, system.takes))
    return extractor, embedded


def _fit_variability(
    observed: list[Observed], front_end: FrontEnd, recipe: Recipe, rng: Generator, workers: Workers
) -> TotalVariability:
    def first(count: int, block: int) -> Indices:
        return block * front_end.cepstra + np.arange(count)

    coarse = first(11, columns.CENTRED), first(11, columns.DELTA), first(7, columns.DOUBLE_DELTA)
    choosing = np.concatenate([*coarse, [columns.PERIODICITY]])
    pitch = columns.LOG_PITCH, columns.PERIODICITY, columns.PITCH_SLOPE
    measured = np.concatenate([np.arange(columns.CENTRED * front_end.cepstra), pitch])
    segments = [rows for system in observed for rows in system.rows]
    sample = np.vstack([segments[i][::3] for i in rng.permutation(len(segments))[:_BACKGROUND_SEGMENTS]])
    background = fit_background(sample, choosing, measured, recipe.gaussians, rng, workers)
    # A whole take counts as one recording: what is said then averages out, and voice and radio remain.
    takes: dict[tuple[int, int], list[Floats]] = {}
    for number, system in enumerate(observed):
        for rows, take in zip(system.rows, system.takes, strict=True):
            takes.setdefault((number, take), []).append(rows)
    recordings = list(takes.values())
    chosen = [recordings[index] for index in rng.permutation(len(recordings))[:_MOST_RECORDINGS]]
    return fit_total_variability(background, chosen, recipe.rank, rng, workers)


def _observe(front_end: FrontEnd, detector: SpeechDetector, traffic: Traffic) -> Observed:
    observed = Observed([], [], [])
    for number, transmissions in enumerate(traffic.transmit()):
        for transmission in transmissions:
            rows, speech, _ = observe(transmission.samples, front_end, detector)
            if speech.sum() >= MIN_SPEECH_SECONDS * FRAMES_PER_SECOND:
                observed.rows.append(rows[speech].astype(np.float16))
                observed.voices.append(traffic.takes[number].voice)
                observed.takes.append(number)
    return observed


def _ivectors(variability: TotalVariability, systems: list[Observed]) -> list[tuple[Floats, Floats]]:
    def stats(rows: Floats) -> SegmentStats:
        return SegmentStats.of(rows.astype(np.float32), rows[:, :0], variability.background)  # with no bands

    return [variability.measure(list(map(stats, system.rows))) for system in systems]
