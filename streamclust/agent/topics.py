"""The names of the MQTT topics."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal[
    "audio", "segment", "control", "label", "clustering", "quality", "reply", "turn", "match", "summary"
]

QOS = 1
# Messages that the broker may hand over unacknowledged. It drops only those that it must hold back.
RECEIVE_MAXIMUM = 20_000
RETAINED: tuple[Kind, ...] = ("clustering", "quality")
STATUS = "_status"
PEOPLE, DAEMON = EVERY_INSTANCE = "_people", "_daemon"  # in place of a stream, for requests that all answer


class Address(NamedTuple):
    stream: str
    kind: str
    id: str | None = None


@dataclass(frozen=True)
class Topics:
    prefix: str

    def of(self, stream: str, kind: Kind) -> str:
        return f"{self.prefix}/{stream}/{kind}"

    def status(self, instance: str) -> str:
        return f"{self.prefix}/{STATUS}/{instance}"

    def inputs(self) -> list[str]:
        """On AWS IoT `a/#` does not match `a`. Elsewhere it does, and an overlap would bring copies."""
        audio = [self.of("+", "audio") + id for id in ("", "/+", "/+/+", "/+/+/+/#")]
        return [*audio, self.of("+", "segment"), self.of("+", "control")]

    def former_inputs(self) -> list[str]:
        """What the broker's session of an earlier release has in their place."""
        return [self.of("+", "audio") + "/#"]

    def parse(self, topic: str) -> Address | None:
        """None for a topic that is not of the form <prefix>/<stream>/<kind>[/<id>]."""
        levels = topic.removeprefix(self.prefix + "/").split("/", 2)
        if not topic.startswith(self.prefix + "/") or len(levels) < 2:
            return None
        return Address(*levels)
