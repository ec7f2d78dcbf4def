"""What every embedder is given, and what it gives back."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from streamclust.arrays import Flags, Floats, Indices, Samples
from streamclust.audio.observations import CONTRAST, PERIODICITY
from streamclust.embedding.ubm import Background, Statistics

LONGEST_SOUND_SECONDS = 20  # of speech that is kept as samples; more only costs time


class SegmentStats(NamedTuple):
    """A segment's speech, in each of the forms that an embedder may want."""

    statistics: Statistics
    conditions: Floats  # sums over the speech frames, scaled to about 1 a frame
    bands: Floats  # the power of each speech frame in fine mel bands
    sound: tuple[tuple[Samples, Flags], ...] = ()  # stretches of samples, and their frames of speech
    places: Indices | None = None  # of the speech frames, if a change of voice is to be looked for

    @classmethod
    def of(cls, rows: Floats, bands: Floats, background: Background) -> "SegmentStats":
        statistics = background.statistics(rows)
        sums = rows[:, CONTRAST].sum() / 4, rows[:, PERIODICITY].sum() * 4, statistics.log_likelihood / 8
        return cls(statistics, np.array(sums), bands)

    @property
    def frames(self) -> int:
        return len(self.bands)

    def plus(self, other: "SegmentStats") -> "SegmentStats":
        sums = self.statistics + other.statistics, self.conditions + other.conditions
        return SegmentStats(*sums, np.vstack([self.bands, other.bands]), self.sound + other.sound)


class Embedding(NamedTuple):
    """An embedder that can tell more than a vector fills in the rest. For each, one embedder does."""

    vector: Floats  # at the length where each dimension has unit variance
    conditions: Floats | None = None  # these two are as in a voiceprint
    halves: float = 0.0
    change: int | None = None  # the speech frame at which another voice may begin


class Embedder(Protocol):
    """A frozen dataclass, whose fields hold all that its vectors depend on."""

    @property
    def size(self) -> int: ...

    def embed(self, segments: Sequence[SegmentStats]) -> list[Embedding]:
        """A segment's embedding must not depend on the rest of the batch."""
