"""Audio to a voiceprint, whole or chunk by chunk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from streamclust.arrays import Flags, Floats, Samples
from streamclust.audio.features import FRAMES_PER_SECOND, HOP, FrontEnd
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.observations import CONTEXT_FRAMES, CONTRAST, PERIODICITY, observe
from streamclust.audio.speech import SpeechDetector
from streamclust.embedding.geometry import unit_length
from streamclust.embedding.ivector import Statistics, TotalVariability
from streamclust.embedding.network import LONGEST_SECONDS, Network
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.embedding.whitening import Whitening
from streamclust.errors import NoSpeechError

MIN_SPEECH_SECONDS = 0.2
_STEP_FRAMES = 200  # the least that is worth analysing ahead of the end, given the context it needs
_BLOCK_SAMPLES = 30 * SAMPLE_RATE  # bounds the memory that long audio takes
_PAUSE_FRAMES = 15  # the network hears pauses up to this long, as it did in its own training


class Heard(NamedTuple):
    """All that a voiceprint is made from."""

    statistics: tuple[Statistics, ...]  # one for each i-vector extractor
    conditions: Floats  # sums over the speech frames
    frames: int
    neural: Floats | None = None

    @classmethod
    def of(cls, rows: Floats, parts: Sequence[TotalVariability]) -> "Heard":
        statistics = tuple(part.background.statistics(rows) for part in parts)
        sums = rows[:, CONTRAST].sum() / 4, rows[:, PERIODICITY].sum() * 4, statistics[0].log_likelihood / 8
        return cls(statistics, np.array(sums), len(rows))

    def plus(self, other: "Heard") -> "Heard":
        statistics = tuple(a + b for a, b in zip(self.statistics, other.statistics, strict=True))
        return Heard(statistics, self.conditions + other.conditions, self.frames + other.frames)


def joined_ivectors(parts: Sequence[TotalVariability], heard: Sequence[Heard]) -> Floats:
    """Each extractor's i-vector at unit length, side by side."""
    blocks = []
    for index, part in enumerate(parts):
        counts = np.array([each.statistics[index].counts for each in heard])
        offsets = np.array([each.statistics[index].offsets for each in heard])
        blocks.append(unit_length(part.ivectors(counts, offsets)))
    return np.hstack(blocks)


@dataclass(frozen=True, eq=False)
class Extractor:
    """Several small i-vector extractors that divide speech differently; PCA keeps what they agree on."""

    front_end: FrontEnd
    detector: SpeechDetector
    parts: tuple[TotalVariability, ...]
    whitening: Whitening
    network: Network | None = None
    network_whitening: Whitening | None = None

    def begin(self) -> "Listener":
        return Listener(self)

    def embed(self, samples: Samples) -> Voiceprint:
        """Raises NoSpeechError."""
        return self.voiceprints([self.hear(samples)])[0]

    def hear(self, samples: Samples) -> Heard:
        return self.begin().heard(samples)

    def voiceprints(self, heard: Sequence[Heard]) -> list[Voiceprint]:
        """A batch costs much less than its segments one by one."""
        blocks = [self.whitening.apply(joined_ivectors(self.parts, heard))]
        if self.network_whitening:
            blocks.append(self.network_whitening.apply(np.array([each.neural for each in heard])))
        blocks.append(np.array([each.conditions / each.frames for each in heard]))
        vectors = np.hstack(blocks).astype(np.float16)
        return [
            Voiceprint(vector, each.frames / FRAMES_PER_SECOND)
            for vector, each in zip(vectors, heard, strict=True)
        ]


class Listener:
    """Builds up one segment's statistics as its audio comes. The result does not depend on the chunks."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._samples: Samples = np.zeros(0, np.float32)
        self._counted = 0  # frames at the start of the samples that are there only as context
        self._heard: Heard | None = None
        self._sound: list[tuple[Samples, Flags]] = []  # for the network, which cannot work by chunks

    @property
    def speech_seconds(self) -> float:
        """So far. It runs a few seconds behind what was fed."""
        return self._heard.frames / FRAMES_PER_SECOND if self._heard else 0.0

    def feed(self, chunk: Samples) -> None:
        for start in range(0, len(chunk), _BLOCK_SAMPLES):
            self._samples = np.concatenate([self._samples, chunk[start : start + _BLOCK_SAMPLES]], dtype="f4")
            settled = len(self._samples) // HOP - CONTEXT_FRAMES
            if settled - self._counted >= _STEP_FRAMES:
                self._count_until(settled)

    def finish(self) -> Voiceprint:
        """Raises NoSpeechError."""
        return self._extractor.voiceprints([self.heard(self._samples[:0])])[0]

    def heard(self, last_chunk: Samples) -> Heard:
        self.feed(last_chunk[:-_BLOCK_SAMPLES])
        self._samples = np.concatenate([self._samples, last_chunk[-_BLOCK_SAMPLES:]], dtype="f4")
        if len(self._samples) // HOP > self._counted:
            self._count_until(len(self._samples) // HOP)
        if not self._heard:
            raise NoSpeechError("no speech: only silence, tones or noise")
        if self.speech_seconds < MIN_SPEECH_SECONDS:
            raise NoSpeechError(
                f"only {self.speech_seconds:.2f} s of speech; {MIN_SPEECH_SECONDS} s is needed"
            )
        if not self._extractor.network:
            return self._heard
        samples, speech = (np.concatenate(part) for part in zip(*self._sound, strict=True))
        return self._heard._replace(neural=self._extractor.network.embed(_spoken_part(samples, speech)))

    def _count_until(self, end: int) -> None:
        extractor, fresh = self._extractor, slice(self._counted, end)
        rows, speech = observe(self._samples, extractor.front_end, extractor.detector)
        if extractor.network and self.speech_seconds < LONGEST_SECONDS:
            self._sound.append((self._samples[fresh.start * HOP : end * HOP], speech[fresh]))
        if speech[fresh].any():
            heard = Heard.of(rows[fresh][speech[fresh]], extractor.parts)
            self._heard = self._heard.plus(heard) if self._heard else heard
        self._counted = min(end, CONTEXT_FRAMES)
        self._samples = self._samples[(end - self._counted) * HOP :]


def _spoken_part(samples: Samples, speech: Flags) -> Samples:
    speech = speech & (np.cumsum(speech) <= LONGEST_SECONDS * FRAMES_PER_SECOND)
    wanted = speech | ndimage.binary_closing(speech, np.ones(_PAUSE_FRAMES, bool))
    return samples[np.repeat(wanted, HOP)]
