"""Surroundings that everyone on a talkgroup shares. They make all voices seem alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import signal

from streamclust.arrays import Floats, Samples
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.training.noise import NOISES

_NOISE_SAMPLES = 20 * SAMPLE_RATE


@dataclass(frozen=True, eq=False)
class Site:
    response: Floats  # one colouring and one echo for all
    noise: Samples  # one source, the same in every transmission
    snr_db: float

    @classmethod
    def draw(cls, rng: Generator) -> Self:
        response = _colouring(rng, rng.uniform(1, 9))
        if rng.random() < 0.5:
            decay = np.logspace(0, -3, int(rng.uniform(0.1, 0.9) * SAMPLE_RATE))
            room = rng.standard_normal(len(decay)) * decay
            room[0] += np.linalg.norm(room) / rng.uniform(0.3, 2)
            response = signal.fftconvolve(response, room)
        source = NOISES[rng.choice([*NOISES, "engine", "hum"])](_NOISE_SAMPLES, rng)
        noise = signal.fftconvolve(source, _colouring(rng, rng.uniform(0, 12)), "same")
        return cls(response, noise / noise.std(), rng.uniform(4, 22))

    def surround(self, speech: Samples, rng: Generator) -> Samples:
        voice = signal.fftconvolve(speech, self.response)[: len(speech)]
        noise = self.noise.take(rng.integers(len(self.noise)) + np.arange(len(speech)), mode="wrap")
        heard: Samples = voice + noise * voice.std() * 10 ** (-rng.normal(self.snr_db, 3) / 20)
        return heard


def _colouring(rng: Generator, spread_db: float) -> Floats:
    gains = 10 ** (rng.normal(0, spread_db, rng.integers(5, 25)) / 20)
    return signal.firwin2(129, np.linspace(0, 1, len(gains)), gains)
