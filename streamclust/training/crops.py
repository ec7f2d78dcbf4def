"""Short stretches of speech as the network hears them, each through a channel of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats, Indices
from streamclust.audio.features import (
    FINE_BANDS,
    FrontEnd,
    analyse,
    fine_band_edges,
    fine_filter_bank,
    without_offset,
)
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.speech import SpeechDetector
from streamclust.embedding.tdnn import STRIDE, log_bands
from streamclust.training.corpus import Corpus, Speech
from streamclust.training.simulation import System, Take, Traffic, Voice
from streamclust.training.workers import Workers

WARPS = (1.0, 0.91, 1.09)  # of the filter bank: each makes another voice of a speaker
_PIECE_SECONDS = 4
_PIECES_PER_SYSTEM = 60
_FEWEST_FRAMES = 15
_AS_IS_WEIGHT = 2.0  # real vocoders are worth more than their share of the hours
_PACES = (0.85, 1.35)  # callers talk faster than readers
_OTHER_PITCH_SHARE = 0.25
_ENVELOPE_HZ = 110  # of smoothing, which leaves no harmonics
_DB = np.log(10) / 10


@dataclass(frozen=True, eq=False)
class Crops:
    """The speech frames of many pieces, end to end."""

    bands: Floats  # (warps, frames, FINE_BANDS): log power, float16
    starts: Indices  # one for each piece, as are the rest
    lengths: Indices
    speakers: Indices
    odds: Floats  # of being drawn, cumulative

    @property
    def voices(self) -> int:
        return len(WARPS) * (int(self.speakers.max()) + 1)

    @classmethod
    def gather(
        cls,
        speech: Speech,
        front_end: FrontEnd,
        detector: SpeechDetector,
        passes: int,
        rng: Generator,
        workers: Workers,
    ) -> Self:
        """All speech as it is, and the clean speech `passes` more times through simulated radios."""
        plan = [(speech.as_is, False), (speech.clean, False), *[(speech.clean, True)] * passes]
        numbers = {name: number for number, name in enumerate(speech.speakers)}
        pieces, speakers, weights = [], [], []
        for corpus, simulated in plan:
            traffic = list(_traffic(corpus, simulated, rng))
            work = partial(_bands, front_end, detector)
            for heard in workers.map("Preparing speech for the network", work, traffic, len(traffic)):
                pieces += [bands for _, bands in heard]
                speakers += [numbers[name] for name, _ in heard]
                weights += [_AS_IS_WEIGHT if corpus is speech.as_is else 1.0] * len(heard)
        lengths = np.array([each.shape[1] for each in pieces])
        # Those who say much are drawn more often, but far from in proportion.
        odds = lengths * np.array(weights) / np.bincount(speakers, lengths)[speakers] ** 0.4
        starts = np.cumsum(lengths) - lengths
        return cls(np.hstack(pieces), starts, lengths, np.array(speakers), np.cumsum(odds / odds.sum()))

    def draw(self, count: int, frames: int, rng: Generator) -> tuple[Floats, Indices]:
        """The network's input, (count, frames, FINE_BANDS), and the voice of each crop."""
        pieces = np.searchsorted(self.odds, rng.random(count) * self.odds[-1])
        lengths, warps = self.lengths[pieces, None], rng.integers(len(WARPS), size=count)
        pace = rng.uniform(*_PACES, (count, 1))
        first = rng.integers(np.maximum(lengths - (frames * pace).astype(int), 0) + 1)
        rows = self.starts[pieces, None] + (first + (np.arange(frames) * pace).astype(int)) % lengths
        power = np.exp(self.bands[warps[:, None], rows].astype(np.float32))
        # A reader keeps one pitch, but a caller does not: these take their harmonics from the next warp.
        raised = np.flatnonzero(rng.random(count) < _OTHER_PITCH_SHARE)
        others = np.where(warps[raised] == 0, rng.integers(1, len(WARPS), len(raised)), 0)
        harmonics = np.exp(self.bands[others[:, None], rows[raised]].astype(np.float32) / 2)
        power[raised] = (harmonics / (harmonics @ _envelope()) * (np.sqrt(power[raised]) @ _envelope())) ** 2
        return _masked(log_bands(_disturb(power, rng)), rng), self.speakers[pieces] * len(WARPS) + warps


