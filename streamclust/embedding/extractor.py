"""Audio to a voiceprint, whole or chunk by chunk."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from streamclust.arrays import Flags, Floats, Indices, Samples
from streamclust.audio.features import FRAMES_PER_SECOND, HOP, FrontEnd
from streamclust.audio.hum import without_hum
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.observations import CONTEXT_FRAMES, CONTRAST, PERIODICITY, observe
from streamclust.audio.speech import SpeechDetector
from streamclust.embedding.geometry import unit_length
from streamclust.embedding.ivector import Background, Statistics, TotalVariability
from streamclust.embedding.onnx import LONGEST_SECONDS, OnnxNetwork
from streamclust.embedding.tdnn import Affine, Tdnn
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.embedding.whitening import Whitening
from streamclust.errors import NoSpeechError

MIN_SPEECH_SECONDS = 0.2
_STEP_FRAMES = 200  # the least that is worth analysing ahead of the end, given the context it needs
_BLOCK_FRAMES = 3000  # bounds the memory that long audio takes
_HUM_SAMPLES = 5 * SAMPLE_RATE  # cleaned at a time; the last stretch has from half to one and a half of this
_SNAP_FRAMES = 25
_PAUSE_FRAMES = 15  # the network hears pauses up to this long, as it did in its own training


class SegmentStats(NamedTuple):
    """All that a voiceprint is made from."""

    statistics: Statistics
    conditions: Floats  # sums over the speech frames, scaled to about 1 a frame
    frames: int
    bands: Floats | None = None  # of each speech frame, for our own network
    places: Indices | None = None  # of those frames in the segment, if a change of voice is to be looked for
    neural: Floats | None = None  # what a user's network made of the speech

    @classmethod
    def of(cls, rows: Floats, background: Background, bands: Floats | None = None) -> "SegmentStats":
        statistics = background.statistics(rows)
        sums = rows[:, CONTRAST].sum() / 4, rows[:, PERIODICITY].sum() * 4, statistics.log_likelihood / 8
        return cls(statistics, np.array(sums), len(rows), bands)

    def plus(self, other: "SegmentStats") -> "SegmentStats":
        frames = self.frames + other.frames
        bands = None if self.bands is None or other.bands is None else np.vstack([self.bands, other.bands])
        return SegmentStats(
            self.statistics + other.statistics, self.conditions + other.conditions, frames, bands
        )


class Extracted(NamedTuple):
    voiceprint: Voiceprint
    change: int | None  # the sample at which another voice may begin


def measure(variability: TotalVariability, heard: Sequence[SegmentStats]) -> tuple[Floats, Floats]:
    """I-vectors at unit length, and the conditions of the recordings, of which the length is the last."""
    counts = np.array([each.statistics.counts for each in heard])
    ivectors = variability.ivectors(counts, np.array([each.statistics.offsets for each in heard]))
    conditions = np.array([each.conditions / each.frames for each in heard])
    return unit_length(ivectors), np.column_stack([conditions, np.log(np.mean(ivectors**2, axis=1) + 1e-6)])


@dataclass(frozen=True, eq=False)
class Extractor:
    front_end: FrontEnd
    detector: SpeechDetector
    variability: TotalVariability
    whitening: Whitening
    network: OnnxNetwork | None = None
    network_whitening: Whitening | None = None
    tdnn: Tdnn | None = None
    # From the i-vector block and the conditions to the TDNN's block, for voiceprints made without it.
    imputation: Affine | None = None

    def begin(self) -> "OnlineExtractor":
        return OnlineExtractor(self)

    def embed(self, samples: Samples) -> Voiceprint:
        """Raises NoSpeechError."""
        return self.voiceprints([self.hear(samples)])[0]

    def hear(self, samples: Samples) -> SegmentStats:
        return self.begin().heard(samples)

    def voiceprints(self, heard: Sequence[SegmentStats]) -> list[Voiceprint]:
        return [each.voiceprint for each in self.extract(heard)]

    def extract(self, heard: Sequence[SegmentStats]) -> list[Extracted]:
        """In a batch the model's matrices stay in the processor's cache, which makes them cheaper."""
        ivectors, conditions = measure(self.variability, heard)
        blocks = [self.whitening.apply(ivectors)]
        embedded = [self.tdnn.embed(each.bands) for each in heard if self.tdnn and each.bands is not None]
        if embedded:
            blocks.append(np.array([each.vector for each in embedded]))
        if self.network_whitening:
            blocks.append(self.network_whitening.apply(np.array([each.neural for each in heard])))
        vectors = np.hstack([*blocks, conditions]).astype(np.float16)
        return [
            Extracted(
                Voiceprint(vector, each.frames / FRAMES_PER_SECOND, halves=tdnn.halves if tdnn else 0.0),
                _sample_at(each.places, tdnn.change)
                if tdnn and tdnn.change and each.places is not None
                else None,
            )
            for vector, each, tdnn in zip_longest(vectors, heard, embedded)
        ]


def _sample_at(places: Indices, frame: int) -> int:
    """The middle of the longest pause near a frame of speech: voices mostly change in one."""
    near = places[frame - _SNAP_FRAMES : frame + _SNAP_FRAMES]
    pauses = np.diff(near) - np.abs(np.arange(1, len(near)) - _SNAP_FRAMES) / 4
    return int(near[pauses.argmax() :][:2].sum() + 1) // 2 * HOP


class OnlineExtractor:
    """Builds up one segment's statistics as its audio comes. The result does not depend on the chunks."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._humming: Samples = np.zeros(0, np.float32)  # waiting to be cleaned
        self._samples: Samples = np.zeros(0, np.float32)
        self._counted = 0  # frames at the start of the samples that are there only as context
        self._dropped = 0  # frames before those
        self._heard: SegmentStats | None = None
        self._places: list[Indices] = []
        self._sound: list[tuple[Samples, Flags]] = []  # for the network, which cannot work by chunks

    @property
    def speech_seconds(self) -> float:
        """So far. It runs a few seconds behind what was fed."""
        return self._heard.frames / FRAMES_PER_SECOND if self._heard else 0.0

    def feed(self, chunk: Samples) -> None:
        self._take(chunk, _STEP_FRAMES)

    def finish(self) -> Voiceprint:
        """Raises NoSpeechError."""
        return self._extractor.voiceprints([self.heard(self._samples[:0])])[0]

    def heard(self, last_chunk: Samples) -> SegmentStats:
        self._take(last_chunk, _BLOCK_FRAMES)
        self._samples = np.concatenate([self._samples, without_hum(self._humming)])
        self._humming = self._humming[:0]
        if len(self._samples) // HOP > self._counted:
            self._count_until(len(self._samples) // HOP)
        if not self._heard:
            raise NoSpeechError
        if self.speech_seconds < MIN_SPEECH_SECONDS:
            raise NoSpeechError(
                f"only {self.speech_seconds:.2f} s of speech; {MIN_SPEECH_SECONDS} s is needed"
            )
        heard = self._heard._replace(places=np.concatenate(self._places))
        if not self._extractor.network:
            return heard
        samples, speech = (np.concatenate(part) for part in zip(*self._sound, strict=True))
        return heard._replace(neural=self._extractor.network.embed(_spoken_part(samples, speech)))

    def _take(self, chunk: Samples, step_frames: int) -> None:
        self._humming = np.concatenate([self._humming, chunk], dtype="f4")
        while len(self._humming) >= 1.5 * _HUM_SAMPLES:
            stretch, self._humming = np.split(self._humming, [_HUM_SAMPLES])
            self._samples = np.concatenate([self._samples, without_hum(stretch)])
            settled = len(self._samples) // HOP - CONTEXT_FRAMES
            if settled - self._counted >= step_frames:
                self._count_until(settled)

    def _count_until(self, end: int) -> None:
        extractor, fresh = self._extractor, slice(self._counted, end)
        rows, speech, bands = observe(self._samples, extractor.front_end, extractor.detector)
        if extractor.network and self.speech_seconds < LONGEST_SECONDS:
            self._sound.append((self._samples[fresh.start * HOP : end * HOP], speech[fresh]))
        if len(spoken := fresh.start + np.flatnonzero(speech[fresh])):
            heard = SegmentStats.of(rows[spoken], extractor.variability.background, bands[spoken])
            self._heard = self._heard.plus(heard) if self._heard else heard
            self._places.append(self._dropped + spoken)
        self._counted = min(end, CONTEXT_FRAMES)
        self._dropped += end - self._counted
        self._samples = self._samples[(end - self._counted) * HOP :]


def _spoken_part(samples: Samples, speech: Flags) -> Samples:
    speech = speech & (np.cumsum(speech) <= LONGEST_SECONDS * FRAMES_PER_SECOND)
    wanted = speech | ndimage.binary_closing(speech, np.ones(_PAUSE_FRAMES, bool))
    return samples[np.repeat(wanted, HOP)]
