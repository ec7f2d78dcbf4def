"""Continuous sound as pieces of speech, each short enough to be taken for one voice."""

from dataclasses import dataclass

import numpy as np

from streamclust.arrays import Floats, Samples
from streamclust.audio.features import HOP
from streamclust.audio.observations import observe
from streamclust.embedding.embedder import SegmentStats
from streamclust.embedding.extractor import Extractor

_PAST_FRAMES = 150  # analysed again with each step, as context
_UNSETTLED_FRAMES = 40  # the newest, which the detector cannot judge well until more has come
_GAP_FRAMES = 6  # without speech, that end a piece
_LONGEST_FRAMES = 50  # of speech in a piece: a reply can come with no gap at all


@dataclass(frozen=True, eq=False)
class Piece:
    """`start` and `end` count frames since the sound began."""

    start: int
    end: int
    stats: SegmentStats


class PieceFinder:
    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._samples: Samples = np.zeros(0, np.float32)
        self._rows: list[tuple[Floats, Floats]] = []  # features and bands of the piece in progress
        self._start = self._end = 0  # likewise
        self.frames = 0  # fed so far
        self.settled = 0  # frames that have been judged for good
        self.last_speech = 0  # the frame after the latest speech, settled or not

    @property
    def pending(self) -> int:
        """The earliest frame at which a piece that is still to come can start."""
        return self._start if self._rows else self.settled

    def feed(self, step: Samples, last: bool = False) -> list[Piece]:
        """The pieces that are now complete. Every step but the last is a whole number of frames."""
        self._samples = np.concatenate([self._samples, step], dtype="f4")
        self.frames += len(step) // HOP
        if len(self._samples) < HOP:
            return []
        rows, speech, bands = observe(self._samples, self._extractor.front_end, self._extractor.detector)
        first = self.frames - len(speech)
        settled = max(self.settled, self.frames - (0 if last else _UNSETTLED_FRAMES))
        spoken = [frame for frame in (first + np.flatnonzero(speech)).tolist() if frame >= self.settled]
        pieces = []
        for frame in (frame for frame in spoken if frame < settled):
            if frame - self._end >= _GAP_FRAMES or len(self._rows) >= _LONGEST_FRAMES:
                pieces += self._close()
            if not self._rows:
                self._start = frame
            self._rows.append((rows[frame - first], bands[frame - first]))
            self._end = frame + 1
        if last or settled - self._end >= _GAP_FRAMES:
            pieces += self._close()
        self.settled, self.last_speech = settled, spoken[-1] + 1 if spoken else self._end
        self._samples = self._samples[-(_PAST_FRAMES + _UNSETTLED_FRAMES) * HOP :]
        return pieces

    def _close(self) -> list[Piece]:
        rows, self._rows = self._rows, []
        if not rows:
            return []
        features, bands = map(np.array, zip(*rows, strict=True))
        return [
            Piece(
                self._start,
                self._end,
                SegmentStats.of(features, bands, self._extractor.variability.background),
            )
        ]
