"""Feeds the agent with the calls that a recorder writes into a folder: each once, also across restarts."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from streamclust.agent.agent import Agent
from streamclust.agent.state.database import Database
from streamclust.agent.state.schema import damaged
from streamclust.agent.work.delivery import Delivery, Input, Task, digest
from streamclust.sources.found_call import FoundCall
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.watch import FolderWatcher
from streamclust.stream.events import Source, rejected
from streamclust.stream.names import DEFAULT_ID_DIGITS

_POLL_SECONDS = 1.0
_PRUNE_SECONDS = 3600.0
_KEYS_AT_ONCE = 1000
_Result = TypeVar("_Result")


class CallDelivery(Delivery):
    """It holds no audio, so all can wait in the inbox, where their streams take turns."""

    replaceable = True

    def __init__(self, folder: str, found: FoundCall) -> None:
        super().__init__(found.stream or "")
        self._folder, self._found = folder, found
        self._path, self._key = next(iter(found.files)), digest(folder, *found.keys)

    def task(self) -> Task:
        return self._found.task

    def confirm(self) -> bool:
        unchanged = self._found.confirm()
        self._note_keys()
        return unchanged

    def refuse(self, reason: str) -> Sequence[Input]:
        self._note_keys()
        stream = self._found.stream
        source = Source(path=str(self._path))
        return [rejected(stream, self._key[:DEFAULT_ID_DIGITS], reason, source)] if stream else []

    def settle(self) -> None:
        self._found.settled = True

    def _note_keys(self) -> None:
        self.calls = [(self._folder, key) for key in self._found.keys]


class _StoredKeys:
    """For the watcher's thread. A year of keys is too many to hold in memory."""

    def __init__(self, folder: str, agent: Agent) -> None:
        self._folder, self._agent = folder, agent

    def has(self, key: str) -> bool:
        return self._use(lambda database: database.has_call(self._folder, key))

    def starting(self, prefix: str) -> list[str]:
        return self._use(lambda database: database.calls_starting(self._folder, prefix))

    def change(self, add: Collection[str], drop: Collection[str]) -> None:
        self._use(lambda database: database.change_calls(self._folder, add, drop))

    def _use(self, use: Callable[[Database], _Result]) -> _Result:
        try:
            return self._agent.with_database(use)
        except sqlite3.OperationalError as error:  # a full disk: the next poll tries again
            raise OSError(f"the state cannot be written ({error})") from error
        except sqlite3.DatabaseError as error:
            raise damaged(self._agent.settings.state, error) from error


class Watching:
    def __init__(self, folder: Path, agent: Agent) -> None:
        self._folder, self._agent = folder, agent
        self._name = quote(bytes(folder.resolve()))
        self._keys = _StoredKeys(self._name, agent)
        self._gone: set[str] = set()  # at the last pruning

    async def open(self, talkgroups: Talkgroups, backfill: bool, zone: tzinfo | None = None) -> None:
        """Raise InputError if the folder cannot be watched."""
        since = await self._agent.watched_since(self._name, backfill)
        self.watcher = FolderWatcher(self._folder, talkgroups, since, self._keys, zone)

    async def run(self) -> None:
        pruned = time.monotonic()
        while True:
            for delivery in await asyncio.to_thread(self._poll):
                await self._agent.inbox.put(delivery)
            self._agent.counters.note_trouble("watching", self.watcher.problem)
            if time.monotonic() - pruned > _PRUNE_SECONDS:
                await self.prune()
                pruned = time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)

    def _poll(self) -> list[CallDelivery]:
        return [CallDelivery(self._name, found) for found in self.watcher.poll(time.monotonic())]

    async def prune(self) -> None:
        """Forget the calls whose files were gone last time too: one just moved is yet to be found."""
        after, gone_before, self._gone = "", self._gone, set()
        while keys := await self._agent.calls(self._name, after, _KEYS_AT_ONCE):
            after, gone = keys[-1], set(await asyncio.to_thread(self.watcher.gone, keys))
            self._gone |= gone - gone_before
            with suppress(OSError):  # a full disk, which the agent reports
                await asyncio.to_thread(self._keys.change, (), gone & gone_before)
