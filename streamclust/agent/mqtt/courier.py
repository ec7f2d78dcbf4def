"""Carries the outbox to the broker, in order and at least once."""

import asyncio
import logging

from streamclust.agent.agent import Agent
from streamclust.agent.mqtt.connection import Connection
from streamclust.agent.state.database import Database, Letter
from streamclust.agent.topics import RETAINED, Topics

log = logging.getLogger(__name__)

_LETTERS_AT_ONCE = 100
_MAX_ATTEMPTS = 5  # at a letter that ends the connection each time, as one past a broker's size limit does


class Courier:
    def __init__(self, agent: Agent, topics: Topics) -> None:
        self._agent, self._topics = agent, topics
        self._posted, self._emptied = asyncio.Event(), asyncio.Event()
        self._delivered = 0
        # Letters up to this one were under way when a connection ended: they go singly.
        self._suspect_until = 0
        self._attempts = 0
        agent.observers.append(lambda _: self.wake())

    def wake(self) -> None:
        self._emptied.clear()
        self._posted.set()

    async def emptied(self) -> None:
        await self._emptied.wait()

    async def deliver(self, connection: Connection) -> None:
        while True:
            self._posted.clear()
            letters = await self._agent.in_worker(lambda worker: self._fetch(worker.database))
            if letters:
                await self._send(connection, letters)
            elif not self._posted.is_set():
                self._emptied.set()
                await self._posted.wait()

    def _fetch(self, database: Database) -> dict[int, Letter]:
        limit = 1 if self._delivered < self._suspect_until else _LETTERS_AT_ONCE
        return database.undelivered(self._delivered, limit)

    async def _send(self, connection: Connection, letters: dict[int, Letter]) -> None:
        messages = [
            (self._topics.of(stream, kind), payload, kind in RETAINED)
            for stream, kind, payload in letters.values()
        ]
        if self._attempts < _MAX_ATTEMPTS:
            self._attempts += 1
            suspects, self._suspect_until = self._suspect_until, max(self._suspect_until, *letters)
            await connection.publish(*messages)
            self._suspect_until = suspects
        else:
            topic, payload, _ = messages[0]
            log.error(
                "gave up on an event that the broker will not take: raise its max_packet_size",
                extra={"topic": topic, "bytes": len(payload.encode())},
            )
        self._delivered, self._attempts = max(letters), 0
