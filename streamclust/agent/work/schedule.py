"""Which stream is re-clustered next."""

import time
from collections.abc import Iterable

from streamclust.agent.settings import AgentSettings
from streamclust.agent.work.streams import Live

_FIRST_JOB_SECONDS = 0.3  # what a re-clustering is taken to last until some have been timed
_SAFETY = 1.3
_PUBLISHING_SECONDS = 3.0  # also covers a job that is far longer than the mean


class Schedule:
    def __init__(self, settings: AgentSettings) -> None:
        self._settings = settings
        self._job_seconds = _FIRST_JOB_SECONDS  # a running mean

    def note_job(self, seconds: float) -> None:
        self._job_seconds += (seconds - self._job_seconds) / 20

    def next(self, streams: Iterable[Live], hurry: bool) -> Live | None:
        """Of the streams that are due, the one that has waited longest."""
        now, settings = time.monotonic(), self._settings
        ready = (live for live in streams if live.not_before <= now)
        waiting = [(live.waiting_since, live) for live in ready if live.waiting_since is not None]
        waiting.sort(key=lambda pair: pair[0])
        # Jobs run one at a time, so when many deadlines fall together the first must start early.
        pressing = any(
            now + (place + 1) * _SAFETY * self._job_seconds + _PUBLISHING_SECONDS
            >= since + settings.max_wait_seconds
            for place, (since, _) in enumerate(waiting)
        )
        for _, live in waiting:
            if hurry or pressing or now >= live.heard + settings.quiet_seconds or live.stream.due:
                return live
        return None
