"""The segments that are clustered together, in a space adapted to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from streamclust.arrays import Floats, Indices
from streamclust.embedding.geometry import unit_length
from streamclust.embedding.plda import Adaptation, Plda
from streamclust.embedding.space import Evidence, Space
from streamclust.embedding.voiceprint import CONDITIONS, Voiceprint


@dataclass(frozen=True, eq=False)
class Window:
    adaptation: Adaptation
    segments: Evidence
    seconds: Floats  # of speech
    conditions: Floats  # (segments, CONDITIONS)

    @classmethod
    def of(cls, plda: Plda, voiceprints: Sequence[Voiceprint], rough_labels: Indices) -> Self:
        stored = np.array([each.vector for each in voiceprints], np.float32)
        seconds = np.array([each.speech_seconds for each in voiceprints], np.float32)
        evidence = plda.evidence_of(stored, seconds)
        adaptation = plda.adapt(evidence, rough_labels)
        return cls(adaptation, adaptation.apply(evidence), seconds, stored[:, -CONDITIONS:])

    def __len__(self) -> int:
        return len(self.seconds)

    @property
    def space(self) -> Space:
        return self.adaptation.space

    @cached_property
    def axis_scales(self) -> Floats:
        """Less for an axis that shows mostly noise, so that plain angles and distances tell voices apart."""
        return np.sqrt(self.space.between / (self.space.between + 0.5))

    @cached_property
    def directions(self) -> Floats:
        """The paper's normalised i-vectors."""
        return unit_length(self.segments.vectors * self.axis_scales)
