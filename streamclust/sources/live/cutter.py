"""Cuts continuous sound into turns, at pauses and at changes of speaker. It has no clock and no device."""

import numpy as np

from streamclust.arrays import Samples
from streamclust.audio.features import FRAMES_PER_SECOND, HOP
from streamclust.audio.speech import PAUSE_FRAMES
from streamclust.model.model import Model
from streamclust.sources.live.change import ChangeDetector, speech_frames
from streamclust.sources.live.pieces import Piece, PieceFinder
from streamclust.sources.live.turn import LONGEST_TURN_SECONDS, OpenTurn, SpokenTurn

_STEP_FRAMES = 20
# The step and the pause in a recording. Live, a pause seems longer, as a reply's start is not yet recognised.
_RECORDING_FRAMES = 1000, 45
_MARGIN_FRAMES = 10  # kept either side of a turn's speech, where there is room
_REPLY_FRAMES = 200  # of speech that must follow a boundary before it is judged, unless a pause comes first


class TurnCutter:
    """Turns come in order and never overlap. They do not depend on the chunks, and memory is bounded."""

    def __init__(self, model: Model, live: bool = True) -> None:
        """Unless `live`, it looks at seconds at a time: turns come later, for much less work."""
        self._extractor = model.extractor
        self._step, self._pause = (_STEP_FRAMES, PAUSE_FRAMES) if live else _RECORDING_FRAMES
        self._finder = PieceFinder(model.extractor)
        self._changes = ChangeDetector(model, self._sound)
        self._samples: Samples = np.zeros(0, np.float32)
        self._first = 0  # the frame with which the samples begin; no turn starts before it
        self._turn: OpenTurn | None = None  # holds the sound that is certain to be its own
        self._pieces: list[Piece] = []  # since the last cut
        self._boundary = 1  # the first piece that may yet prove to start another turn

    @property
    def open_since(self) -> float | None:
        """When the turn in progress began, in seconds."""
        return self._pieces[0].start / FRAMES_PER_SECOND if self._pieces else None

    def feed(self, chunk: Samples) -> list[SpokenTurn]:
        """The turns that this chunk shows to have ended."""
        self._samples = np.concatenate([self._samples, chunk], dtype="f4")
        finder, turns = self._finder, []
        while self._first + len(self._samples) // HOP >= finder.frames + self._step:
            turns += self._take(finder.feed(self._sound(finder.frames, finder.frames + self._step)))
            if self._pieces and finder.frames - finder.last_speech >= PAUSE_FRAMES:
                turns += self._cut_all()
            if not self._pieces:
                self._drop_before(finder.pending - _MARGIN_FRAMES)
        return turns

    def finish(self) -> list[SpokenTurn]:
        """The turns that the end of the sound cuts short."""
        rest = self._samples[(self._finder.frames - self._first) * HOP :]
        return self._take(self._finder.feed(rest, last=True)) + self._cut_all()

    def _take(self, pieces: list[Piece]) -> list[SpokenTurn]:
        turns = []
        for piece in pieces:
            if self._pieces and piece.start - self._pieces[-1].end >= self._pause:
                turns += self._cut_all(following=piece)
            if not self._pieces:
                self._drop_before(piece.start - _MARGIN_FRAMES)
            self._pieces.append(piece)
            turns += self._cut_at_changes(_REPLY_FRAMES)
            if piece.end - self._pieces[0].start >= LONGEST_TURN_SECONDS * FRAMES_PER_SECOND:
                turns.append(self._cut_at_widest_gap())
            self._hear_until(self._pieces[self._boundary - 1].end)
        return turns

    def _cut_at_changes(self, reply_frames: int) -> list[SpokenTurn]:
        turns = []
        while (reply := self._pieces[self._boundary :]) and speech_frames(reply) >= reply_frames:
            evidence = [self._changes.evidence(self._pieces, self._boundary)]
            if evidence[0] <= 0:
                self._boundary += 1
                continue
            # A change shows already at the boundaries before it, so look for a better one.
            later = range(self._boundary + 1, len(self._pieces))
            evidence += [self._changes.evidence(self._pieces, boundary) for boundary in later]
            if best := int(np.argmax(evidence)):
                self._boundary += best
            else:
                turns.append(self._cut(self._boundary, reply[0]))
        return turns

    def _cut_at_widest_gap(self) -> SpokenTurn:
        pieces = self._pieces
        undecided = range(min(self._boundary, len(pieces) - 1), len(pieces))
        boundary = max(undecided, key=lambda index: pieces[index].start - pieces[index - 1].end)
        return self._cut(boundary, pieces[boundary])

    def _cut_all(self, following: Piece | None = None) -> list[SpokenTurn]:
        if not self._pieces:
            return []
        turns = self._cut_at_changes(0)
        return [*turns, self._cut(len(self._pieces), following)]

    def _cut(self, count: int, following: Piece | None) -> SpokenTurn:
        """End the turn after this many pieces."""
        last = self._pieces[count - 1].end
        end = min(last + _MARGIN_FRAMES, (last + following.start) // 2 if following else self._finder.frames)
        turn = self._hear_until(end).close()
        if turn.voiceprint:
            self._changes.learn(turn.voiceprint)
        self._turn, self._pieces, self._boundary = None, self._pieces[count:], 1
        self._drop_before(max(end, following.start - _MARGIN_FRAMES) if following else end)
        return turn

    def _hear_until(self, frame: int) -> OpenTurn:
        self._turn = self._turn or OpenTurn(self._extractor, self._first * HOP)
        self._turn.extend(self._sound(self._turn.end // HOP, frame).copy())
        return self._turn

    def _sound(self, start: int, end: int) -> Samples:
        return self._samples[(start - self._first) * HOP : (end - self._first) * HOP]

    def _drop_before(self, frame: int) -> None:
        if frame > self._first:
            self._samples, self._first = self._samples[(frame - self._first) * HOP :], frame
