"""Telling a copy of a transmission from another transmission.

A signature marks where neighbouring narrow bands moved most against each other, and which way (after
Haitsma and Kalker's audio fingerprint). It follows the lowest harmonics of the voice, which noise and
codecs spare and which nobody repeats exactly, even when saying the same words. It spans 500 Hz and holds
no level and no phase, so it cannot be played back. It takes 250 bytes a second.

Each frame is one 64-bit word: 32 bits for the cells that rose, and 32 for those that fell.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from streamclust.arrays import Floats, Samples, row_sums
from streamclust.audio.features import spectra
from streamclust.audio.limits import SAMPLE_RATE

Words: TypeAlias = NDArray[np.uint64]

FRAME = 1024  # samples
HOP = 256  # samples
FIRST_BIN = 40  # 312 Hz
CELLS = 32  # a frame, of two bins each
STEP = 2  # frames over which a movement is taken
OVER_NOISE = 4.0  # a movement this many times the usual one in quiet frames is marked
MAX_SECONDS = 30  # of a longer transmission, only the start is compared

MAX_SHIFT = 40  # frames (1.3 s) by which two copies' starts, or their lengths, may differ
MIN_OVERLAP = 0.6  # share of the sparser signature's marks that must meet the other's frames
MIN_EVIDENCE = 4.0  # agreement times the cube root of the marks compared: one word must agree more closely
STRETCH = 16  # frames (0.5 s): no stretch with enough marks may disagree, as speech after one alert tone does
STRETCH_MARKS = 100
STRETCH_AGREEMENT = 0.15

SKETCH_LAG = 4  # frames
SKETCH_WORDS = 16
SKETCH_COSINE = 0.2  # sketches less alike are not of one transmission
SHORTLIST = 3  # signatures that are compared in full, at most

_TAPER = np.hanning(FRAME).astype(np.float32)
_ENTRY = np.dtype([("sketch", "<u8", SKETCH_WORDS), ("frames", "<i4"), ("norm", "<f4"), ("digest", "S32")])


def sign(samples: Samples) -> bytes:
    frames = spectra(samples[: MAX_SECONDS * SAMPLE_RATE], _TAPER, FRAME, HOP, early=FRAME // 4)[:-1]
    if len(frames) <= STEP:
        return b""
    powers = np.abs(frames[:, FIRST_BIN : FIRST_BIN + 2 * (CELLS + 1)]) ** 2
    cells = np.sqrt(powers[:, ::2] + powers[:, 1::2])
    slopes = cells[:, 1:] - cells[:, :-1]
    moves = slopes[STEP:] - slopes[:-STEP]
    sizes = np.sort(np.abs(moves))
    medians = sizes[:, CELLS // 2 - 1]
    noise = np.sort(medians)[len(medians) // 10]
    strongest_fifth = np.sort(sizes, axis=None)[sizes.size * 4 // 5]  # marked even if no frame is quiet
    bar = np.maximum(medians, min(OVER_NOISE * noise, strongest_fifth))[:, None]
    words = _words(moves > bar, moves < -bar)
    marked = np.flatnonzero(words)
    return words[marked[0] : marked[-1] + 1].tobytes() if len(marked) else b""


def same_transmission(one: bytes, other: bytes) -> bool:
    these, those = np.frombuffer(one, "<u8"), np.frombuffer(other, "<u8")
    if min(len(these), len(those)) < STRETCH or abs(len(these) - len(those)) > MAX_SHIFT:
        return False
    shifts = sliding_window_view(np.pad(those, (MAX_SHIFT, 2 * MAX_SHIFT)), len(these))[: 2 * MAX_SHIFT + 1]
    agreements = _agreement(shifts, these)
    best = agreements.sum(axis=1).argmax()
    agreed, compared = agreements[best], np.sqrt(_marks(shifts[best]) * _marks(these))
    if compared.sum() < MIN_OVERLAP * min(_marks(these).sum(), _marks(those).sum()):
        return False
    if agreed.sum() < MIN_EVIDENCE * compared.sum() ** (2 / 3):
        return False
    agreed, compared = (np.convolve(each, np.ones(STRETCH), "valid") for each in (agreed, compared))
    return not np.any((compared >= STRETCH_MARKS) & (agreed < STRETCH_AGREEMENT * compared))


class SignatureIndex:
    """Narrows thousands of signatures down to a few, by sketches that need no aligning."""

    def __init__(self, keys: Sequence[str] = (), packed: bytes = b"") -> None:
        self._keys, self._packed = list(keys), bytearray(packed)

    @property
    def packed(self) -> bytes:
        """In the order in which the keys were added."""
        return bytes(self._packed)

    def add(self, key: str, digest: str, signature: bytes) -> None:
        sketch = _sketch(signature)
        self._keys.append(key)
        self._packed += np.array((sketch, len(signature) // 8, _norm(sketch), digest), _ENTRY).tobytes()

    def remove(self, key: str) -> None:
        row = self._keys.index(key)
        del self._keys[row], self._packed[row * _ENTRY.itemsize : (row + 1) * _ENTRY.itemsize]

    def with_digest(self, digest: str) -> str | None:
        rows = np.flatnonzero(np.frombuffer(self._packed, _ENTRY)["digest"] == digest.encode())
        return self._keys[rows[-1]] if len(rows) else None

    def shortlist(self, signature: bytes) -> list[str]:
        """The keys of those that may be of the same transmission, the likeliest first."""
        entries, sketch = np.frombuffer(self._packed, _ENTRY), _sketch(signature)
        rows = np.flatnonzero(np.abs(entries["frames"] - len(signature) // 8) <= MAX_SHIFT)
        agreements = _agreement(entries["sketch"][rows], sketch)
        cosines = row_sums(agreements.astype(np.float32)) / (entries["norm"][rows] * _norm(sketch))
        alike = np.flatnonzero(cosines >= SKETCH_COSINE)
        return [self._keys[row] for row in rows[alike[np.argsort(-cosines[alike])[:SHORTLIST]]]]


@lru_cache(1)  # a signature is looked for, and then added
def _sketch(signature: bytes) -> Words:
    """For pairs of cells, whether one mostly moves with or against what the other did a little earlier."""
    bits = np.unpackbits(np.frombuffer(signature, np.uint8)).reshape(-1, 2, CELLS).astype(np.float32)
    moves = bits[:, 0] - bits[:, 1]
    together = moves[SKETCH_LAG:, :: CELLS // SKETCH_WORDS].T.copy() @ moves[:-SKETCH_LAG]
    bar = together.std() / 2
    return _words(together > bar, together < -bar)


def _norm(sketch: Words) -> float:
    return max(1.0, float(np.sqrt(_marks(sketch).sum())))


def _words(rose: NDArray[np.bool_], fell: NDArray[np.bool_]) -> Words:
    return np.packbits(np.concatenate([rose, fell], axis=1), axis=1).view("<u8")[:, 0]


def _marks(words: Words) -> Floats:
    return np.bitwise_count(words).astype(np.float32)


def _agreement(these: Words, those: Words) -> NDArray[np.int8]:
    """For each word, the marks that are alike less those that are opposite."""
    opposite = those << np.uint64(CELLS) | those >> np.uint64(CELLS)
    agreement: NDArray[np.int8] = np.bitwise_count(these & those).view(np.int8)
    agreement -= np.bitwise_count(these & opposite).view(np.int8)
    return agreement
