"""Applies input to the streams."""

import dataclasses
import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from streamclust.agent.messages import Control, Reply
from streamclust.agent.settings import AgentSettings
from streamclust.agent.state.crashes import MAX_CRASHES
from streamclust.agent.state.folder import State
from streamclust.agent.work.delivery import Delivery, Input, Outcome, Request, refusal
from streamclust.agent.work.maintenance import Maintenance
from streamclust.agent.work.schedule import Schedule
from streamclust.agent.work.streams import LiveStreams
from streamclust.agent.work.unit_of_work import Pending, UnitOfWork
from streamclust.errors import StateError, StreamclustError
from streamclust.sources.arrival import Arrival
from streamclust.sources.recording import SessionRecorder
from streamclust.stream.engine import Stream
from streamclust.stream.events import ClusteringEvent
from streamclust.stream.records import CLUSTERING

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")


class Worker:
    """Use it, its maintenance and its database from one thread only."""

    def __init__(
        self, settings: AgentSettings, state: State, recorder: SessionRecorder | None, outbox: bool
    ) -> None:
        self.database, self.model, self.recorder = state.database, state.model, recorder
        self._guard, self._shard = state.guard, settings.shard
        self._work = UnitOfWork(state.database, settings.shard, outbox)
        self.streams = LiveStreams(settings, state.model, self._work.records)
        self.maintenance = Maintenance(self.streams, Schedule(settings), self._work, state.database.streams())

    def handle(self, delivery: Delivery) -> None:
        """Whatever the delivery holds, it gets an answer. Only a fault of the state is raised."""
        key, pending = delivery.key(), self._work.pending
        receipt = delivery.receipt and f"{delivery.receipt}:{key[:24]}"
        if not (receipt and delivery.redelivered and self._work.has_receipt(receipt)):
            earlier = len(pending.outcomes)
            received = time.time() - (time.monotonic() - delivery.received)
            with self._guard.watching(key):
                for item in self._read(delivery, key):
                    if self._shard.owns(item.stream):
                        self._take(item, received)
            delivery.outcomes = pending.outcomes[earlier:]
        pending.deliveries.append(delivery)
        if receipt:
            pending.receipts.add(receipt)
        pending.calls.update(delivery.calls)

    def commit(self) -> Pending:
        done = self._work.commit()
        self._guard.committed()
        return done

    def read_stream(self, name: str, read: Callable[[Stream], _Result]) -> _Result:
        return read(self.streams.peek(name))

    def stored_clustering(self, name: str) -> ClusteringEvent | None:
        try:
            return ClusteringEvent.model_validate_json(self.database.record(name, CLUSTERING) or b"")
        except ValueError:  # there is none yet, or the agent is about to say what is wrong with it
            return None

    def _read(self, delivery: Delivery, key: str) -> Sequence[Input]:
        if self._guard.is_fatal(key):
            return delivery.refuse(f"the daemon died {MAX_CRASHES} times while it worked on this")
        try:
            return delivery.read()
        except Exception as error:
            return delivery.refuse(_explain(error))

    def _take(self, item: Input, received: float) -> None:
        try:
            match item:
                case Arrival():
                    self._label(item, received)
                case Request():
                    self._manage(item)
                case _:
                    self._work.emit(Outcome(item))
        except (StateError, sqlite3.Error):
            raise  # no fault of the input, which must stay unacknowledged
        except Exception as error:
            if not isinstance(error, StreamclustError):
                self.maintenance.abandon(item.stream)
            private = isinstance(item, Request) and item.private
            self._work.emit(Outcome(refusal(item, _explain(error))), private)

    def _label(self, arrival: Arrival, received: float) -> None:
        live, segment = self.streams.get(arrival.stream), arrival.segment
        if segment.time is None:
            segment = dataclasses.replace(segment, time=round(received, 3))
        label = live.stream.add(segment, received)
        self._work.emit(Outcome(label, arrival))
        live.heard = time.monotonic()
        self.maintenance.note_change(live)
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
                self._work.purge(stream.name)
                error = self._remove_recordings(stream.name, forgotten)
            self.maintenance.note_revision(live)
        reply = Reply(
            stream=stream.name,
            request_id=control.request_id,
            ok=not error,
            error=error,
            speakers=stream.speakers(),
        )
        self._work.emit(Outcome(reply, forgotten=tuple(forgotten)), request.private)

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
