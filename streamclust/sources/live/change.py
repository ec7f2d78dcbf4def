"""Whether the voice changes between two pieces of speech."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import numpy as np

from streamclust.arrays import Floats, Samples
from streamclust.backend.two_covariance import SufficientStats
from streamclust.embedding.embedder import SegmentStats
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.model.model import Model
from streamclust.sources.live.pieces import Piece

# The thresholds are log likelihood ratios of one voice to two, which carry over from model to model.
SAME_VOICE_RATIO = 3.0  # below this, the speech either side of a clear gap is of two voices
NO_GAP_COST = 11.0  # how much lower the ratio must be where there is no gap at all
SCRAP_COST = 10.0  # likewise where a side has next to no speech: a scrap is hard to label
_AMPLE_FRAMES = 200  # of speech on each side, at which that cost ends
_CLEAR_GAP_FRAMES = 10  # what a room's echo leaves of a quick hand-off
_LEAST_FRAMES = 80  # of speech on each side
_REACH_FRAMES = 500  # of speech on each side, beyond which no more is compared
_ROOM_TURNS = 30  # recent ones, whose mean stands for the room
_PRIOR_TURNS = 2  # what the model's own mean counts for beside them


class ChangeDetector:
    def __init__(self, model: Model, sound: Callable[[int, int], Samples]) -> None:
        """`sound` gives the samples from one frame to another."""
        self._extractor, self._plda, self._sound = model.extractor, model.backend.plda, sound
        self._recent: deque[Floats] = deque(maxlen=_ROOM_TURNS)

    def learn(self, turn: Voiceprint) -> None:
        self._recent.append(self._plda.stats([turn]).vectors[0])

    def evidence(self, pieces: Sequence[Piece], boundary: int) -> float:
        """Above 0 if another voice starts with `pieces[boundary]`."""
        before, after = _within_reach(reversed(pieces[:boundary]))[::-1], _within_reach(pieces[boundary:])
        shorter = min(speech_frames(before), speech_frames(after))
        if shorter < _LEAST_FRAMES:
            return -np.inf
        voiceprints = self._extractor.voiceprints([self._stats(before), self._stats(after)])
        sides = self._without_room(self._plda.stats(voiceprints))
        ratio = self._plda.space.paired_ratios(sides.rows(slice(1)), sides.rows(slice(1, 2)))
        gap = min((after[0].start - before[-1].end) / _CLEAR_GAP_FRAMES, 1)
        costs = NO_GAP_COST * (1 - gap) + SCRAP_COST * max(1 - shorter / _AMPLE_FRAMES, 0)
        return SAME_VOICE_RATIO - costs - float(ratio[0])

    def _stats(self, pieces: Sequence[Piece]) -> SegmentStats:
        stats = reduce(SegmentStats.plus, (piece.stats for piece in pieces))
        sound = ((self._sound(each.start, each.end), np.ones(each.end - each.start, bool)) for each in pieces)
        return stats._replace(sound=tuple(sound))

    def _without_room(self, sides: SufficientStats) -> SufficientStats:
        """All voices share the room and the microphone, which makes them seem alike until it is taken out."""
        stats = [*self._recent, sides.vectors.mean(axis=0)]
        room = np.sum(stats, axis=0) / (len(stats) + _PRIOR_TURNS)
        return SufficientStats(sides.sums - sides.weights[:, None] * room, sides.weights)


def speech_frames(pieces: Iterable[Piece]) -> int:
    return sum(piece.stats.frames for piece in pieces)


def _within_reach(pieces: Iterable[Piece]) -> list[Piece]:
    near: list[Piece] = []
    for piece in pieces:
        if speech_frames(near) >= _REACH_FRAMES:
            break
        near.append(piece)
    return near
