"""Takes the broker's messages into the agent's inbox, and acknowledges them once they are committed."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from paho.mqtt.client import MQTTMessage

from streamclust.agent.agent import Agent
from streamclust.agent.mqtt.backlog import Backlog, Held
from streamclust.agent.mqtt.losses import note_qos_0
from streamclust.agent.mqtt.readers import CallReader, StreamReader
from streamclust.agent.settings import DaemonSettings
from streamclust.agent.topics import STATUS, Topics
from streamclust.agent.work.delivery import Delivery, Input, Task, digest
from streamclust.sources.talkgroups import Talkgroups


class Acknowledgements:
    """One connection's acknowledgements. MQTT wants them in order of arrival, though streams take turns."""

    def __init__(self, acknowledge: Callable[[int], None]) -> None:
        self._acknowledge = acknowledge
        self._owed: deque[tuple[int, int]] = deque()  # a running number, and the packet id
        self._settled: set[int] = set()
        self._count = 0
        # A message was left to the broker, and to keep the order so is each later one.
        self.overflowed = False

    @property
    def owing(self) -> bool:
        return bool(self._owed)

    def owe(self, packet: int) -> Callable[[], None]:
        """Return what settles the debt."""
        self._count += 1
        self._owed.append((self._count, packet))
        return partial(self._settle, self._count)

    def _settle(self, number: int) -> None:
        self._settled.add(number)
        while self._owed and self._owed[0][0] in self._settled:
            number, packet = self._owed.popleft()
            self._settled.remove(number)
            self._acknowledge(packet)


class MqttDelivery(Delivery):
    def __init__(
        self,
        message: MQTTMessage,
        reader: StreamReader | CallReader,
        held: Held,
        on_settled: Callable[[], None],
    ) -> None:
        super().__init__(reader.stream)
        self._reader, self._held, self._on_settled = reader, held, on_settled
        self._packet = message.mid if message.qos else None
        if message.qos:
            self.redelivered, self.replaceable = message.dup, True

    def task(self) -> Task:
        return partial(self._reader.read, self._held.read())

    def refuse(self, reason: str) -> Sequence[Input]:
        return self._reader.refuse(self._held.read(), reason)

    def receipt(self) -> str | None:
        if self._packet is None:
            return None
        return f"{self._packet}:{digest(self._reader.topic, self._held.read())[:24]}"

    def settle(self) -> None:
        self._on_settled()


class Intake:
    def __init__(self, settings: DaemonSettings, talkgroups: Talkgroups, agent: Agent) -> None:
        self._agent, self._talkgroups, self._shard = agent, talkgroups, settings.agent.shard
        self._topics = Topics(settings.broker.prefix)
        self._calls = settings.trunk_recorder and f"{settings.trunk_recorder.removesuffix('/')}/audio"
        self.backlog = Backlog(settings.backlog_bytes, settings.spool_bytes, settings.agent.state)
        self.closing = False  # from now on, what the broker can keep is left to it

    def subscriptions(self) -> list[str]:
        return self._topics.inputs() + ([self._calls] if self._calls else [])

    def take(self, message: MQTTMessage, acks: Acknowledgements, resumed: bool) -> None:
        if message.qos and (acks.overflowed or self.closing):
            return
        reader = self._reader(message, resumed)
        held = reader and self.backlog.hold(message.topic, bytes(message.payload))
        if reader and not held:
            if message.qos:
                acks.overflowed = True
            else:
                self._agent.counters.dropped += 1
                self._agent.counters.note_loss("backlog", "QoS 0 messages found no room: send at QoS 1")
            return
        if reader and not message.qos and not message.topic.endswith("/control"):
            note_qos_0(self._agent.counters)
        acknowledge = acks.owe(message.mid) if message.qos else lambda: None
        if not reader or not held:
            acknowledge()
            return

        def on_settled() -> None:
            self.backlog.release(held)
            acknowledge()

        self._agent.inbox.put_nowait(MqttDelivery(message, reader, held, on_settled))

    def _reader(self, message: MQTTMessage, resumed: bool) -> StreamReader | CallReader | None:
        """None for a message that is not for us."""
        topic, address = message.topic, self._topics.parse(message.topic)
        # The broker repeats a retained message at every subscription; we got it when it was first sent.
        if message.retain and (resumed or (address and address.kind == "control")):
            return None
        if topic == self._calls:
            reader = CallReader.of(topic, bytes(message.payload), self._talkgroups)
            return reader if reader and self._shard.owns(reader.stream) else None
        if not address or address.stream == STATUS or address.kind not in ("audio", "segment", "control"):
            return None
        return StreamReader(topic, address) if self._shard.owns(address.stream) else None
