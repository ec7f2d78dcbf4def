"""What is kept of a segment's audio: named blocks of numbers, each tagged with what made it."""

import base64
import binascii
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from streamclust.arrays import Floats
from streamclust.errors import InputError

CONDITIONS = 4  # the size of the last block, which measures the recording, such as its noise


class Block(NamedTuple):
    maker: str  # a digest of all that its numbers depend on
    columns: range


Layout: TypeAlias = Mapping[str, Block]  # by name, in the order of their columns


def size_of(layout: Layout) -> int:
    return layout["conditions"].columns.stop


@dataclass(frozen=True, eq=False, slots=True)
class Voiceprint:
    """One segment's voice, or the average of several segments of one voice."""

    layout: Layout
    vector: Floats  # the blocks end to end; float16, so that what is stored is exactly what was used
    speech_seconds: float
    segments: int = 1
    # Cosine distance between the network's embeddings of the two halves, which are one voice. It is 0 where
    # the network has not heard the audio: under a model without one, or if carried over from another model.
    halves: float = 0.0

    @classmethod
    def of(cls, layout: Layout, blocks: Mapping[str, Floats], seconds: float, halves: float = 0.0) -> Self:
        return cls(layout, np.concatenate([blocks[name] for name in layout], dtype="f2"), seconds, 1, halves)

    def block(self, name: str) -> Floats:
        return self.vector[self.layout[name].columns]

    @classmethod
    def pool(cls, voiceprints: Sequence["Voiceprint"]) -> Self:
        """Average voiceprints of one voice. Longer segments count for more, though not in proportion."""
        weights = np.sqrt([each.speech_seconds * each.segments for each in voiceprints])
        vectors = np.array([each.vector for each in voiceprints], np.float32)
        return cls(
            voiceprints[0].layout,
            (weights @ vectors / weights.sum()).astype(np.float16),
            sum(each.speech_seconds for each in voiceprints),
            sum(each.segments for each in voiceprints),
            float(weights @ [each.halves for each in voiceprints] / weights.sum()),
        )

    def check(self, layout: Layout) -> None:
        """Raise InputError unless the extractor with this layout could have made it."""
        if self.layout != layout:
            raise InputError("the voiceprint was made by another model's extractor: give the audio alone")
        if (shape := np.shape(self.vector)) != (size_of(layout),):
            raise InputError(f"the voiceprint must have {size_of(layout)} numbers, not the shape {shape}")
        if not np.isfinite(np.append(self.vector, [self.speech_seconds, self.halves])).all():
            raise InputError("the voiceprint holds numbers that are not finite")
        if self.speech_seconds <= 0 or self.segments < 1 or self.halves < 0:
            raise InputError("the voiceprint's speech_seconds, segments or halves is out of range")


def _pack(voiceprint: Voiceprint) -> tuple[str, float, int, float]:
    vector = base64.b64encode(voiceprint.vector.astype("<f2").tobytes()).decode()
    return vector, float(voiceprint.speech_seconds), voiceprint.segments, voiceprint.halves


def _unpack(packed: Any, info: ValidationInfo[Layout]) -> Voiceprint:
    vector, *rest = packed
    return Voiceprint(
        info.context, np.frombuffer(binascii.a2b_base64(vector), "<f2", size_of(info.context)), *rest
    )


# A stream stores its extractor's fingerprint once, so the layout is given as the context when reading.
StoredVoiceprint: TypeAlias = Annotated[Voiceprint, PlainValidator(_unpack), PlainSerializer(_pack)]
