"""All that the page draws of one stream. The live dashboard and the report both hand it this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from streamclust.dashboard.map import places
from streamclust.model.model import Model
from streamclust.stream.engine import Stream
from streamclust.stream.events import ClusteringEvent, KnownSpeaker, LabelEvent, Message, Quality
from streamclust.stream.reports import WindowSegment

_FEWEST_MAPPED = 3  # segments; fewer span no plane
_PLACE_DECIMALS = 2


@dataclass(slots=True)
class DrawnTurn:
    id: str
    time: float | None
    duration: float | None
    speaker: str | None  # after corrections
    first_speaker: str | None = None
    confidence: float | None = None  # in the first speaker
    radio_id: str | None = None
    reason: str | None = None  # why it has no speaker
    playable: bool = False
    place: tuple[float, float] | None = None  # on the map

    @classmethod
    def of(cls, label: LabelEvent, speaker: str | None) -> Self:
        first = label.speaker, label.confidence
        return cls(label.id, label.time, label.duration, speaker, *first, label.radio_id, label.reason)


@dataclass(frozen=True, slots=True)
class Point:
    """One clustering, as a point in the chart of K."""

    segments: int
    quality: Quality
    time: float | None = None
    true_k: float | None = None


class StreamView(Message):
    stream: str
    min_k: float
    turns: list[DrawnTurn]  # oldest first
    speakers: list[KnownSpeaker]
    clustering: ClusteringEvent | None  # without its labels, which the turns have
    estimates: list[Point]


@dataclass(frozen=True)
class Snapshot:
    """Quick to take on the thread that owns a stream, and safe to work on in another."""

    stream: str
    model: Model
    min_k: float
    window: list[WindowSegment]
    speakers: list[KnownSpeaker]
    clustering: ClusteringEvent | None

    @classmethod
    def of(cls, stream: Stream) -> Self:
        state = stream.window(), stream.speakers(), stream.clustering
        return cls(stream.name, stream.model, stream.settings.min_k, *state)

    def view(self, turns: Sequence[DrawnTurn], estimates: Sequence[Point]) -> StreamView:
        """Also gives each turn of the window its place on the map."""
        placed = self._places()
        for turn in reversed(turns):  # an id may have been used before
            if turn.speaker:
                turn.place = placed.pop(turn.id, None)
        return StreamView(
            stream=self.stream,
            min_k=self.min_k,
            turns=list(turns),
            speakers=self.speakers,
            clustering=self.clustering and self.clustering.model_copy(update={"labels": {}, "changed": {}}),
            estimates=list(estimates),
        )

    def _places(self) -> dict[str, tuple[float, float]]:
        if len(self.window) < _FEWEST_MAPPED:
            return {}
        voiceprints = [segment.voiceprint for segment in self.window]
        found = places(self.model.backend.plda, voiceprints, [segment.speaker for segment in self.window])
        rounded = found.astype(float).round(_PLACE_DECIMALS).tolist()
        return {segment.id: (x, y) for segment, (x, y) in zip(self.window, rounded, strict=True)}
