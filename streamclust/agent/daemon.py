"""The daemon: an agent that is fed by a broker and a watched folder, and publishes to the broker."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from typing import TypeAlias

from streamclust.agent.agent import Agent
from streamclust.agent.logs import log_outcome
from streamclust.agent.mqtt.session import BrokerSession
from streamclust.agent.settings import DaemonSettings
from streamclust.agent.tasks import background, wait_at_most
from streamclust.agent.watching import Watching
from streamclust.agent.work.fair_queue import FairQueue
from streamclust.sources.talkgroups import Talkgroups

log = logging.getLogger(__name__)

_FINISH_SECONDS = 30.0  # for the input that nobody else keeps, after a request to stop
# One core is left for labelling, which keeps up with no more than three.
_READERS = min(max((os.cpu_count() or 1) - 1, 1), 3)
# What runs beside the agent, as the dashboard does.
Companion: TypeAlias = Callable[[Agent], AbstractAsyncContextManager[object]]


async def run_daemon(settings: DaemonSettings, stop: asyncio.Event, beside: Companion | None = None) -> None:
    async with running_daemon(settings) as agent, (beside or nullcontext)(agent):
        await stop.wait()


@asynccontextmanager
async def running_daemon(settings: DaemonSettings) -> AsyncIterator[Agent]:
    """Serve for the length of the block. Use the agent's observers, counters and `request`, not its inbox."""
    talkgroups = Talkgroups.parse(settings.group, settings.ignore, settings.system)
    agent = Agent(FairQueue(), settings=settings.agent)  # the intake and the watcher bound what they put in
    agent.observers.append(log_outcome)
    session = BrokerSession(settings, talkgroups, agent) if settings.broker.enabled else None
    async with AsyncExitStack() as stack:
        if session:
            stack.callback(session.intake.backlog.close)
        await stack.enter_async_context(agent.running(outbox=bool(session), finish=False, readers=_READERS))
        log.info("started", extra={"state": settings.agent.state, "shard": settings.agent.shard})
        watchers = []
        if settings.watch:
            watchers.append(Watching(settings.watch, agent))
            await watchers[0].open(talkgroups, settings.backfill, settings.time_zone)
        if session:
            await stack.enter_async_context(background(session.run()))
        else:
            log.info("online", extra={"broker": "off"})
        async with background(*(watcher.run() for watcher in watchers)):
            yield agent
        if session:
            session.intake.closing = True
        await _finish(agent)
        if session:
            await session.leave()
    log.info("stopped")


async def _finish(agent: Agent) -> None:
    """Work off what would be lost otherwise. The rest comes again at the next start."""
    inbox = agent.inbox
    for entry in [inbox.get_nowait() for _ in range(inbox.qsize())]:
        if not entry.replaceable:
            inbox.put_nowait(entry)
        inbox.task_done()
    if not agent.counters.problem:
        await wait_at_most(_FINISH_SECONDS, inbox.join())
    if not inbox.empty():
        agent.counters.dropped += inbox.qsize()
        log.error("QoS 0 messages were dropped: no time was left", extra={"total": agent.counters.dropped})
