"""The asyncio agent: from a queue of segments to committed events, with or without a broker.

inbox, events = asyncio.Queue(100), asyncio.Queue()
async with Agent(inbox, events).running():
    await inbox.put(Arrival("fire", Segment(wav)))
    label = await events.get()
"""

import asyncio
import logging
import math
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from typing import Any, Self, TypeVar, TypeVarTuple

from streamclust.agent.counters import Counters
from streamclust.agent.messages import AnyControl, Reply
from streamclust.agent.settings import AgentSettings
from streamclust.agent.state.database import Database, OutboxMessage
from streamclust.agent.state.folder import open_state
from streamclust.agent.state.schema import damaged
from streamclust.agent.tasks import background, wait_at_most
from streamclust.agent.work.clusterer import Clusterer
from streamclust.agent.work.delivery import Delivery, DirectDelivery, Outcome, Request
from streamclust.agent.work.fair_queue import FairQueue
from streamclust.agent.work.readers import Readers
from streamclust.agent.work.reading import ReadItem
from streamclust.agent.work.unit_of_work import Pending
from streamclust.agent.work.worker import Worker
from streamclust.errors import StateError
from streamclust.sources.recording import SessionRecorder
from streamclust.stream.engine import Stream
from streamclust.stream.events import ClusteringEvent, Event, LabelEvent

log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.02  # for which a backlog is worked on before what is done is committed
_TICK_SECONDS = 1.0
_POLL_SECONDS = 0.1  # between looks for a stream that is due
_BURST_SECONDS = 0.1  # of labelling without a pause: other work waits for its end, but not for a backlog's
_REST_FACTOR = 9  # while labels have a backlog, other work rests this many times as long as it ran
_LONGEST_REST_SECONDS = 10.0
_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


