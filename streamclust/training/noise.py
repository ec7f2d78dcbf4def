"""Sounds other than the speaker: what lies behind the voice, and the signalling around it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import fft

from streamclust.arrays import Floats, Samples
from streamclust.audio.limits import SAMPLE_RATE


def wander(count: int, rng: Generator, per_second: float) -> Floats:
    """A slow random curve of about unit spread."""
    knots = rng.standard_normal(2 + int(count / SAMPLE_RATE * per_second))
    return np.interp(np.linspace(0, len(knots) - 1, count), np.arange(len(knots)), knots)


def _coloured(count: int, rng: Generator, slope: float) -> Samples:
    size = fft.next_fast_len(count, real=True)
    hertz = fft.rfftfreq(size, 1 / SAMPLE_RATE)
    bumps_db = np.interp(hertz, np.linspace(0, SAMPLE_RATE / 2, 9), rng.normal(0, rng.uniform(0, 5), 9))
    gain = (hertz + 150) ** -slope * 10 ** (bumps_db / 20)
    noise: Samples = fft.irfft(fft.rfft(rng.standard_normal(size, np.float32)) * gain, size)[:count]
    noise /= np.sqrt(np.mean(noise**2))
    return noise


def _oscillator(hertz: Floats, harmonics: Floats, rng: Generator) -> Samples:
    table = fft.irfft(np.r_[0, harmonics * np.exp(2j * np.pi * rng.random(len(harmonics)))], 2048)
    wave: Samples = (table / table.std())[(np.cumsum(hertz) * (2048 / SAMPLE_RATE)).astype(int) % 2048]
    return wave


def broadband(count: int, rng: Generator) -> Samples:
    return _coloured(count, rng, rng.uniform(-0.3, 1.1))


def engine(count: int, rng: Generator) -> Samples:
    firing = rng.uniform(25, 140)
    orders = np.arange(1, int(3300 / firing))
    harmonics = orders ** -rng.uniform(0.2, 1.2) * rng.lognormal(0, 0.8, len(orders))
    hertz = firing * (1 + rng.uniform(0, 0.05) * wander(count, rng, 1))
    return _oscillator(hertz, harmonics, rng) + rng.uniform(0.1, 1) * _coloured(count, rng, 1)


def siren(count: int, rng: Generator) -> Samples:
    sweeps = rng.choice([rng.uniform(0.15, 0.4), rng.uniform(2, 5)])  # a second: wail or yelp
    swing = np.sin(2 * np.pi * (sweeps * np.arange(count) / SAMPLE_RATE + rng.random()))
    hertz = rng.uniform(800, 1000) + rng.uniform(150, 320) * (np.sign(swing) if rng.random() < 0.2 else swing)
    return _oscillator(hertz, np.array([1, rng.uniform(0, 0.4), rng.uniform(0, 0.4)]), rng)


def wind(count: int, rng: Generator) -> Samples:
    gusts: Samples = _coloured(count, rng, rng.uniform(1.2, 2.5)) * np.exp(0.6 * wander(count, rng, 5))
    return gusts


def crackle(count: int, rng: Generator) -> Samples:
    bursts = np.repeat(rng.random(count // 40 + 1) < rng.uniform(0.01, 0.1), 40)[:count]
    return broadband(count, rng) * (0.1 + bursts)


def hum(count: int, rng: Generator) -> Samples:
    mains = np.full(count, rng.choice([50.0, 60.0, 100.0, 120.0, 400.0]))
    return _oscillator(mains, rng.lognormal(0, 1, 9), rng) + 0.3 * broadband(count, rng)


NOISES: dict[str, Callable[[int, Generator], Samples]] = {
    noise.__name__: noise for noise in (broadband, engine, siren, wind, crackle, hum)
}


def garble(count: int, rng: Generator) -> Samples:
    """A multi-band vocoder, such as P25's, fed encrypted bits: a new random voice in every frame."""
    hop = SAMPLE_RATE // 50
    time = np.arange(2 * hop) / SAMPLE_RATE
    memory, spread, breath = rng.uniform(0, 0.7), rng.uniform(0.3, 1.5), rng.uniform(0, 1) ** 2
    slope, swing, blend = rng.uniform(0, 1), rng.uniform(0.2, 1.5), rng.random() < 0.6
    window = np.hanning(2 * hop) if blend else np.repeat([1.0, 0.0], hop)
    sound, envelope = np.zeros(count + 2 * hop), np.zeros(16)
    for start in range(0, count, hop):
        envelope = memory * envelope + rng.normal(0, spread, len(envelope))
        pitch = rng.uniform(65, 400) if rng.random() < 0.5 else 1 / rng.uniform(1 / 400, 1 / 65)
        hertz = np.arange(pitch, 3700, pitch)
        sizes = np.exp(np.interp(hertz, np.linspace(0, 3700, len(envelope)), envelope)) * hertz**-slope
        sizes *= rng.lognormal(0, spread / 2, len(hertz))
        frame = sizes @ np.cos(2 * np.pi * (np.outer(hertz, time) + rng.random((len(hertz), 1))))
        frame = frame / frame.std() + breath * rng.random() * rng.standard_normal(len(time))
        sound[start : start + 2 * hop] += window * frame * rng.lognormal(0, swing)
    return sound[:count]


def tones(rng: Generator, seconds: float) -> Samples:
    """Roger beeps, talk-permit chirps, DTMF, paging tones or a burst of data, at unit power."""
    count = int(seconds * SAMPLE_RATE)
    if rng.random() < 0.15:
        keyed = rng.choice([1200.0, rng.choice([1800.0, 2200.0])], count // 7 + 1)
        return _oscillator(np.repeat(keyed, 7)[:count], np.ones(1), rng)
    steps = int(rng.choice([1, 1, 2, 2, 3, 6]))
    harmonics = np.array([1, 0, rng.choice([0, 0, 0.3])])
    layers = [
        _oscillator(np.repeat(np.exp(rng.uniform(5.6, 8, steps)), count // steps + 1)[:count], harmonics, rng)
        for _ in range(rng.choice([1, 1, 1, 2]))
    ]
    sound: Samples = np.sum(layers, axis=0) / np.sqrt(len(layers))
    return sound * (wander(count, rng, 20) > -0.5) if rng.random() < 0.15 else sound
