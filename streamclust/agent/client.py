"""A small synchronous client of a running daemon.

with Client(BrokerSettings()) as client:
    client.require_daemon()
    client.send("fire", Segment(Path("call.wav").read_bytes()))
    label = client.next_event(timeout=30)
"""

import queue
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self, TypeVar

from paho.mqtt.client import MQTTMessage, MQTTMessageInfo
from paho.mqtt.reasoncodes import ReasonCode

from streamclust.agent.messages import (
    AnyControl,
    DaemonControl,
    Reply,
    SegmentMessage,
    Status,
    parse,
)
from streamclust.agent.mqtt.dial import dial, new_client, refusal
from streamclust.agent.requester import TIMEOUT_SECONDS, Requester
from streamclust.agent.settings import BrokerSettings
from streamclust.agent.topics import DAEMON, QOS, STATUS, Kind, Topics
from streamclust.audio.wav import wav_bytes
from streamclust.errors import BrokerError, InputError
from streamclust.stream.events import ClusteringEvent, Event, LabelEvent
from streamclust.stream.names import check_stream_name
from streamclust.stream.segment import Segment

_USUAL_INSTANCES = ("main", "1-of-2", "1-of-3", "1-of-4")
_Answer = TypeVar("_Answer")


class Client(Requester):
    """Use it in a `with` block."""

    def __init__(self, broker: BrokerSettings, timeout: float = TIMEOUT_SECONDS) -> None:
        self._broker, self._timeout = broker, timeout
        self._topics = Topics(broker.prefix)
        self._subscribed: list[str] = []
        self._answers: queue.SimpleQueue[ReasonCode] = queue.SimpleQueue()
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        self._online: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._mqtt = new_client(broker)
        self._mqtt.on_connect = self._on_first_connect
        self._mqtt.on_disconnect = lambda _client, _data, _flags, reason, _more: self._answers.put(reason)
        self._mqtt.on_subscribe = lambda _client, _data, _id, reasons, _more: self._answers.put(reasons[0])
        self._mqtt.on_message = self._on_message

    def __enter__(self) -> Self:
        dial(self._mqtt, self._broker)
        self._mqtt.loop_start()
        try:
            self._await_consent()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._mqtt.disconnect()
        self._mqtt.loop_stop()

    def require_daemon(self, wait: float = 2.0) -> str:
        """The name of an instance that is online, or comes online within `wait` seconds."""
        self._subscribe(self._topics.status("+"), again=True)
        # On AWS IoT a wildcard gets no retained message.
        for instance in _USUAL_INSTANCES:
            if self._online.empty():
                self._subscribe(self._topics.status(instance), again=True)
        return _take(
            self._online,
            wait,
            f"no daemon is online under {self._broker.prefix}/ at {self._broker.url}: "
            "start one with streamclust serve",
        )

    def is_running(self, instance: str) -> bool:
        """It must answer too, since a broker that has crashed can keep an old status."""
        self._subscribe(self._topics.status(instance))
        self._subscribe(self._topics.of(DAEMON, "reply"))  # by its answer, the retained status has come
        if self._online.empty():
            return False
        # The first release refuses the question, and does not say who it is.
        replies = self.replies_to(DAEMON, DaemonControl(action="locate"))
        return any(reply.instance == instance or not reply.ok for reply in replies)

    def listen(self, stream: str, *kinds: Kind) -> None:
        """From now on `next_event` gives the stream's "label" or "clustering" events. "+" is every stream."""
        for kind in kinds:
            self._subscribe(self._topics.of(stream, kind))

    def send(self, stream: str, segment: Segment) -> None:
        """Return once the broker has the segment. Its label will come from `next_event`."""
        check_stream_name(stream)
        if self._topics.of("+", "label") not in self._subscribed:
            self.listen(stream, "label")
        segment.check()
        audio = segment.audio if isinstance(segment.audio, bytes) else wav_bytes(segment.samples())
        known = {
            name: getattr(segment, name) for name in SegmentMessage.model_fields.keys() - {"audio_base64"}
        }
        message = SegmentMessage(audio_base64=audio, **known)
        self._publish(self._topics.of(stream, "segment"), message.model_dump_json(exclude_none=True))

    def next_event(self, timeout: float) -> Event | None:
        """None if nothing came in time. Labels of what others sent to the same stream come too."""
        try:
            return self._events.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None

    def replies_to(self, stream: str, control: AnyControl) -> Iterator[Reply]:
        self._subscribe(self._topics.of(stream, "reply"))
        control = control.model_copy(update={"request_id": uuid.uuid4().hex})
        self._publish(self._topics.of(stream, "control"), control.to_json())
        deadline = time.monotonic() + self._timeout
        silence = f"no reply in {self._timeout:g} s: the stream's daemon may still carry the request out"
        while True:
            reply = _take(self._replies, deadline - time.monotonic(), silence)
            if reply.request_id == control.request_id:
                yield reply

    def _subscribe(self, topic: str, again: bool = False) -> None:
        if again or topic not in self._subscribed:
            self._subscribed.append(topic)
            self._mqtt.subscribe(topic, QOS)
            self._await_consent()

    def _await_consent(self) -> None:
        silence = f"the broker at {self._broker.url} does not answer"
        if (reason := _take(self._answers, self._timeout, silence)).is_failure:
            raise refusal(self._broker, reason)

    def _publish(self, topic: str, payload: str) -> None:
        sent: MQTTMessageInfo = self._mqtt.publish(topic, payload, QOS)
        with suppress(RuntimeError):  # not connected just now
            sent.wait_for_publish(self._timeout)
            if sent.is_published():
                return
        raise BrokerError(
            f"the broker at {self._broker.url} did not take a message of {len(payload):,} bytes: "
            "it is down, or the message is past its size limit"
        )

    def _on_first_connect(
        self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, _more: Any
    ) -> None:
        self._answers.put(reason)
        self._mqtt.on_disconnect = None
        self._mqtt.on_connect = self._on_reconnect

    def _on_reconnect(self, *_: object) -> None:
        if self._subscribed:
            self._mqtt.subscribe([(topic, QOS) for topic in self._subscribed])

    def _on_message(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        with suppress(InputError):  # someone else's message, or a retained one being cleared
            match self._topics.parse(message.topic):
                case (stream, instance, _) if stream == STATUS:
                    if parse(Status, message.payload).state == "online":
                        self._online.put(instance)
                case (_, "label", _):
                    self._events.put(parse(LabelEvent, message.payload))
                case (_, "clustering", _):
                    self._events.put(parse(ClusteringEvent, message.payload))
                case (_, "reply", _):
                    self._replies.put(parse(Reply, message.payload))


def _take(answers: queue.SimpleQueue[_Answer], timeout: float, silence: str) -> _Answer:
    try:
        return answers.get(timeout=max(timeout, 0))
    except queue.Empty:
        raise BrokerError(silence) from None
