"""The asyncio agent: from a queue of segments to committed events, with or without a broker.

inbox, events = asyncio.Queue(100), asyncio.Queue()
async with Agent(inbox, events).running():
    await inbox.put(Arrival("fire", Segment(wav)))
    label = await events.get()
"""

import asyncio
import logging
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from typing import Any, Self, TypeVar

from streamclust.agent.counters import Counters
from streamclust.agent.messages import Control, Reply
from streamclust.agent.settings import AgentSettings
from streamclust.agent.state.folder import open_state
from streamclust.agent.state.schema import damaged
from streamclust.agent.tasks import background, wait_at_most
from streamclust.agent.work.direct import DirectParcel
from streamclust.agent.work.ledger import Pending
from streamclust.agent.work.parcel import Outcome, Parcel, Request
from streamclust.agent.work.worker import Worker
from streamclust.errors import StateError
from streamclust.sources.recording import SessionRecorder
from streamclust.stream.events import Event, LabelEvent

log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.02  # for which a backlog is worked on before what is done is committed
_TICK_SECONDS = 1.0
_POLL_SECONDS = 0.1  # between looks for a stream that is due
_REST_FACTOR = 9  # while labels have a backlog, other work rests this many times as long as it ran
_LONGEST_REST_SECONDS = 10.0
_Result = TypeVar("_Result")


class Agent:
    """One thread labels and commits and another re-clusters, so neither the loop nor a label waits."""

    def __init__(
        self,
        inbox: asyncio.Queue[Any],
        events: asyncio.Queue[Event] | None = None,
        settings: AgentSettings | None = None,
    ) -> None:
        """`inbox` takes what a source yields, and its `join` returns once their labels are committed."""
        self.inbox, self._events, self.settings = inbox, events, settings or AgentSettings()
        self.counters = Counters()
        self.observers: list[Callable[[Outcome], None]] = []  # called on the loop, after each commit
        self._committing, self._reclustering = asyncio.Lock(), asyncio.Lock()

    @asynccontextmanager
    async def running(self, *, outbox: bool = False, finish: bool = True) -> AsyncIterator[Self]:
        """With `finish`, the block ends by draining. With `outbox`, events are also stored for a broker."""
        self._thread = ThreadPoolExecutor(1, "streamclust-labels")
        self._cluster_thread = ThreadPoolExecutor(1, "streamclust-clusters")
        resources = ExitStack()
        try:
            self._worker = await asyncio.wrap_future(self._thread.submit(self._open, resources, outbox))
            chores = (
                self._repeat(self._recluster_one, _POLL_SECONDS),
                self._repeat(self._visit_one, _TICK_SECONDS),
            )
            async with background(self._label(), *chores):
                yield self
                if finish:
                    await self.drain()
            with suppress(sqlite3.OperationalError):  # input that it leaves uncommitted was not acknowledged
                await self.in_worker(Worker.commit)
        except sqlite3.OperationalError as error:
            raise StateError(f"{self.settings.state}: {error}: check the disk and its free space") from error
        finally:
            closed = self._thread.submit(resources.close)
            self._thread.shutdown(wait=False)
            self._cluster_thread.shutdown(wait=False)
            await asyncio.shield(asyncio.wrap_future(closed))

    async def drain(self) -> None:
        """Return once all that is in the inbox has its label, and a clustering covers it."""
        await self.inbox.join()
        while await self._visit_one():
            pass
        while await self._recluster_one(hurry=True):
            pass
        await self._commit()

    async def request(self, stream: str, control: Control) -> Reply:
        """Carry out a control request in its turn, and return the reply once it is committed."""
        parcel = DirectParcel(Request(stream, control, private=True))
        await self.inbox.put(parcel)
        await parcel.settled.wait()
        replies = (each.event for each in parcel.outcomes if isinstance(each.event, Reply))
        elsewhere = "another instance owns this stream"
        return next(replies, Reply(stream=stream, request_id=control.request_id, ok=False, error=elsewhere))

    async def in_worker(self, action: Callable[[Worker], _Result]) -> _Result:
        """Run `action` on the thread that owns the streams and the database. Labels wait for it."""
        try:
            return await asyncio.wrap_future(self.submit(action))
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            raise damaged(self.settings.state, error) from error

    def submit(self, action: Callable[[Worker], _Result]) -> Future[_Result]:
        """The same, for a caller on another thread."""
        return self._thread.submit(action, self._worker)

    def _open(self, resources: ExitStack, outbox: bool) -> Worker:
        settings, recorder = self.settings, None
        state = resources.enter_context(open_state(settings.state, settings.model))
        if settings.record:
            recorder = SessionRecorder(settings.record, settings.record_bytes)
            resources.enter_context(closing(recorder))
        return Worker(settings, state, recorder, outbox)

    async def _label(self) -> None:
        while True:
            await self._handle(await self.inbox.get())
            deadline = time.monotonic() + _BATCH_SECONDS
            while not self.inbox.empty() and time.monotonic() < deadline:
                await self._handle(self.inbox.get_nowait())
            await self._commit()

    async def _handle(self, entry: Any) -> None:
        parcel = entry if isinstance(entry, Parcel) else DirectParcel(entry)
        await self.in_worker(lambda worker: worker.handle(parcel))

    async def _repeat(self, chore: Callable[[], Awaitable[bool]], idle_seconds: float) -> None:
        """`chore` says whether it had work. The threads share one interpreter, and labels come first."""
        while True:
            started = time.monotonic()
            if not await chore():
                await asyncio.sleep(idle_seconds)
            elif not self.inbox.empty():
                rest = min(_REST_FACTOR * (time.monotonic() - started), _LONGEST_REST_SECONDS)
                await wait_at_most(rest, self.inbox.join())

    async def _recluster_one(self, hurry: bool = False) -> bool:
        """False if none is due."""
        async with self._reclustering:
            plan = await self.in_worker(lambda worker: worker.upkeep.plan(hurry))
            if plan is None:
                return False
            (live, job), result, started = plan, None, time.monotonic()
            try:
                result = await asyncio.wrap_future(self._cluster_thread.submit(job.run))
                self.counters.reclustering.add(time.monotonic() - started)
            except Exception:
                log.exception("re-clustering failed", extra={"stream": live.stream.name})
            await self.in_worker(lambda worker: worker.upkeep.apply(live, result))
            await self._commit()
            await self.in_worker(lambda worker: worker.upkeep.schedule.note_job(time.monotonic() - started))
            return True

    async def _visit_one(self) -> bool:
        visited = await self.in_worker(lambda worker: worker.upkeep.visit_next())
        await self._commit()
        return visited

    async def _commit(self) -> None:
        """Everything waits here while the disk is full, so nothing is acknowledged."""
        async with self._committing:
            while True:
                try:
                    done = await self.in_worker(Worker.commit)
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
            await self._announce(done)

    async def _announce(self, done: Pending) -> None:
        for outcome in done.outcomes:
            for observer in self.observers:
                try:
                    observer(outcome)
                except Exception:
                    log.exception("an observer failed")
            if self._events is not None and not isinstance(outcome.event, Reply):
                await self._events.put(outcome.event)
        for parcel in done.parcels:
            for outcome in parcel.outcomes:
                if isinstance(outcome.event, LabelEvent):
                    self.counters.segments[outcome.event.status] += 1
                    self.counters.latency.add(self.counters.last_commit - parcel.received)
            parcel.settle()
            self.inbox.task_done()
