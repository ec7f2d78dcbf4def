"""One connection to the broker: paho, driven by the event loop.

Each connection has a client of its own. So an acknowledgement left over from an earlier one, which
would consume a different message, has nowhere to go.
"""

import asyncio
import math
import socket
import ssl
from collections.abc import Callable
from typing import Any, TypeVar

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage, MQTTv5
from paho.mqtt.reasoncodes import ReasonCode

from streamclust.agent.mqtt.dial import dial, refusal
from streamclust.agent.settings import BrokerSettings
from streamclust.agent.topics import QOS
from streamclust.errors import BrokerError

TOO_LARGE = "Packet too large"
_HEADER_BYTES = 10  # of a PUBLISH, at most
_MESSAGES_A_TURN = 64
_ANSWER_SECONDS = 5.0  # for a broker to show that it speaks MQTT 5
_Answer = TypeVar("_Answer")


class UnansweredError(BrokerError):
    """To MQTT 5. An older broker refuses it, hangs up, or says nothing."""


class Connection:
    """Whatever is awaited raises BrokerError once the connection is lost."""

    def __init__(
        self, client: Client, broker: BrokerSettings, on_message: Callable[[MQTTMessage], None]
    ) -> None:
        self._client, self._broker, self._take = client, broker, on_message
        self._received = 0
        self._loop = asyncio.get_running_loop()
        self._socket: socket.socket | None = None
        self._accepted: asyncio.Future[ReasonCode] = self._loop.create_future()
        self._closed: asyncio.Future[None] = self._loop.create_future()
        self._answers: dict[int | None, asyncio.Future[Any]] = {}  # by packet id
        self.version_5 = client.protocol == MQTTv5
        self.resumed = False  # the broker had kept our session
        # The broker's limits, if it tells them.
        self.max_packet = self.session_seconds = math.inf
        self._in_flight = 2**16
        client.max_inflight_messages_set(0)  # the caller bounds them
        client.on_connect = self._on_connect
        client.on_message = self._on_message
        client.on_publish = client.on_subscribe = client.on_unsubscribe = self._on_answer

    async def open(self) -> None:
        client, loop = self._client, self._loop
        await asyncio.to_thread(dial, client, self._broker)
        opened = client.socket()
        if not isinstance(opened, socket.socket):
            raise self._lost()
        self._socket = opened
        client.on_socket_close = lambda *_: self._detach()
        client.on_socket_register_write = lambda *_: loop.add_writer(opened, client.loop_write)
        client.on_socket_unregister_write = self._on_written
        loop.add_reader(opened, self._read)
        self._keep_alive()
        version_5 = self.version_5
        try:
            async with asyncio.timeout(_ANSWER_SECONDS if version_5 else None):
                reason = await self._await(self._accepted)
        except (TimeoutError, BrokerError):
            if version_5:
                raise UnansweredError from None
            raise
        if version_5 and reason == "Unsupported protocol version":
            raise UnansweredError
        if reason.is_failure:
            raise refusal(self._broker, reason)

    async def subscribe(self, topics: list[str]) -> None:
        _, packet = self._client.subscribe([(topic, QOS) for topic in topics])
        for reason in await self._await(self._expect(packet)):
            if reason.is_failure:
                raise refusal(self._broker, reason)

    async def unsubscribe(self, topics: list[str]) -> None:
        _, packet = self._client.unsubscribe(topics)
        await self._await(self._expect(packet))

    async def publish(self, *messages: tuple[str, str, bool]) -> dict[str, str]:
        """Send each (topic, payload, retain) in order, and return once the broker has answered them all.

        The result holds why it has not taken those of some topics.
        """
        refused = {topic: TOO_LARGE for topic, payload, _ in messages if not self._fits(topic, payload)}
        fitting = [message for message in messages if self._fits(*message[:2])] if refused else messages
        for start in range(0, len(fitting), self._in_flight):
            answers = [
                (topic, self._expect(self._client.publish(topic, payload, QOS, retain).mid))
                for topic, payload, retain in fitting[start : start + self._in_flight]
            ]
            for topic, answer in answers:
                if (reason := await self._await(answer)).is_failure:
                    refused[topic] = str(reason)
        return refused

    def _fits(self, topic: str, payload: str) -> bool:
        return len(f"{topic}{payload}".encode()) + _HEADER_BYTES <= self.max_packet

    def acknowledge(self, packet: int) -> None:
        if self._socket:
            self._client.ack(packet, QOS)

    async def watch(self) -> None:
        await self._await(self._loop.create_future())

    async def disconnect(self) -> None:
        """Leave in good order, so that the broker does not publish the will."""
        self._client.disconnect()
        await asyncio.wait([self._closed])

    def abort(self) -> None:
        if opened := self._socket:
            self._detach()
            opened.close()

    def _detach(self) -> None:
        if self._socket:
            self._client.on_socket_register_write = self._client.on_socket_unregister_write = None
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
            self._socket = None
            self._closed.set_result(None)

    def _read(self) -> None:
        """paho reads one packet a call. In a burst, a turn of the loop for each holds up every stream."""
        for _ in range(_MESSAGES_A_TURN):
            before = self._received
            self._client.loop_read()
            if self._received == before:
                break
        # Bytes that TLS has decrypted already do not make the socket readable.
        while isinstance(self._socket, ssl.SSLSocket) and self._socket.pending():
            self._client.loop_read()

    def _keep_alive(self) -> None:
        if self._socket:
            self._client.loop_misc()
            self._loop.call_later(1, self._keep_alive)

    def _expect(self, packet: int | None) -> asyncio.Future[Any]:
        self._answers[packet] = self._loop.create_future()
        return self._answers[packet]

    async def _await(self, answer: asyncio.Future[_Answer]) -> _Answer:
        if not answer.done():
            either: list[asyncio.Future[Any]] = [answer, self._closed]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise self._lost()
        return answer.result()

    def _lost(self) -> BrokerError:
        return BrokerError(
            f"the connection to {self._broker.url} was closed. If this repeats, "
            "the port may need mqtts://, or another client may have the daemon's client id"
        )

    def _on_connect(
        self, _client: Any, _data: Any, flags: ConnectFlags, reason: ReasonCode, limits: Any
    ) -> None:
        self.resumed = flags.session_present
        self.max_packet = getattr(limits, "MaximumPacketSize", math.inf)
        self.session_seconds = getattr(limits, "SessionExpiryInterval", math.inf)
        # Some are left for the status and the summaries, which are published beside the outbox.
        self._in_flight = max(1, getattr(limits, "ReceiveMaximum", self._in_flight) - 3)
        self._accepted.set_result(reason)

    def _on_message(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        self._received += 1
        self._take(message)

    def _on_written(self, _client: Any, _data: Any, opened: Any) -> None:
        self._loop.remove_writer(opened)

    def _on_answer(self, _client: Any, _data: Any, packet: int, reasons: Any, _more: Any) -> None:
        if answer := self._answers.pop(packet, None):
            answer.set_result(reasons)
