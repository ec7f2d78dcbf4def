"""The project's own neural embedding: a small time-delay network, trained on radio and run on numpy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from streamclust.arrays import Floats, Indices, quiet_products, raise_to
from streamclust.embedding.embedder import Embedding, SegmentStats
from streamclust.embedding.geometry import unit_length

STRIDE = 2  # the network hears every second frame of speech
DILATIONS = (1, 2, 3, 5)  # one for each residual block
VARIANCE_FLOOR = 1e-2
_CUT_STEP = 10  # strides between the places at which a change of voice is looked for
_INNER_STEP = 3  # of those places, between the ones at which an interruption may begin or end
_SHORTEST_SIDE = 35  # strides of speech, 0.7 s
# The cosine distance, scaled to sides of 2 s, that marks a place worth a closer look.
_CHANGE_DISTANCE = 0.38
POWER_FLOOR = 1e-4  # of a band, against the mean: what lies further down is the channel's, not the voice's


def log_bands(power: Floats) -> Floats:
    """The network's input, from (frames, bands). Only the level is normalised."""
    inputs: Floats = np.log(power / power.mean() + POWER_FLOOR) / 3 + 1
    return inputs


@dataclass(frozen=True, eq=False)
class Affine:
    weights: Floats
    bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        result: Floats = rows @ self.weights
        result += self.bias
        return result

    def rectified(self, rows: Floats) -> Floats:
        return raise_to(self(rows), 0)

    def then(self, other: "Affine") -> "Affine":
        return Affine(self.weights @ other.weights, other(self.bias))


@dataclass(frozen=True, eq=False)
class ResidualBlock:
    """A bottleneck with three dilated taps, then squeeze and excitation."""

    narrow: Affine
    taps: Affine
    widen: Affine
    squeeze: Affine
    excite: Affine

    def __call__(self, rows: Floats, dilation: int) -> Floats:
        narrow = self.taps.rectified(_neighbours(self.narrow.rectified(rows), dilation))
        gate = special.expit(self.excite(self._squeeze_narrow.rectified(narrow.sum(axis=0) / len(rows))))
        change = self.widen(narrow)
        change *= gate
        change += rows
        return raise_to(change, 0)

    @cached_property
    def _squeeze_narrow(self) -> Affine:
        return self.widen.then(self.squeeze)


@dataclass(frozen=True, eq=False)
class Tdnn:
    entry: Affine
    blocks: tuple[ResidualBlock, ...]
    spread: Affine
    attention: Affine
    exit: Affine  # with the batch normalisations on either side folded in

    @property
    def size(self) -> int:
        return len(self.exit.bias)

    @quiet_products
    def embed(self, segments: Sequence[SegmentStats]) -> list[Embedding]:
        return [self.embed_bands(each.bands, each.places is not None) for each in segments]

    def embed_bands(self, bands: Floats, find_change: bool = False) -> Embedding:
        """`bands` has the power of every frame of speech."""
        cuts = _cuts(-(-len(bands) // STRIDE), find_change)
        moments = self.moments(bands, cuts.ends)
        sides = moments[cuts.stops] - moments[cuts.starts]
        vectors = unit_length(
            self.pool(raise_to(np.concatenate([sides, moments[-1:], moments[-1] - sides]), 1e-20))
        )
        whole = vectors[len(sides)]
        distances = 1 - np.vecdot(vectors[: len(sides)], vectors[len(sides) + 1 :])
        scaled = (distances * cuts.scales)[1:]
        changes = scaled.max(initial=0) > _CHANGE_DISTANCE
        change = cuts.tried[scaled[: len(cuts.tried)].argmax()] * STRIDE if changes else None
        return Embedding(whole * len(whole) ** 0.5, halves=max(1e-3, float(distances[0])), change=change)

    def moments(self, bands: Floats, ends: Indices) -> Floats:
        """Attention-weighted sums from the start up to each of these strides."""
        rows = self.entry.rectified(_neighbours(log_bands(bands[::STRIDE]), 1))
        for block, dilation in zip(self.blocks, DILATIONS, strict=True):
            rows = block(rows, dilation)
        scores, wide = self.attention(rows)[:, 0], self.spread.rectified(rows)
        weights = (np.arange(len(rows)) < ends[:, None]) * np.exp(np.maximum(scores - scores.max(), -10))
        sums = weights @ wide, weights @ np.square(wide, out=wide), weights.sum(axis=1, keepdims=True)
        return np.concatenate(sums, axis=1)

    def pool(self, moments: Floats) -> Floats:
        """An embedding for each row of moments, from their mean and deviation."""
        size = moments.shape[1] // 2
        pooled = moments[:, :-1] / moments[:, -1:]
        pooled[:, size:] = np.sqrt(raise_to(pooled[:, size:] - pooled[:, :size] ** 2, 0) + VARIANCE_FLOOR)
        return self.exit(pooled)


class _Cuts(NamedTuple):
    """Sides to compare with the rest of a segment: its first half, then up to each place that is tried."""

    tried: range
    ends: Indices  # strides, of which the last is the segment's end
    starts: Indices  # of each side, among the ends, as are the stops
    stops: Indices
    scales: Floats  # of their distances: short sides lie further apart by chance


@lru_cache(1024)
def _cuts(strides: int, find_change: bool) -> _Cuts:
    last = strides - _SHORTEST_SIDE if find_change else 0
    tried = range(_SHORTEST_SIDE, last + 1, max(_CUT_STEP, strides // 24))
    ends = np.array([0, strides // 2, *tried, strides])
    # An interruption leaves both sides of any cut alike, so some inner stretches face the rest too.
    inner = combinations(range(2, len(ends) - 1, _INNER_STEP), 2)
    sides = [(0, stop) for stop in range(1, len(ends) - 1)]
    sides += [(start, stop) for start, stop in inner if ends[stop] - ends[start] >= _SHORTEST_SIDE]
    starts, stops = np.array(sides).T
    lengths = ends[stops] - ends[starts]
    return _Cuts(tried, ends, starts, stops, np.sqrt(lengths * (strides - lengths) / strides / 50))


def _neighbours(rows: Floats, reach: int) -> Floats:
    """Each row between those `reach` before and after it, with zeros past the ends."""
    size = rows.shape[1]
    stacked = np.zeros((len(rows), 3 * size), np.float32)
    stacked[reach:, :size], stacked[:, size : 2 * size] = rows[:-reach], rows
    stacked[:-reach, 2 * size :] = rows[reach:]
    return stacked
