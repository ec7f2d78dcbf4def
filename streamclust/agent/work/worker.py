"""Applies input to the streams."""

import dataclasses
import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from streamclust.agent.counters import Counters
from streamclust.agent.messages import Control, DaemonControl, PeopleControl, Reply
from streamclust.agent.settings import AgentSettings
from streamclust.agent.state.folder import State
from streamclust.agent.topics import EVERY_INSTANCE, PEOPLE
from streamclust.agent.work.delivery import Delivery, Input, Outcome, Request, refusal
from streamclust.agent.work.maintenance import Maintenance
from streamclust.agent.work.people_requests import PeopleRequests
from streamclust.agent.work.queries import Queries
from streamclust.agent.work.reading import ReadItem, Unread
from streamclust.agent.work.recordings import Recordings
from streamclust.agent.work.schedule import Schedule
from streamclust.agent.work.speaker_requests import SpeakerRequests
from streamclust.agent.work.streams import LiveStreams
from streamclust.agent.work.unit_of_work import Pending, UnitOfWork
from streamclust.errors import InputError, StateError, StreamclustError
from streamclust.sources.arrival import Arrival
from streamclust.sources.recording import SessionRecorder
from streamclust.stream.engine import Stream
from streamclust.stream.frontend import EmbeddedSegment
from streamclust.stream.people import People

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")


class Worker:
    """Use it, its maintenance and its database from one thread only."""

    def __init__(
        self,
        settings: AgentSettings,
        state: State,
        recorder: SessionRecorder | None,
        outbox: bool,
        counters: Counters,
    ) -> None:
        self.database = database = state.database
        self.recorder = recorder
        self.extractor = state.model.extractor
        self._work = work = UnitOfWork(database, settings.shard, outbox)
        people = People.restore(state.model, database.records(PEOPLE))
        self.streams = streams = LiveStreams(settings, people, work.store)
        self.maintenance = maintenance = Maintenance(
            streams, Schedule(settings), work, database.streams(), database.clock
        )
        self.recordings = Recordings(recorder, database, work)
        self.queries = Queries(settings, database, work, counters)
        self._speakers = SpeakerRequests(streams, maintenance, self.recordings, database.history, work)
        self._people = PeopleRequests(streams, maintenance, database.history, work, settings.shard)
        database.start_history(lambda name: streams.peek(name).journal_of_all())
        self.recordings.adopt(streams)

    def handle(self, delivery: Delivery, items: Sequence[ReadItem]) -> None:
        """Whatever the delivery holds, it gets an answer. Only a fault of the state is raised."""
        receipt, pending = delivery.receipt(), self._work.pending
        if not (receipt and delivery.redelivered and self._work.has_receipt(receipt)):
            earlier = len(pending.outcomes)
            received = time.time() - (time.monotonic() - delivery.received)
            for item, embedded in items:
                self._take(item, embedded, received)
            delivery.outcomes = pending.outcomes[earlier:]
        pending.deliveries.append(delivery)
        if receipt:
            pending.receipts.add(receipt)
        pending.calls.update(delivery.calls)

    def commit(self) -> Pending:
        done = self._work.commit()
        self.recordings.sweep()
        return done

    def read_stream(self, name: str, read: Callable[[Stream], _Result]) -> _Result:
        return read(self.streams.peek(name))

    def _take(self, item: Input, embedded: EmbeddedSegment | None, received: float) -> None:
        private = isinstance(item, Request) and item.private
        try:
            match item:
                case Arrival():
                    self._label(item, embedded, received)
                case Request():
                    self._answer(item)
                case _:
                    self._work.emit(Outcome(item))
        except (StateError, sqlite3.Error):
            raise  # no fault of the input, which must stay unacknowledged
        except Exception as error:
            if not isinstance(error, StreamclustError):
                log.exception("input caused an internal error")
                if item.stream not in EVERY_INSTANCE:
                    self.maintenance.abandon(item.stream)
            self._work.emit(Outcome(refusal(item, Unread.of(error).reason)), private)

    def _label(self, arrival: Arrival, embedded: EmbeddedSegment | None, received: float) -> None:
        live, segment = self.streams.get(arrival.stream), arrival.segment
        if segment.time is None:
            segment = dataclasses.replace(segment, time=round(received, 3))
        label = live.stream.add(
            embedded._replace(segment=segment) if embedded else segment, self.database.clock.latest()
        )
        self._work.emit(Outcome(label, arrival))
        live.heard = time.monotonic()
        self.maintenance.note_change(live)
        self.recordings.write(live.stream, arrival, label)

    def _answer(self, request: Request) -> None:
        reply: Reply | None
        match control := request.control:
            case Control():
                self._work.emit(self._speakers.answer(request.stream, control), request.private)
                return
            case PeopleControl():
                reply = self._people.answer(control, request.private)
            case DaemonControl():
                reply = self.queries.answer(control)
            case _:
                raise InputError(f"a request takes a Control, not {type(control).__name__}")
        if reply:
            self._work.emit(Outcome(reply), request.private)
