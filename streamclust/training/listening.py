"""Simulated traffic through an extractor."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from streamclust.arrays import Floats
from streamclust.clustering.labels import numbered
from streamclust.embedding.extractor import Extractor, Heard
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import NoSpeechError, TrainingError
from streamclust.training.plda import Labelled
from streamclust.training.simulation import Traffic, Voice
from streamclust.training.workers import Workers

_BATCH = 64


@dataclass(frozen=True)
class Talkgroup:
    """The segments of one simulated system that had speech."""

    voiceprints: list[Voiceprint]
    voices: list[Voice]
    takes: list[int]
    neural: list[Floats | None]  # the network's embeddings, before any whitening
    ordinary: bool = True  # if not, the estimator learns from it, but it does not count as familiar


def listen(
    extractor: Extractor, traffic: Iterable[Traffic], total: int, workers: Workers, title: str
) -> list[Talkgroup]:
    talkgroups = workers.map(title, partial(_listen, extractor), traffic, total)
    return [each for each in talkgroups if each.voiceprints]


def labelled(talkgroups: Sequence[Talkgroup]) -> Labelled:
    if not talkgroups:
        raise TrainingError("no speech was found in the training audio")
    voiceprints = [each for talkgroup in talkgroups for each in talkgroup.voiceprints]
    return Labelled(
        np.array([each.vector for each in voiceprints], np.float32),
        np.array([each.speech_seconds for each in voiceprints], np.float32),
        numbered(voice for talkgroup in talkgroups for voice in talkgroup.voices),
        numbered((system, take) for system, talkgroup in enumerate(talkgroups) for take in talkgroup.takes),
        np.repeat(np.arange(len(talkgroups)), [len(talkgroup.takes) for talkgroup in talkgroups]),
    )


def _listen(extractor: Extractor, traffic: Traffic) -> Talkgroup:
    heard: list[Heard] = []
    takes = []
    for number, transmissions in enumerate(traffic.transmit()):
        for transmission in transmissions:
            with suppress(NoSpeechError):
                heard.append(extractor.hear(transmission.samples))
                takes.append(number)
    batches = (heard[start : start + _BATCH] for start in range(0, len(heard), _BATCH))
    voiceprints = [each for batch in batches for each in extractor.voiceprints(batch)]
    voices = [traffic.takes[take].voice for take in takes]
    return Talkgroup(voiceprints, voices, takes, [each.neural for each in heard], not traffic.system.site)
