"""Feeds the agent with the calls that a recorder writes into a folder: each once, also across restarts."""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from streamclust.agent.agent import Agent
from streamclust.agent.work.delivery import Delivery, Input, digest
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.watch import FolderWatcher, FoundCall
from streamclust.stream.events import Source, rejected
from streamclust.stream.names import DEFAULT_ID_DIGITS
from streamclust.stream.settings import DEFAULT_STREAM

_POLL_SECONDS = 1.0
_PRUNE_SECONDS = 3600.0
_CALLS_AT_ONCE = 50
_KEYS_AT_ONCE = 1000


class CallDelivery(Delivery):
    replaceable = True

    def __init__(self, folder: str, found: FoundCall, room: asyncio.Semaphore) -> None:
        super().__init__(folder)
        self.call = folder, found.key
        self._found, self._room = found, room

    def read(self) -> Sequence[Input]:
        return self._found.read()

    def refuse(self, reason: str) -> Sequence[Input]:
        return [
            rejected(
                DEFAULT_STREAM,
                self.key()[:DEFAULT_ID_DIGITS],
                reason,
                Source(path=f"{self.lane}/{self._found.key}"),
            )
        ]

    def key(self) -> str:
        return digest(self.lane, self._found.key)

    def settle(self) -> None:
        self._room.release()


class Watching:
    def __init__(self, folder: Path, agent: Agent) -> None:
        self._folder, self._agent = folder, agent
        self._name = quote(bytes(folder.resolve()))

    async def open(self, talkgroups: Talkgroups, backfill: bool) -> None:
        """Raise InputError if the folder cannot be watched."""
        since = await self._agent.watched_since(self._name, backfill)
        self._watcher = FolderWatcher(self._folder, talkgroups, since, seen=self)

    async def run(self) -> None:
        room, pruned = asyncio.Semaphore(_CALLS_AT_ONCE), time.monotonic()
        while True:
            for found in await asyncio.to_thread(self._watcher.poll, time.time()):
                await room.acquire()
                await self._agent.inbox.put(CallDelivery(self._name, found, room))
            if time.monotonic() - pruned > _PRUNE_SECONDS:
                await self.prune()
                pruned = time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)

    def __contains__(self, key: object) -> bool:
        """Called by the watcher's thread. A year of keys is too many to hold in memory."""
        return self._agent.has_call(self._name, str(key))

    async def prune(self) -> None:
        """Forget the calls whose files the recorder has removed."""
        after = ""
        while keys := await self._prune_page(after):
            after = keys[-1]

    async def _prune_page(self, after: str) -> list[str]:
        keys = await self._agent.calls(self._name, after, _KEYS_AT_ONCE)
        gone = await asyncio.to_thread(self._watcher.gone, keys)
        with suppress(sqlite3.OperationalError):  # a full disk, which the agent reports
            await self._agent.drop_calls(self._name, gone)
        return keys
