"""Applies input to the streams."""

import dataclasses
import logging
import sqlite3
import time
from collections.abc import Sequence

from streamclust.agent.messages import Control, Reply
from streamclust.agent.settings import AgentSettings
from streamclust.agent.state.crashes import MAX_CRASHES
from streamclust.agent.state.folder import State
from streamclust.agent.work.ledger import Ledger, Pending
from streamclust.agent.work.parcel import Input, Outcome, Parcel, Request, refusal
from streamclust.agent.work.schedule import Schedule
from streamclust.agent.work.streams import LiveStreams
from streamclust.agent.work.upkeep import Upkeep
from streamclust.errors import StateError, StreamclustError
from streamclust.sources.arrival import Arrival
from streamclust.sources.recording import SessionRecorder
from streamclust.stream.engine import Stream

log = logging.getLogger(__name__)


class Worker:
    """Use it, its upkeep and its database from one thread only."""

    def __init__(
        self, settings: AgentSettings, state: State, recorder: SessionRecorder | None, outbox: bool
    ) -> None:
        self.database, self.model, self.recorder = state.database, state.model, recorder
        self._guard, self._shard = state.guard, settings.shard
        self._ledger = Ledger(state.database, settings.shard, outbox)
        self.streams = LiveStreams(settings, state.model, self._ledger.records)
        self.upkeep = Upkeep(self.streams, Schedule(settings), self._ledger, state.database.streams())

    def handle(self, parcel: Parcel) -> None:
        """Whatever the parcel holds, it gets an answer. Only a fault of the state is raised."""
        key, pending = parcel.key(), self._ledger.pending
        receipt = parcel.receipt and f"{parcel.receipt}:{key[:24]}"
        if not (receipt and parcel.redelivered and self._ledger.has_receipt(receipt)):
            earlier = len(pending.outcomes)
            received = time.time() - (time.monotonic() - parcel.received)
            with self._guard.watching(key):
                for item in self._read(parcel, key):
                    if self._shard.owns(item.stream):
                        self._take(item, received)
            parcel.outcomes = pending.outcomes[earlier:]
        pending.parcels.append(parcel)
        if receipt:
            pending.receipts.add(receipt)
        if parcel.call:
            pending.calls.add(parcel.call)

    def commit(self) -> Pending:
        done = self._ledger.commit()
        self._guard.committed()
        return done

    def _read(self, parcel: Parcel, key: str) -> Sequence[Input]:
        if self._guard.is_fatal(key):
            return parcel.refuse(f"the daemon died {MAX_CRASHES} times while it worked on this")
        try:
            return parcel.read()
        except Exception as error:
            return parcel.refuse(_explain(error))

    def _take(self, item: Input, received: float) -> None:
        try:
            match item:
                case Arrival():
                    self._label(item, received)
                case Request():
                    self._manage(item)
                case _:
                    self._ledger.emit(Outcome(item))
        except (StateError, sqlite3.Error):
            raise  # no fault of the input, which must stay unacknowledged
        except Exception as error:
            if not isinstance(error, StreamclustError):
                self.upkeep.abandon(item.stream)
            private = isinstance(item, Request) and item.private
            self._ledger.emit(Outcome(refusal(item, _explain(error))), private)

    def _label(self, arrival: Arrival, received: float) -> None:
        live, segment = self.streams.get(arrival.stream), arrival.segment
        if segment.time is None:
            segment = dataclasses.replace(segment, time=round(received, 3))
        label = live.stream.add(segment, received)
        self._ledger.emit(Outcome(label, arrival))
        live.heard = time.monotonic()
        self.upkeep.note_change(live)
        if self.recorder:
            try:
                self.recorder.write(arrival, label)
            except (OSError, StreamclustError) as error:  # the label matters more than its recording
                log.error(
                    "segment not recorded", extra={"stream": label.stream, "id": label.id, "cause": error}
                )

    def _manage(self, request: Request) -> None:
        live, control = self.streams.get(request.stream), request.control
        stream, forgotten, error = live.stream, [], None
        if control.action != "list":
            forgotten = _act(stream, control)
            if control.action == "forget":
                self._ledger.purge(stream.name)
                error = self._remove_recordings(stream.name, forgotten)
            self.upkeep.note_revision(live)
        reply = Reply(
            stream=stream.name,
            request_id=control.request_id,
            ok=not error,
            error=error,
            speakers=stream.speakers(),
        )
        self._ledger.emit(Outcome(reply, forgotten=tuple(forgotten)), request.private)

    def _remove_recordings(self, stream: str, ids: list[str]) -> str | None:
        try:
            if self.recorder:
                self.recorder.forget(stream, ids)
        except OSError as error:
            return f"the voice is forgotten, but its recorded audio could not be removed ({error})"
        return None


def _act(stream: Stream, control: Control) -> list[str]:
    """Return the ids of the segments that the action removed."""
    match control:
        case Control(action="name", speaker=str(speaker)):
            stream.name_speaker(speaker, control.name)
        case Control(action="enrol", name=str(name)):
            stream.enrol(name, control.audio_base64)
        case Control(action="merge", speaker=str(speaker), into=str(into)):
            stream.merge(speaker, into)
        case Control(action="forget", speaker=str(speaker)):
            return stream.forget(speaker)
    return []


def _explain(error: Exception) -> str:
    if isinstance(error, StreamclustError):
        return str(error)
    log.error("input caused an internal error", exc_info=error)
    return f"an internal error ({type(error).__name__}): the daemon's log has the details"
