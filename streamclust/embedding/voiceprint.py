"""What is kept of a segment's audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from streamclust.arrays import Floats

CONDITIONS = 4  # a vector ends in this many measures of the recording, such as its noise


@dataclass(frozen=True, eq=False, slots=True)
class Voiceprint:
    """One segment's voice, or the average of several segments of one voice.

    It means the same to every model that shares the extractor which made it.
    """

    vector: Floats  # float16, so that what is stored is exactly what was used
    speech_seconds: float
    segments: int = 1
    # Cosine distance between the network's embeddings of the two halves, which are one voice. It is 0 where
    # the network has not heard the audio: under a model without one, or if carried over from another model.
    halves: float = 0.0

    @classmethod
    def pool(cls, voiceprints: Sequence["Voiceprint"]) -> Self:
        """Average voiceprints of one voice. Longer segments count for more, though not in proportion."""
        weights = np.sqrt([each.speech_seconds * each.segments for each in voiceprints])
        vectors = np.array([each.vector for each in voiceprints], np.float32)
        return cls(
            (weights @ vectors / weights.sum()).astype(np.float16),
            sum(each.speech_seconds for each in voiceprints),
            sum(each.segments for each in voiceprints),
            float(weights @ [each.halves for each in voiceprints] / weights.sum()),
        )
