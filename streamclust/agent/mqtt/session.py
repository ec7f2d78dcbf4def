"""Keeps the agent connected to its broker, and its status published."""

import asyncio
import logging
from contextlib import suppress

from paho.mqtt.client import MQTTMessage

from streamclust.agent.agent import Agent
from streamclust.agent.client import Client
from streamclust.agent.messages import Status
from streamclust.agent.mqtt import losses
from streamclust.agent.mqtt.connection import Connection, UnansweredError
from streamclust.agent.mqtt.dial import RefusedError, new_client
from streamclust.agent.mqtt.home_assistant import HomeAssistant
from streamclust.agent.mqtt.intake import Acknowledgements, Intake
from streamclust.agent.mqtt.outbox import OutboxPublisher
from streamclust.agent.settings import DaemonSettings
from streamclust.agent.tasks import background, wait_at_most
from streamclust.agent.topics import QOS, Topics
from streamclust.errors import BrokerError
from streamclust.sources.talkgroups import Talkgroups

log = logging.getLogger(__name__)

_RETRY_SECONDS = (0.25, 5.0)  # the first and the longest pause before connecting again
_REPORT_SECONDS = 0.5
_GOODBYE_SECONDS = 5.0
_TWIN_SECONDS = 2.0  # for an answer from a daemon of our name
_OFFLINE = Status(state="offline").to_json()


class BrokerSession:
    def __init__(self, settings: DaemonSettings, talkgroups: Talkgroups, agent: Agent) -> None:
        self._broker, self._instance, self._agent = settings.broker, settings.name, agent
        self._topics = topics = Topics(settings.broker.prefix)
        self._status_topic = topics.status(settings.name)
        self._client_id = f"{topics.prefix}/{settings.name}".replace("/", ":")
        self._version_5 = settings.mqtt_5
        self.intake = Intake(settings, talkgroups, agent)
        self._publisher = OutboxPublisher(agent, topics)
        self._home_assistant = HomeAssistant(agent, topics, settings.name, settings.home_assistant)
        self._connection: Connection | None = None
        self._was_online = self._leaving = False
        self._pause = _RETRY_SECONDS[0]
        self._complaint = ""
        agent.counters.connected, agent.counters.instance = False, settings.name

    async def run(self) -> None:
        """Wait out a broker that is absent. One that refuses from the start is a mistake in the settings."""
        while not self._leaving:
            try:
                await asyncio.to_thread(self._require_no_twin)
                try:
                    await self._connect(self._version_5)
                except UnansweredError:
                    await self._connect(version_5=False)
            except BrokerError as error:
                if isinstance(error, RefusedError) and not self._was_online:
                    raise
                if str(error) != self._complaint and not self._leaving:
                    self._complaint = str(error)
                    log.warning("waiting for the broker", extra={"cause": error})
                await asyncio.sleep(self._pause)
                self._pause = min(2 * self._pause, _RETRY_SECONDS[1])

    async def leave(self) -> None:
        """Deliver what is committed, and say that we are offline."""
        if self._connection:
            await wait_at_most(_GOODBYE_SECONDS, self._publisher.emptied())
        self._leaving = True
        if self._connection:
            with suppress(BrokerError):
                await wait_at_most(_GOODBYE_SECONDS, self._say_goodbye(self._connection))

    def _require_no_twin(self) -> None:
        """Asked under another client id, since connecting under ours would throw the twin off."""
        running = False
        with suppress(BrokerError), Client(self._broker, _TWIN_SECONDS) as client:
            running = client.is_running(self._instance)
        if running:
            raise RefusedError(
                f"a daemon named {self._instance!r} is running under {self._topics.prefix}/ "
                f"at {self._broker.url}: stop it, or give this one its own --prefix, or both a --shard"
            )

    async def _say_goodbye(self, connection: Connection) -> None:
        await connection.publish((self._status_topic, _OFFLINE, True))
        await connection.disconnect()

    async def _connect(self, version_5: bool) -> None:
        client, counters, queued = (
            new_client(self._broker, self._client_id, version_5),
            self._agent.counters,
            0,
        )
        client.will_set(self._status_topic, _OFFLINE, QOS, retain=True)

        def on_message(message: MQTTMessage) -> None:
            nonlocal queued
            queued += not message.dup
            self.intake.take(message, acks, connection.resumed)

        connection = Connection(client, self._broker, on_message)
        acks = Acknowledgements(connection.acknowledge)
        try:
            await connection.open()
            await connection.subscribe(self.intake.subscriptions())
            waited = queued  # the broker sends what it had kept before it answers
            if connection.resumed:
                await connection.unsubscribe(self._topics.former_inputs())
            else:
                await self._agent.repeat_clusterings()
            session = f"{self._broker.host}:{self._broker.port} {self._client_id}"
            if not (had_session := await self._agent.fact("session") == session):
                await self._agent.set_fact("session", session)
            losses.note_connection(counters, connection, had_session, waited)
            losses.note_old_protocol(counters, self._version_5 and not version_5)
            self._connection, counters.connected = connection, True
            chores = (
                connection.watch(),
                self._publisher.deliver(connection),
                self._home_assistant.run(connection),
            )
            async with background(*chores):
                await self._report(connection, acks)
                await wait_at_most(_GOODBYE_SECONDS, self._publisher.emptied())  # or labels would go twice
            log.warning(
                "the backlog was full: connecting again for the messages that were left to the broker"
            )
            await connection.disconnect()
        finally:
            self._connection, counters.connected = None, False
            connection.abort()

    async def _report(self, connection: Connection, acks: Acknowledgements) -> None:
        """Keep the status up to date, until messages that had no room can be fetched again."""
        counters, told = self._agent.counters, None
        while told is None or not acks.overflowed or acks.owing:
            warnings = [*counters.faults(), *counters.risks.values()]
            status = Status(
                state="online", problem=counters.problem, dropped=counters.dropped, warnings=warnings
            )
            if status != told and not self._leaving:
                await connection.publish((self._status_topic, status.to_json(), True))
                if told is None:
                    log.info("online", extra={"broker": self._broker.url, "instance": self._instance})
                    self._was_online, self._complaint, self._pause = True, "", _RETRY_SECONDS[0]
                elif status.dropped > told.dropped:
                    log.error(
                        "QoS 0 messages were dropped: the backlog is full", extra={"total": status.dropped}
                    )
                told = status
            await asyncio.sleep(_REPORT_SECONDS)
