"""Sound in, a transcript out: what `mic` does with each chunk."""

import time
from collections.abc import Callable, Iterable
from datetime import datetime

from streamclust.arrays import Samples
from streamclust.cli.live.labellers import DaemonLabeller, LocalLabeller
from streamclust.cli.live.meter import Meter
from streamclust.sources.arrival import Arrival
from streamclust.sources.live.cutter import TurnCutter
from streamclust.sources.live.keyed import KeyedCutter
from streamclust.sources.live.turn import SpokenTurn
from streamclust.sources.recording import SessionRecorder
from streamclust.stream.events import Event, LabelEvent
from streamclust.stream.segment import Segment
from streamclust.stream.transcript import Transcript


class Conversation:
    def __init__(
        self,
        stream: str,
        cutter: TurnCutter | KeyedCutter,
        labeller: LocalLabeller | DaemonLabeller,
        recorder: SessionRecorder | None,
        on_event: Callable[[Event], None] | None,
    ) -> None:
        self.cutter, self.meter, self.transcript = cutter, Meter(), Transcript()
        self._stream, self._labeller, self._recorder, self._on_event = stream, labeller, recorder, on_event
        self._began = time.time()
        self._count = 0

    def hear(self, chunk: Samples, key_pressed: bool) -> None:
        self.meter.feed(chunk)
        self._send(self.cutter.feed(chunk))
        if key_pressed and isinstance(self.cutter, KeyedCutter):
            self._send(self.cutter.toggle())
        self._take(self._labeller.poll())

    def finish(self) -> None:
        """Label the turn in progress too."""
        self._send(self.cutter.finish())
        self._take(self._labeller.finish())

    def _send(self, turns: list[SpokenTurn]) -> None:
        for turn in turns:
            self._count += 1
            # The date keeps ids apart where one recording or one daemon's stream takes several runs.
            id = f"{datetime.fromtimestamp(self._began):%Y%m%d-%H%M%S}-{self._count:04d}"
            meta = {"start": turn.start, "end": round(turn.end, 3)}
            moment = round(self._began + turn.start, 3)
            segment = Segment(turn.samples, id, moment, meta=dict(meta), voiceprint=turn.voiceprint)
            if self._recorder:  # first, so that a broker which fails loses nothing
                entry = LabelEvent(stream=self._stream, id=id, time=moment, status="labelled")
                self._recorder.write(Arrival(self._stream, segment), entry)
            self._labeller.send(segment)

    def _take(self, events: Iterable[Event]) -> None:
        for event in events:
            self.transcript.take(event)
            if self._on_event:
                self._on_event(event)
