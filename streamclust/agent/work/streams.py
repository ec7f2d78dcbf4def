"""The streams that are in memory."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from streamclust.agent.settings import AgentSettings
from streamclust.stream.engine import Stream
from streamclust.stream.events import Notice
from streamclust.stream.names import check_stream_name
from streamclust.stream.outline import Store
from streamclust.stream.people import People

_IDLE_SECONDS = 3600.0  # after which a stream leaves memory even though there is room
MAX_ROWS = 120_000  # segments that are in memory, over all streams: about 200 MB


@dataclass
class LiveStream:
    """A stream in memory. Times are by the monotonic clock."""

    stream: Stream
    heard: float = field(default_factory=time.monotonic)  # or woken
    waiting_since: float | None = None  # of the oldest label that no clustering, done or running, covers
    not_before: float = -math.inf  # the next re-clustering, after one has failed
    clustering: bool = False
    notices: list[Notice] = field(default_factory=list)  # that are yet to be published

    def __post_init__(self) -> None:
        self.stream.observers.append(self.notices.append)

    def note_waiting(self) -> None:
        self.waiting_since = (self.waiting_since or time.monotonic()) if self.stream.waiting else None

    @property
    def idle(self) -> bool:
        return self.waiting_since is None and not self.clustering


class LiveStreams:
    def __init__(self, settings: AgentSettings, people: People, store: Callable[[str], Store]) -> None:
        self._settings, self.people, self._store = settings, people, store
        self._live: dict[str, LiveStream] = {}
        self._displaced: set[str] = set()

    def __iter__(self) -> Iterator[LiveStream]:
        return iter(self._live.values())

    def __contains__(self, name: str) -> bool:
        return name in self._live

    @property
    def crowded(self) -> bool:
        """Whether half the room is taken by streams that await a clustering."""
        half = self._settings.max_streams / 2
        return len(self._live) >= half and sum(not live.idle for live in self) >= half

    def get(self, name: str) -> LiveStream:
        """Bring the stream into memory. Another makes way if need be."""
        if name not in self._live:
            check_stream_name(name)
            if len(self._live) >= self._settings.max_streams:
                self._make_way()
            live = LiveStream(self.peek(name))
            live.note_waiting()
            self._live[name] = live
        return self._live[name]

    def peek(self, name: str) -> Stream:
        """The stream, only to be read. One that was put away stays so."""
        if name in self._live:
            return self._live[name].stream
        return Stream.open(name, self._settings.stream, self._store(name), self.people)

    def holds(self, live: LiveStream) -> bool:
        return self._live.get(live.stream.name) is live

    def drop(self, name: str) -> None:
        """Its records remain, and `get` restores it from them."""
        self._live.pop(name, None)

    def put_away_idle(self) -> None:
        for name, live in list(self._live.items()):
            if live.idle and time.monotonic() - live.heard > _IDLE_SECONDS:
                self.drop(name)

    def save_memory(self) -> None:
        """Past the bound, some streams read their segments anew for each re-clustering: the fullest first."""
        excess = sum(live.stream.rows_in_memory for live in self) - MAX_ROWS
        sheddable = [live.stream for live in self if not live.clustering]
        while excess > 0 and sheddable:
            sheddable.remove(fullest := max(sheddable, key=lambda each: each.rows_in_memory))
            excess -= fullest.rows_in_memory
            fullest.shed()

    def take_displaced(self) -> set[str]:
        """The streams that had to make way before their clustering, since the last call."""
        displaced, self._displaced = self._displaced, set()
        return displaced

    def _make_way(self) -> None:
        live = min(self, key=lambda live: (not live.idle, live.clustering, live.heard))
        if not live.idle:
            self._displaced.add(live.stream.name)
        self.drop(live.stream.name)
