"""One turn of continuous sound, whose statistics build up while it is spoken."""

from dataclasses import dataclass

import numpy as np

from streamclust.arrays import Samples
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import NoSpeechError

LONGEST_TURN_SECONDS = 30.0  # a monologue is labelled in parts, which bounds memory and the wait


@dataclass(frozen=True, eq=False)
class SpokenTurn:
    start: float  # seconds since the sound began
    samples: Samples
    voiceprint: Voiceprint | None  # what `embed` makes of the samples; None for too little speech

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / SAMPLE_RATE


class OpenTurn:
    """`start` and `end` count samples since the sound began."""

    def __init__(self, extractor: Extractor, start: int) -> None:
        self.start = self.end = start
        self._online = extractor.begin()
        self._chunks: list[Samples] = [np.zeros(0, np.float32)]

    def extend(self, chunk: Samples) -> None:
        self._online.feed(chunk)
        self._chunks.append(chunk)
        self.end += len(chunk)

    def close(self) -> SpokenTurn:
        try:
            voiceprint = self._online.finish()
        except NoSpeechError:
            voiceprint = None
        return SpokenTurn(self.start / SAMPLE_RATE, np.concatenate(self._chunks), voiceprint)
