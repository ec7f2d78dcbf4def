"""What the agent is given to do, and what comes of it."""

import asyncio
import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from streamclust.agent.messages import AnyControl, Reply
from streamclust.errors import InputError
from streamclust.sources.arrival import Arrival
from streamclust.stream.events import Event, LabelEvent, Notice, rejected


@dataclass(frozen=True)
class Request:
    stream: str
    control: AnyControl
    private: bool = False  # the reply goes to the caller alone, and not to the broker


# A label or a reply is the refusal of input that could not be read.
Input: TypeAlias = Arrival | Request | LabelEvent | Reply
Task: TypeAlias = Callable[[], Sequence[Input]]


@dataclass(frozen=True)
class Outcome:
    """A committed event or reply."""

    event: Event | Notice | Reply
    arrival: Arrival | None = None  # what a label is of, if it could be read
    forgotten: tuple[str, ...] = ()  # the ids of the segments that a request removed


class Delivery(ABC):
    """A message or a file: input whose items are committed together, or not at all."""

    redelivered = False
    calls: Sequence[tuple[str, str]] = ()  # a watched folder and keys in it, committed with the results
    replaceable = False  # its source will bring it again if it is never settled

    def __init__(self, lane: str) -> None:
        self.lane = lane  # lanes take turns, and each keeps its order
        self.received = time.monotonic()
        self.outcomes: list[Outcome] = []

    @abstractmethod
    def task(self) -> Task:
        """What reads the items, and may decode. It is pickled, to run in another process."""

    def confirm(self) -> bool:
        """Whether what the task has read still counts."""
        return True

    @abstractmethod
    def refuse(self, reason: str) -> Sequence[Input]:
        """The answer to give, without reading any audio."""

    def receipt(self) -> str | None:
        """It is committed with the results, and looked for if `redelivered`."""
        return None

    @abstractmethod
    def settle(self) -> None:
        """Called on the event loop once `outcomes` are committed."""


def refusal(item: Input, reason: str) -> LabelEvent | Reply:
    match item:
        case Arrival(stream=stream, segment=segment):
            return rejected(stream, segment.sent_id, reason, segment.source)
        case Request(stream, control):
            return Reply(stream=stream, request_id=control.request_id, ok=False, error=reason)
    return item


def digest(*parts: str | bytes) -> str:
    sha = hashlib.sha256()
    for part in parts:
        sha.update(part.encode(errors="replace") + b"\0" if isinstance(part, str) else part)
    return sha.hexdigest()


class DirectDelivery(Delivery):
    def __init__(self, item: Input) -> None:
        if not isinstance(item, Input):
            raise InputError(f"an agent's inbox takes Arrival(stream, segment), not {type(item).__name__}")
        super().__init__(item.stream)
        self._item = item
        self.settled = asyncio.Event()

    def task(self) -> Task:
        return partial(list, [self._item])

    def refuse(self, reason: str) -> list[Input]:
        return [refusal(self._item, reason)]

    def settle(self) -> None:
        self.settled.set()
