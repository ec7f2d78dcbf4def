"""Fitting the speech detector to simulated transmissions, in which the truth is known."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Flags, Floats, Samples
from streamclust.audio.features import HOP, FrontEnd, analyse, without_offset
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.speech import SpeechDetector, cues
from streamclust.training.channel import Transmission
from streamclust.training.codecs import available_codecs, scrambled
from streamclust.training.corpus import Speech
from streamclust.training.noise import NOISES, broadband, garble, tones
from streamclust.training.recipe import Recipe
from streamclust.training.regression import fit_mlp
from streamclust.training.simulation import Take, Traffic, training_traffic
from streamclust.training.workers import Workers

_HIDDEN_SIZES = (64, 32)


def fit_detector(
    speech: Speech, front_end: FrontEnd, recipe: Recipe, rng: Generator, workers: Workers
) -> SpeechDetector:
    examples = workers.map(
        "Simulating noise",
        partial(_examples, front_end),
        *training_traffic(speech, replace(recipe, takes=recipe.detector_takes), rng),
    )
    inputs, targets = (np.concatenate(part) for part in zip(*examples, strict=True))
    steps = 1000 + len(inputs) // 80
    return SpeechDetector(fit_mlp(inputs, targets[:, None].astype(np.float32), _HIDDEN_SIZES, steps, rng))


def _examples(front_end: FrontEnd, traffic: Traffic) -> tuple[Floats, Flags]:
    rng = np.random.default_rng(traffic.seed)
    takes = [Take(take.voice, take.pieces[:1]) for take in traffic.takes]
    heard = [each for take in Traffic(traffic.system, takes, traffic.seed).transmit() for each in take]
    distractions = [_distraction(rng) for _ in range(len(heard) // 3 + 1)]
    if any(codec.encoder == "libcodec2" for codec in available_codecs()):
        distractions += np.split(scrambled(6, rng)[: 5 * SAMPLE_RATE] / 2, 2)
    if traffic.system.codec:
        distractions = traffic.system.codec.transcode(distractions)
    for index, sound in enumerate(distractions):
        aside = Transmission(sound, np.zeros(len(sound) // HOP, bool))
        if rng.random() < 0.5:
            heard.append(aside)
            continue
        spoken = heard[index % len(heard)]
        quieter = spoken._replace(samples=spoken.samples * rng.lognormal(-1, 1))
        parts = (aside, quieter) if rng.random() < 0.5 else (quieter, aside)
        heard[index % len(heard)] = Transmission(*(np.concatenate(part) for part in zip(*parts, strict=True)))
    rows = [cues(analyse(without_offset(each.samples.astype(np.float32)), front_end)) for each in heard]
    return np.concatenate(rows), np.concatenate([each.speech for each in heard])


def _distraction(rng: Generator) -> Samples:
    count = HOP * int(rng.uniform(20, 300))
    kind = rng.random()
    if kind < 0.2:
        sound = garble(count, rng)
    elif kind < 0.5:
        sound = np.resize(tones(rng, count / SAMPLE_RATE), count)
        sound = sound + broadband(count, rng) * 10 ** (-rng.uniform(10, 90) / 20)
    else:
        sound = NOISES[rng.choice(list(NOISES))](count, rng)
    silence = np.zeros(HOP * int(rng.exponential(30)) * (rng.random() < 0.4))
    sound = np.concatenate([silence, sound, silence]) / (np.abs(sound).max() + 1e-9)
    return np.array(sound * rng.uniform(0, 0.9) ** 2, np.float32)
