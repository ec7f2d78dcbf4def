"""Simulated traffic through an extractor."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from streamclust.embedding.embedder import SegmentStats
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import NoSpeechError, TrainingError
from streamclust.labels import numbered
from streamclust.training.plda import Labelled
from streamclust.training.simulation import Traffic, Voice
from streamclust.training.workers import Workers

_BATCH = 64


@dataclass(frozen=True)
class EmbeddedTraffic:
    """The segments of one simulated system that had speech."""

    voiceprints: list[Voiceprint]
    voices: list[Voice]
    takes: list[int]
    in_domain: bool = True  # if not, the estimator learns from it, but such audio is never called usable


def embed_traffic(
    extractor: Extractor, traffic: Iterable[Traffic], total: int, workers: Workers, title: str
) -> list[EmbeddedTraffic]:
    embedded = workers.map(title, partial(_embed, extractor), traffic, total)
    return [each for each in embedded if each.voiceprints]


def labelled(embedded: Sequence[EmbeddedTraffic]) -> Labelled:
    if not embedded:
        raise TrainingError("no speech was found in the training audio")
    voiceprints = [each for traffic in embedded for each in traffic.voiceprints]
    return Labelled(
        np.array([each.vector for each in voiceprints], np.float32),
        np.array([each.speech_seconds for each in voiceprints], np.float32),
        numbered(voice for traffic in embedded for voice in traffic.voices),
        numbered((system, take) for system, traffic in enumerate(embedded) for take in traffic.takes),
        np.repeat(np.arange(len(embedded)), [len(traffic.takes) for traffic in embedded]),
    )


def _embed(extractor: Extractor, traffic: Traffic) -> EmbeddedTraffic:
    stats: list[SegmentStats] = []
    takes = []
    for number, transmissions in enumerate(traffic.transmit()):
        for transmission in transmissions:
            with suppress(NoSpeechError):
                stats.append(extractor.analyse(transmission.samples))
                takes.append(number)
    batches = (stats[start : start + _BATCH] for start in range(0, len(stats), _BATCH))
    voiceprints = [each for batch in batches for each in extractor.voiceprints(batch)]
    voices = [traffic.takes[take].voice for take in takes]
    return EmbeddedTraffic(voiceprints, voices, takes, not traffic.system.site)
