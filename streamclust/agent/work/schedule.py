"""Which stream is re-clustered next."""

import time
from collections.abc import Iterable

from streamclust.agent.settings import AgentSettings
from streamclust.agent.work.streams import LiveStream
from streamclust.stream.engine import Pace

_FIRST_JOB_SECONDS = 0.3  # what a re-clustering is taken to last until some have been timed
_SAFETY = 4  # times the mean: a wide search is slower, and streams that began together make it together
_FULLEST = 0.9  # share of the allowed wait that the jobs are spread over, at most
_PUBLISHING_SECONDS = 3.0
_MANY_SEGMENTS = 250  # that wait in one stream: every label is held up while their turns are published


class Schedule:
    def __init__(self, settings: AgentSettings) -> None:
        self._settings = settings
        self._job_seconds = _FIRST_JOB_SECONDS  # a running mean
        self.pressing = False  # whether deadlines leave the jobs no pause
        self._jumped_queue = False

    def note_job(self, seconds: float) -> None:
        self._job_seconds += (seconds - self._job_seconds) / 20

    def next(self, streams: Iterable[LiveStream], hurry: bool) -> LiveStream | None:
        """Of the streams that are due, one that has much waiting, or else the one that waited longest."""
        now, settings = time.monotonic(), self._settings
        ready = (live for live in streams if live.not_before <= now)
        waiting = [(live.waiting_since, live) for live in ready if live.waiting_since is not None]
        waiting.sort(key=lambda pair: pair[0])
        # Jobs run one at a time, so when many deadlines fall together the first must start early. That
        # spreads the streams out, and from then on each is re-clustered only as its own deadline nears.
        allowed = settings.max_wait_seconds - _PUBLISHING_SECONDS
        slot = min(_SAFETY * self._job_seconds, _FULLEST * allowed / max(len(waiting), 1))
        self.pressing = any(
            now + place * slot >= since + allowed for place, (since, _) in enumerate(waiting, 1)
        )
        if not self._jumped_queue:  # never two in a row, or floods could keep every other stream waiting
            waiting.sort(key=lambda pair: pair[1].stream.waiting < _MANY_SEGMENTS)
        for _, live in waiting:
            urgent = hurry or self.pressing or now >= live.heard + settings.quiet_seconds
            if live.stream.is_due(Pace.NOW if urgent else Pace.BATCHED):
                self._jumped_queue = live.stream.waiting >= _MANY_SEGMENTS
                return live
        return None