def _traffic(corpus: Corpus, simulated: bool, rng: Generator) -> Iterator[Traffic]:
    takes = []
    for name, recordings in corpus.items():
        joined = np.concatenate([recordings[index] for index in rng.permutation(len(recordings))])
        count = max(1, round(len(joined) / (_PIECE_SECONDS * SAMPLE_RATE)))
        takes += [Take(Voice(name), [piece]) for piece in np.array_split(joined, count)]
    order = rng.permutation(len(takes))
    for start in range(0, len(takes), _PIECES_PER_SYSTEM):
        system = System.draw(rng, clean_share=0) if simulated else System()
        chosen = [takes[index] for index in order[start : start + _PIECES_PER_SYSTEM]]
        yield Traffic(system, chosen, int(rng.integers(2**32)))


def _bands(front_end: FrontEnd, detector: SpeechDetector, traffic: Traffic) -> Sequence[tuple[str, Floats]]:
    banks, heard = np.array([fine_filter_bank(warp) for warp in WARPS]), []
    for take, (transmission,) in zip(traffic.takes, traffic.transmit(), strict=True):
        frames = analyse(without_offset(transmission.samples.astype(np.float32)), front_end)
        power = frames.narrowband[detector.detect(frames)][::STRIDE] ** 2
        if len(power) >= _FEWEST_FRAMES:
            bands = power @ banks
            heard.append((take.voice.speaker, np.log(bands / bands.mean() + 1e-8).astype(np.float16)))
    return heard


@cache
def _envelope() -> Floats:
    """A product with it smooths a spectrum of bands."""
    hertz = fine_band_edges()[1:-1]
    weights = np.exp(-(((hertz[:, None] - hertz) / _ENVELOPE_HZ) ** 2) / 2)
    return np.array(weights / weights.sum(axis=0), np.float32)


def _disturb(power: Floats, rng: Generator) -> Floats:
    """What a channel can be made to do on the spectrum alone, drawn afresh so that no crop comes twice."""
    count, place = len(power), np.linspace(0, 1, FINE_BANDS)

    def sometimes(share: float, low: float, high: float) -> Floats:
        return (rng.uniform(low, high, (count, 1, 1)) * (rng.random((count, 1, 1)) < share)).astype("f4")

    def curves(spread_db: Floats | float) -> Floats:
        ripples = np.cos(np.pi * np.arange(1, 9)[:, None] * place) / np.arange(1, 9)[:, None] ** 0.7
        return np.array(np.exp(rng.normal(size=(count, 1, 8)) @ ripples * spread_db * _DB), np.float32)

    # A vocoder quantises each frame's spectrum with an error of its own.
    shapes = np.cos(np.pi * np.arange(1, 25)[:, None] * place).astype(np.float32)
    errors = rng.standard_normal((*power.shape[:2], len(shapes)), np.float32) @ shapes
    power = power * np.exp(errors * sometimes(0.4, 0, 0.22))
    level = power.mean(axis=(1, 2), keepdims=True)
    hiss = rng.standard_exponential(power.shape[1:], np.float32) * 0.7 + 0.3
    noise = curves(5.0) * level * sometimes(0.4, 0, 1) ** 3 * 0.12
    power = power + noise * hiss
    gate = sometimes(0.3, 0, 1) ** 2 * 0.05 * level  # a noise suppressor
    power = power * (power / (power + gate))
    loudness = power.mean(axis=2, keepdims=True) / level + 1e-3
    power = power * loudness ** -(sometimes(0.3, -0.2, 0.5))  # gain control
    cut_db = np.maximum(sometimes(0.4, 0, 0.16) - place, 0) + np.maximum(
        place - 1 + sometimes(0.3, 0, 0.12), 0
    )
    colouring = curves(sometimes(0.85, 0.5, 3.5)) * np.exp(-250 * _DB * cut_db).astype(np.float32)
    disturbed: Floats = power * colouring
    return disturbed


def _masked(inputs: Floats, rng: Generator) -> Floats:
    """A few neighbouring bands of each crop are made flat, so that the network leans on none."""
    count = len(inputs)
    first, width = rng.integers(FINE_BANDS, size=(count, 1, 1)), rng.integers(-4, 8, size=(count, 1, 1))
    hidden = (np.arange(FINE_BANDS) >= first) & (np.arange(FINE_BANDS) < first + width)
    return np.where(hidden, inputs.mean(axis=2, keepdims=True), inputs)
