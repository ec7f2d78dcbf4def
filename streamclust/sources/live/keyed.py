"""Turns that begin and end when a key says so."""

from streamclust.arrays import Samples
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.embedding.extractor import Extractor
from streamclust.sources.live.turn import LONGEST_TURN_SECONDS, OpenTurn, SpokenTurn


class KeyedCutter:
    """Sound that comes while the key is off is neither analysed nor kept."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._position = 0  # samples
        self._turn: OpenTurn | None = None

    @property
    def open_since(self) -> float | None:
        """When the turn in progress began, in seconds."""
        return self._turn.start / SAMPLE_RATE if self._turn else None

    def toggle(self) -> list[SpokenTurn]:
        if self._turn:
            return self.finish()
        self._turn = OpenTurn(self._extractor, self._position)
        return []

    def feed(self, chunk: Samples) -> list[SpokenTurn]:
        self._position += len(chunk)
        if not self._turn:
            return []
        self._turn.extend(chunk)
        if self._turn.end - self._turn.start < LONGEST_TURN_SECONDS * SAMPLE_RATE:
            return []
        return self.finish() + self.toggle()

    def finish(self) -> list[SpokenTurn]:
        turn, self._turn = self._turn, None
        return [turn.close()] if turn and turn.end > turn.start else []
