"""What real traffic has and read speech through simulated radios lacks, put straight into the voiceprints.

`foreign` runs from 0 to 1. It moves a session away from training and makes it harder in step, so the
classifiers learn to trust their scores less the further away a window lies.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats, Indices
from streamclust.embedding.geometry import mean_by_cluster
from streamclust.embedding.voiceprint import CONDITIONS, Voiceprint

_PHRASE_SECONDS = 1.1  # of speech, up to which a turn may be a stock phrase
_PHRASES = 8


def on_duty(
    voiceprints: Sequence[Voiceprint],
    voices: Indices,
    dispatchers: Sequence[int],
    foreign: float,
    rng: Generator,
) -> list[Voiceprint]:
    """Units who lie close together and away from the dispatchers, and short turns that are stock phrases."""
    vectors = _vectors(voiceprints)
    centres = mean_by_cluster(vectors, voices)
    errors = _with_stock_phrases(vectors - centres[voices], voiceprints, voices, foreign, rng)
    # Radios of one make colour voices alike, as do consoles, and the few kinds of place that units call from.
    makes, places = rng.integers(1, rng.integers(2, 6), len(centres)), rng.integers(4, size=len(vectors))
    makes[dispatchers] = 0
    looks = foreign * rng.uniform(0.1, 0.6, (6, 1)) * rng.normal(size=(6, vectors.shape[1]))
    middle = centres.mean(axis=0)
    centres = middle + looks[makes] + (centres - middle) * (1 - foreign * rng.uniform(-0.1, 0.4))
    surroundings = foreign * rng.uniform(0, 0.35) * rng.normal(size=(4, vectors.shape[1]))
    # A real radio changes less from one key-up to the next than a simulated one does, and a console least.
    steadiness = 1 - foreign * rng.uniform([0.15, 0.1], [0.55, 0.45])
    errors = np.where(
        makes[voices, None] == 0, steadiness[0] * errors, steadiness[1] * errors + surroundings[places]
    )
    return _replaced(voiceprints, centres[voices] + errors)


def on_console(
    voiceprints: Sequence[Voiceprint], order: Indices, foreign: float, rng: Generator
) -> list[Voiceprint]:
    """The turns in `order` are one voice, which repeats itself on a steady radio."""
    vectors, said = _vectors(voiceprints), [voiceprints[index] for index in order]
    centre = vectors[order].mean(axis=0)
    errors = _with_stock_phrases(vectors[order] - centre, said, 0 * order, foreign, rng)
    vectors[order] = centre + errors * (1 - foreign * rng.uniform(0.2, 0.5))
    return _replaced(voiceprints, vectors)


def brought_together(
    voiceprints: Sequence[Voiceprint], ones: Indices, others: Indices, rng: Generator
) -> list[Voiceprint]:
    """Two voices made more alike, as are two dispatchers on like consoles."""
    vectors = _vectors(voiceprints)
    vectors[others] += rng.uniform(0.1, 0.55) * (vectors[ones].mean(axis=0) - vectors[others].mean(axis=0))
    return _replaced(voiceprints, vectors)


def _with_stock_phrases(
    errors: Floats, voiceprints: Sequence[Voiceprint], voices: Indices, foreign: float, rng: Generator
) -> Floats:
    short = np.flatnonzero([each.speech_seconds < _PHRASE_SECONDS for each in voiceprints])
    if len(short) > _PHRASES:
        # All who say a phrase share a part of their error, and one voice's repeats of it share more.
        stock = short[rng.random(len(short)) < rng.uniform(0, 0.4 + 0.6 * foreign)]
        phrases = (rng.geometric(0.35, len(stock)) - 1) % _PHRASES
        everyones = rng.choice(short, _PHRASES)[phrases]
        voices_own = rng.choice(short, (voices.max() + 1, _PHRASES))[voices[stock], phrases]
        errors[stock] = np.tensordot(
            np.sqrt(rng.dirichlet([2, 3, 4])), errors[[everyones, voices_own, stock]], 1
        )
    return errors


def with_strays(
    voiceprints: Sequence[Voiceprint], order: Indices, foreign: float, rng: Generator
) -> list[Voiceprint]:
    """A few turns sound like the one before or after: a recorder cut late, or someone talked over them."""
    vectors = _vectors(voiceprints)
    places = np.flatnonzero(rng.random(len(order)) < foreign * rng.uniform(0, 0.15))
    beside = order[(places + rng.choice([-1, 1], len(places))) % len(order)]
    noise = rng.normal(0, 0.55, (len(places), vectors.shape[1]))
    vectors[order[places]] = 0.85 * vectors[beside] + noise
    return _replaced(voiceprints, vectors)


def on_foreign_system(voiceprints: Sequence[Voiceprint], foreign: float, rng: Generator) -> list[Voiceprint]:
    """A shift that every voice shares. It takes up a voiceprint's fixed length, and shrinks differences."""
    vectors = _vectors(voiceprints)
    shift = rng.uniform(0, 1) * vectors.mean(axis=0) + rng.normal(0, rng.uniform(0.15, 0.7), vectors.shape[1])
    moved = vectors + foreign * shift
    scales = np.sqrt(vectors.shape[1] / np.vecdot(moved, moved))
    # How far halves lie apart also depends on the channel in ways of its own.
    factors = (scales**2 * rng.lognormal(0.15 * foreign, 0.1 + 0.1 * foreign)).tolist()
    shifted = _replaced(voiceprints, moved * scales[:, None])
    return [replace(each, halves=each.halves * factor) for each, factor in zip(shifted, factors, strict=True)]


def _vectors(voiceprints: Sequence[Voiceprint]) -> Floats:
    return np.array([each.vector[:-CONDITIONS] for each in voiceprints], np.float32)


def _replaced(voiceprints: Sequence[Voiceprint], vectors: Floats) -> list[Voiceprint]:
    stored = np.hstack([vectors, [each.vector[-CONDITIONS:] for each in voiceprints]], dtype=np.float16)
    return [replace(each, vector=row) for each, row in zip(voiceprints, stored, strict=True)]
