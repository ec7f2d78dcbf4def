"""The streams that are in memory, and when each needs attention."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from streamclust.agent.settings import AgentSettings
from streamclust.errors import InputError
from streamclust.model.model import Model
from streamclust.stream.engine import Stream
from streamclust.stream.names import check_stream_name

_IDLE_SECONDS = 3600.0  # after which a stream leaves memory even though there is room
_FIRST_JOB_SECONDS = 0.3  # what a re-clustering is taken to last until some have been timed
_SAFETY = 1.3
_PUBLISHING_SECONDS = 3.0  # also covers a job that is far longer than the mean


@dataclass
class Live:
    """A stream in memory. Times are by the monotonic clock."""

    stream: Stream
    heard: float = field(default_factory=time.monotonic)  # or woken
    waiting_since: float | None = None  # of the oldest label that no clustering, done or running, covers
    not_before: float = -math.inf  # the next re-clustering, after one has failed
    clustering: bool = False

    def note_waiting(self) -> None:
        self.waiting_since = (self.waiting_since or time.monotonic()) if self.stream.waiting else None

    @property
    def idle(self) -> bool:
        return self.waiting_since is None and not self.clustering


class LiveStreams:
    def __init__(
        self, settings: AgentSettings, model: Model, records: Callable[[str], Mapping[tuple[str, str], bytes]]
    ) -> None:
        self._settings, self._model, self._records = settings, model, records
        self._live: dict[str, Live] = {}
        self._job_seconds = _FIRST_JOB_SECONDS  # a running mean

    def __len__(self) -> int:
        return len(self._live)

    def __contains__(self, name: str) -> bool:
        return name in self._live

    def get(self, name: str) -> Live:
        """Bring the stream into memory. Raise InputError if no other can make way."""
        if name not in self._live:
            check_stream_name(name)
            if len(self._live) >= self._settings.max_streams:
                self._make_way()
            live = Live(self.peek(name))
            live.note_waiting()
            self._live[name] = live
        return self._live[name]

    def peek(self, name: str) -> Stream:
        """The stream, only to be read. One that was put away stays so."""
        if name in self._live:
            return self._live[name].stream
        return Stream.restore(name, self._model, self._settings.stream, self._records(name))

    def holds(self, live: Live) -> bool:
        return self._live.get(live.stream.name) is live

    def drop(self, name: str) -> None:
        """Its records remain, and `get` restores it from them."""
        self._live.pop(name, None)

    def put_away_idle(self) -> None:
        for name, live in list(self._live.items()):
            if live.idle and time.monotonic() - live.heard > _IDLE_SECONDS:
                self.drop(name)

    def note_job(self, seconds: float) -> None:
        self._job_seconds += (seconds - self._job_seconds) / 20

    def next_to_cluster(self, hurry: bool) -> Live | float:
        """Of the streams that are due, the one that has waited longest; or else the seconds to wait."""
        now = time.monotonic()
        waiting = [
            (live.waiting_since, live) for live in self._live.values() if live.waiting_since is not None
        ]
        soonest = math.inf
        waiting.sort(key=lambda pair: pair[0])
        # Jobs run one at a time, so when many deadlines fall together the first must start early.
        lead = _SAFETY * self._job_seconds
        first_start = min((since - lead * place for place, (since, _) in enumerate(waiting)), default=now)
        for place, (since, live) in enumerate(waiting):
            deadline = (
                (since if place else first_start)
                + self._settings.max_wait_seconds
                - lead
                - _PUBLISHING_SECONDS
            )
            due = min(live.heard + self._settings.quiet_seconds, deadline)
            due = max(now if hurry or live.stream.due else due, live.not_before)
            if due <= now:
                return live
            soonest = min(soonest, due)
        return soonest - now

    def _make_way(self) -> None:
        idle = [name for name, live in self._live.items() if live.idle]
        if not idle:
            raise InputError(f"the limit of {self._settings.max_streams:,} live streams is reached")
        self.drop(min(idle, key=lambda name: self._live[name].heard))