class Agent:
    """Readers embed, one thread labels and commits, and a clusterer re-clusters. The loop never waits."""

    def __init__(
        self,
        inbox: asyncio.Queue[Any],
        events: asyncio.Queue[Event] | None = None,
        settings: AgentSettings | None = None,
    ) -> None:
        """`inbox` takes what a source yields, and its `join` returns once their labels are committed."""
        self.inbox, self._events, self.settings = inbox, events, settings or AgentSettings()
        self._lanes = inbox if isinstance(inbox, FairQueue) else None
        self.counters = Counters()
        self.observers: list[Callable[[Outcome], None]] = []  # called on the loop, after each commit
        self.posted = asyncio.Event()  # set when a commit may have added to the outbox
        self._ahead: asyncio.Queue[tuple[Delivery, Future[Sequence[ReadItem]]]] = asyncio.Queue()
        self._caught_up, self._idle = asyncio.Event(), asyncio.Event()
        self._busy_since = -math.inf
        self._idle.set()
        self._committing, self._reclustering = asyncio.Lock(), asyncio.Lock()

    @asynccontextmanager
    async def running(
        self, *, outbox: bool = False, finish: bool = True, readers: int = 0
    ) -> AsyncIterator[Self]:
        """With `finish`, the block ends by draining. With `outbox`, events are also stored for a broker.

        Audio is decoded and embedded in up to `readers` child processes, and large windows are re-clustered
        in one more. With 0, threads do both.
        """
        self._readers, self._ahead = Readers(readers, self.settings.shard), asyncio.Queue()
        self._room = asyncio.Semaphore(max(readers, 1) + 1)  # more would only make the streams' turns unfair
        self._thread = ThreadPoolExecutor(1, "streamclust-labels")
        self._clusterer = Clusterer(apart=readers > 0)
        resources = ExitStack()
        try:
            self._worker = await asyncio.wrap_future(self._thread.submit(self._open, resources, outbox))
            chores = (
                self._repeat(self._recluster_one, _POLL_SECONDS),
                self._repeat(self._visit_one, _TICK_SECONDS),
            )
            async with background(self._read(), self._label(), *chores):
                yield self
                if finish:
                    await self.drain()
            with suppress(sqlite3.OperationalError):  # input that it leaves uncommitted was not acknowledged
                await self._in_worker(self._worker.commit)
        except sqlite3.OperationalError as error:
            raise StateError(f"{self.settings.state}: {error}: check the disk and its free space") from error
        finally:
            self._readers.close()
            self._clusterer.close()
            closed = self._thread.submit(resources.close)
            self._thread.shutdown(wait=False)
            await asyncio.shield(asyncio.wrap_future(closed))

    async def drain(self) -> None:
        """Return once all that is in the inbox has its label, and a clustering covers it."""
        await self.inbox.join()
        while not await self._in_worker(self._worker.maintenance.is_done):
            while await self._visit_one():
                pass
            await self._recluster_one(hurry=True)
        await self._commit()

    async def request(self, stream: str, control: AnyControl) -> Reply:
        """Carry out a control request in its turn, and return the reply once it is committed.

        `stream` is "_people" for a PeopleControl, and "_daemon" for a DaemonControl.
        """
        delivery = DirectDelivery(Request(stream, control, private=True))
        await self.inbox.put(delivery)
        await delivery.settled.wait()
        replies = (each.event for each in delivery.outcomes if isinstance(each.event, Reply))
        elsewhere = "another instance owns this stream"
        return next(replies, Reply(stream=stream, request_id=control.request_id, ok=False, error=elsewhere))

    @property
    def waiting(self) -> int:
        """Input that is in the inbox, or that has been read ahead."""
        return self.inbox.qsize() + self._ahead.qsize()

    @property
    def recorder(self) -> SessionRecorder | None:
        return self._worker.recorder

    async def read_stream(self, name: str, read: Callable[[Stream], _Result]) -> _Result:
        """Labels wait while `read` runs. It must change nothing, and return only copies."""
        return await self._in_worker(self._worker.read_stream, name, read)

    async def stored_streams(self) -> list[str]:
        return await self._in_worker(self._worker.database.streams)

    async def stored_clustering(self, name: str) -> ClusteringEvent | None:
        return await self._in_worker(self._worker.queries.clustering, name)

    async def repeat_clusterings(self) -> None:
        await self._in_worker(self._worker.maintenance.repeat_clusterings)

    async def undelivered(self, delivered: int, limit: int) -> dict[int, OutboxMessage]:
        return await self._in_worker(self._worker.database.undelivered, delivered, limit)

    async def fact(self, name: str) -> str | None:
        return await self._in_worker(self._worker.database.fact, name)

    async def set_fact(self, name: str, value: str) -> None:
        with suppress(sqlite3.OperationalError):  # a full disk, which the commit will report
            await self._in_worker(lambda: self._worker.database.set_facts(**{name: value}))

    async def watched_since(self, folder: str, backfill: bool) -> float:
        return await self._in_worker(self._worker.database.watched_since, folder, backfill)

    async def calls(self, folder: str, after: str, limit: int) -> list[str]:
        return await self._in_worker(self._worker.database.calls, folder, after, limit)

    def with_database(self, use: Callable[[Database], _Result]) -> _Result:
        """It blocks, so it is for a thread other than the loop's."""
        return self._thread.submit(use, self._worker.database).result()

    async def _in_worker(self, method: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        """Call on the thread that owns the streams and the database. Labels wait for it."""
        try:
            return await asyncio.wrap_future(self._thread.submit(method, *arguments))
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            raise damaged(self.settings.state, error) from error

    async def _between_labels(
        self, method: Callable[[*_Arguments], _Result], *arguments: *_Arguments
    ) -> _Result:
        """Labels come in bursts, and those at the end of one have waited long enough."""
        await wait_at_most(self._busy_since + _BURST_SECONDS - time.monotonic(), self._idle.wait())
        return await self._in_worker(method, *arguments)

    def _open(self, resources: ExitStack, outbox: bool) -> Worker:
        settings, recorder = self.settings, None
        state = resources.enter_context(open_state(settings.state, settings.model, settings.history_turns))
        if settings.record:
            recorder = SessionRecorder(settings.record, settings.record_bytes)
            resources.enter_context(closing(recorder))
        return Worker(settings, state, recorder, outbox, self.counters)

    async def _read(self) -> None:
        while await self._room.acquire():
            if self._lanes and self._worker.maintenance.schedule.pressing:
                await self._lanes.hold_floods_back()
            entry = await self.inbox.get()
            if self._idle.is_set():
                self._busy_since = time.monotonic()
                self._idle.clear()
            delivery = entry if isinstance(entry, Delivery) else DirectDelivery(entry)
            self._ahead.put_nowait((delivery, self._readers.submit(delivery, self._worker.extractor)))

    async def _label(self) -> None:
        while True:
            await self._handle(*await self._ahead.get())
            deadline = time.monotonic() + _BATCH_SECONDS
            while not self._ahead.empty() and time.monotonic() < deadline:
                await self._handle(*self._ahead.get_nowait(), commit_by=deadline)
            await self._commit()
            if self._lanes.caught_up if self._lanes else not self.waiting:
                self._caught_up.set()
                if self._ahead.empty():
                    self._idle.set()

    async def _handle(
        self, delivery: Delivery, reading: Future[Sequence[ReadItem]], commit_by: float | None = None
    ) -> None:
        items = asyncio.wrap_future(reading)
        if commit_by and not reading.done():  # long audio must not hold up the labels before it
            await asyncio.wait([items], timeout=commit_by - time.monotonic())
            if not items.done():
                await self._commit()
        self.counters.reading_since = time.monotonic()
        await items
        self.counters.reading_since = math.inf
        await self._in_worker(self._worker.handle, delivery, items.result())
        self._room.release()

    async def _repeat(self, chore: Callable[[], Awaitable[bool]], idle_seconds: float) -> None:
        """`chore` says whether it had work. The threads share one interpreter, and labels come first."""
        while True:
            started = time.monotonic()
            if not await chore():
                await asyncio.sleep(idle_seconds)
            elif self._lanes.overloaded if self._lanes else self.waiting:
                self._caught_up.clear()
                rest = min(_REST_FACTOR * (time.monotonic() - started), _LONGEST_REST_SECONDS)
                await wait_at_most(rest, self._caught_up.wait())

    async def _recluster_one(self, hurry: bool = False) -> bool:
        """False if none is due."""
        async with self._reclustering:
            maintenance, result, started = self._worker.maintenance, None, time.monotonic()
            planned = await self._between_labels(maintenance.plan, hurry, self._clusterer.apart_above)
            if not planned:
                return False
            live, job = planned
            try:
                result = await asyncio.wrap_future(self._clusterer.submit(job))
                self.counters.reclustering.add(time.monotonic() - started)
            except Exception:
                log.exception("re-clustering failed", extra={"stream": live.stream.name})
            await self._between_labels(maintenance.apply, live, result)
            await self._commit()
            await self._in_worker(maintenance.schedule.note_job, time.monotonic() - started)
            return True

    async def _visit_one(self) -> bool:
        visited = await self._between_labels(self._worker.maintenance.visit_next)
        await self._commit()
        return visited

    async def _commit(self) -> None:
        """Everything waits here while the disk is full, so nothing is acknowledged."""
        async with self._committing:
            while True:
                try:
                    done = await self._in_worker(self._worker.commit)
                    break
                except sqlite3.OperationalError as error:
                    if not self.counters.problem:
                        self.counters.problem = f"the state cannot be written ({error}): free some disk space"
                        log.error("nothing is acknowledged for now", extra={"cause": self.counters.problem})
                    await asyncio.sleep(_TICK_SECONDS)
            if self.counters.problem:
                self.counters.problem = None
                log.info("the state can be written again")
            self.counters.last_commit = time.monotonic()
            self._note_recordings()
            await self._announce(done)

    def _note_recordings(self) -> None:
        counters, recordings = self.counters, self._worker.recordings
        counters.unremoved, cause = recordings.unremoved, recordings.leftover
        counters.note_trouble("forgetting", cause and f"forgotten audio is still recorded ({cause})")
        counters.note_trouble("recording", recordings.failure)

    async def _announce(self, done: Pending) -> None:
        if done.outcomes or done.outbox:
            self.posted.set()
        for outcome in done.outcomes:
            for observer in self.observers:
                try:
                    observer(outcome)
                except Exception:
                    log.exception("an observer failed")
            if self._events is not None and isinstance(outcome.event, Event):
                await self._events.put(outcome.event)
        for delivery in done.deliveries:
            for outcome in delivery.outcomes:
                if isinstance(outcome.event, LabelEvent):
                    self.counters.note_label(outcome.event)
                    self.counters.latency.add(self.counters.last_commit - delivery.received)
            delivery.settle()
            self.inbox.task_done()
