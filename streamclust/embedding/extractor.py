"""Audio to a voiceprint, whole or chunk by chunk."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Flags, Indices, Samples
from streamclust.audio.features import FRAMES_PER_SECOND, HOP, FrontEnd
from streamclust.audio.hum import without_hum
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.observations import CONTEXT_FRAMES, observe
from streamclust.audio.speech import SpeechDetector
from streamclust.embedding.embedder import LONGEST_SOUND_SECONDS, Embedder, Embedding, SegmentStats
from streamclust.embedding.ivector import IvectorEmbedder, TotalVariability
from streamclust.embedding.onnx import OnnxEmbedder, OnnxNetwork
from streamclust.embedding.tdnn import Affine, Tdnn
from streamclust.embedding.voiceprint import CONDITIONS, Block, Layout, Voiceprint
from streamclust.embedding.whitening import Whitening
from streamclust.errors import NoSpeechError

MIN_SPEECH_SECONDS = 0.2
_STEP_FRAMES = 200  # the least that is worth analysing ahead of the end, given the context it needs
_BLOCK_FRAMES = 3000  # bounds the memory that long audio takes
_HUM_SAMPLES = 5 * SAMPLE_RATE  # cleaned at a time; the last stretch has from half to one and a half of this
_SNAP_FRAMES = 25


class Extracted(NamedTuple):
    voiceprint: Voiceprint
    change: int | None  # the sample at which another voice may begin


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

    @cached_property
    def embedders(self) -> dict[str, Embedder]:
        """By the name of the block that each makes. A new one goes last, and is a field above."""
        network, whitening = self.network, self.network_whitening
        listed: dict[str, Embedder | None] = {
            "ivector": IvectorEmbedder(self.variability, self.whitening),
            "tdnn": self.tdnn,
            "onnx": OnnxEmbedder(network, whitening) if network and whitening else None,
        }
        return {name: embedder for name, embedder in listed.items() if embedder}

    @cached_property
    def layout(self) -> Layout:
        layout, start = {}, 0
        for name, embedder in self.embedders.items():
            maker = hashlib.sha256(b"".join(_values((self.front_end, self.detector, embedder)))).hexdigest()
            layout[name] = Block(maker, range(start, start := start + embedder.size))
        return layout | {"conditions": Block(layout["ivector"].maker, range(start, start + CONDITIONS))}

    def begin(self) -> "OnlineExtractor":
        return OnlineExtractor(self)

    def embed(self, samples: Samples) -> Voiceprint:
        """Raises NoSpeechError."""
        return self.voiceprints([self.analyse(samples)])[0]

    def analyse(self, samples: Samples) -> SegmentStats:
        """Raises NoSpeechError."""
        return self.begin().close(samples)

    def voiceprints(self, segments: Sequence[SegmentStats]) -> list[Voiceprint]:
        return [each.voiceprint for each in self.extract([each._replace(places=None) for each in segments])]

    def extract(self, segments: Sequence[SegmentStats]) -> list[Extracted]:
        """In a batch the model's matrices stay in the processor's cache, which makes them cheaper."""
        embeddings = [embedder.embed(segments) for embedder in self.embedders.values()]
        return [self._assemble(segment, each) for segment, *each in zip(segments, *embeddings, strict=True)]

    def _assemble(self, segment: SegmentStats, embeddings: Sequence[Embedding]) -> Extracted:
        blocks = {name: each.vector for name, each in zip(self.embedders, embeddings, strict=True)}
        (blocks["conditions"],) = (each.conditions for each in embeddings if each.conditions is not None)
        halves, change = max(each.halves for each in embeddings), max(each.change or 0 for each in embeddings)
        return Extracted(
            Voiceprint.of(self.layout, blocks, segment.frames / FRAMES_PER_SECOND, halves),
            _sample_at(segment.places, change) if change and segment.places is not None else None,
        )


def _values(part: object) -> Iterator[bytes]:
    if is_dataclass(part):
        part = tuple(getattr(part, field.name) for field in fields(part))
    if isinstance(part, tuple):
        for each in part:
            yield from _values(each)
    else:
        yield (
            part.tobytes()
            if isinstance(part, np.ndarray)
            else part
            if isinstance(part, bytes)
            else b"%r" % part
        )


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
        self._stats: SegmentStats | None = None
        self._places: list[Indices] = []
        self._sound: list[tuple[Samples, Flags]] = []

    @property
    def speech_seconds(self) -> float:
        """So far. It runs a few seconds behind what was fed."""
        return self._stats.frames / FRAMES_PER_SECOND if self._stats else 0.0

    def feed(self, chunk: Samples) -> None:
        self._take(chunk, _STEP_FRAMES)

    def finish(self) -> Voiceprint:
        """Raises NoSpeechError."""
        return self._extractor.voiceprints([self.close(self._samples[:0])])[0]

    def close(self, last_chunk: Samples) -> SegmentStats:
        self._take(last_chunk, _BLOCK_FRAMES)
        self._samples = np.concatenate([self._samples, without_hum(self._humming)])
        self._humming = self._humming[:0]
        if len(self._samples) // HOP > self._counted:
            self._count_until(len(self._samples) // HOP)
        if not self._stats:
            raise NoSpeechError
        if self.speech_seconds < MIN_SPEECH_SECONDS:
            raise NoSpeechError(
                f"only {self.speech_seconds:.2f} s of speech; {MIN_SPEECH_SECONDS} s is needed"
            )
        return self._stats._replace(sound=tuple(self._sound), places=np.concatenate(self._places))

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
        if self.speech_seconds < LONGEST_SOUND_SECONDS:
            self._sound.append((self._samples[fresh.start * HOP : end * HOP], speech[fresh]))
        if len(spoken := fresh.start + np.flatnonzero(speech[fresh])):
            stats = SegmentStats.of(rows[spoken], bands[spoken], extractor.variability.background)
            self._stats = self._stats.plus(stats) if self._stats else stats
            self._places.append(self._dropped + spoken)
        self._counted = min(end, CONTEXT_FRAMES)
        self._dropped += end - self._counted
        self._samples = self._samples[(end - self._counted) * HOP :]
