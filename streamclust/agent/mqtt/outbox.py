"""Publishes the outbox to the broker, in order and at least once."""

import asyncio

from streamclust.agent.agent import Agent
from streamclust.agent.mqtt.connection import TOO_LARGE, Connection
from streamclust.agent.mqtt.losses import note_loss
from streamclust.agent.state.database import OutboxMessage
from streamclust.agent.topics import RETAINED, Topics

_MESSAGES_AT_ONCE = 100
_MAX_ATTEMPTS = 5  # at a message that ends the connection each time, as one past a broker's size limit does
_SUSPECT_BYTES = 2**15


class OutboxPublisher:
    def __init__(self, agent: Agent, topics: Topics) -> None:
        self._agent, self._topics = agent, topics
        self._posted, self._emptied = agent.posted, asyncio.Event()
        self._delivered = 0
        # Messages up to this one were under way when a connection ended: they go singly.
        self._suspect_until = 0
        self._attempts = 0

    async def emptied(self) -> None:
        self._emptied.clear()
        self._posted.set()
        await self._emptied.wait()

    async def deliver(self, connection: Connection) -> None:
        while True:
            self._posted.clear()
            limit = 1 if self._delivered < self._suspect_until else _MESSAGES_AT_ONCE
            outbox = await self._agent.undelivered(self._delivered, limit)
            if outbox:
                await self._send(connection, outbox)
            elif not self._posted.is_set():
                self._emptied.set()
                await self._posted.wait()

    async def _send(self, connection: Connection, outbox: dict[int, OutboxMessage]) -> None:
        messages = [
            (self._topics.of(stream, kind), payload, kind in RETAINED)
            for stream, kind, payload in outbox.values()
        ]
        topic, payload, _ = messages[0]
        # MQTT 3.1.1 does not say why a connection ends. A small message is not the cause, however often.
        suspect = not connection.version_5 and len(messages) == 1 and len(payload) > _SUSPECT_BYTES
        if suspect and self._attempts >= _MAX_ATTEMPTS:
            refused = {topic: TOO_LARGE}
        else:
            self._attempts += 1
            suspects, self._suspect_until = self._suspect_until, max(self._suspect_until, *outbox)
            refused = await connection.publish(*messages)
            self._suspect_until = suspects
        for topic, reason in refused.items():
            remedy = "raise its max_packet_size" if reason == TOO_LARGE else "see its ACL and its log"
            note_loss(
                self._agent.counters,
                "event",
                f"the broker will not take an event on {topic} ({reason}): {remedy}",
            )
        self._delivered, self._attempts = max(outbox), 0
