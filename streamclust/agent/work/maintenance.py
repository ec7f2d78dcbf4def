"""The work that no input asks for: re-clustering, and the expiry of voices."""

import logging
import math
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from streamclust.agent.state.clock import SteadyClock
from streamclust.agent.state.database import ERASE_EXPIRED_SECONDS
from streamclust.agent.work.delivery import Outcome
from streamclust.agent.work.schedule import Schedule
from streamclust.agent.work.streams import LiveStream, LiveStreams
from streamclust.agent.work.unit_of_work import UnitOfWork
from streamclust.stream.reclustering import Job, JobResult

log = logging.getLogger(__name__)

_RETRY_SECONDS = 60.0


class Maintenance:
    def __init__(
        self,
        streams: LiveStreams,
        schedule: Schedule,
        work: UnitOfWork,
        stored: Iterable[str],
        clock: SteadyClock,
    ) -> None:
        self._streams, self.schedule, self._work, self._clock = streams, schedule, work, clock
        # When to look at each stream, in epoch seconds. At first all at once: any may await a clustering.
        self._visits = dict.fromkeys(stored, 0.0)
        self._to_repeat: set[str] = set()

    def note_change(self, live: LiveStream) -> None:
        self._work.keep(live)
        live.note_waiting()
        # A segment can only put the first expiry off, so a visit that is planned already will do.
        if self._visits.get(live.stream.name, math.inf) == math.inf:
            self._visits[live.stream.name] = self._clock.now() + live.stream.settings.forget_after_seconds

    def note_revision(self, live: LiveStream) -> None:
        if live.stream.clustering:
            self._work.emit(Outcome(live.stream.clustering))
        self._to_repeat.discard(live.stream.name)
        self._plan_visit(live)
        self.note_change(live)

    def repeat_clusterings(self) -> None:
        """Have every stream's latest clustering published again, for a broker that has lost them."""
        self.visit_all()
        self._to_repeat = set(self._visits)

    def visit_all(self) -> None:
        self._visits = dict.fromkeys(self._visits, 0.0)

    def verify(self, name: str) -> None:
        """Have a stream look for the people at once, whether or not there is room for it in memory."""
        live = self._streams.get(name) if name in self._streams else LiveStream(self._streams.peek(name))
        with self._contained(name):
            if live.stream.verify():
                self.note_revision(live)

    def is_done(self) -> bool:
        """No visit is due and no stream awaits a clustering, but for those whose last one failed."""
        self._visits |= dict.fromkeys(self._streams.take_displaced(), 0.0)
        now = self._clock.now()
        settled = all(live.idle or live.not_before > time.monotonic() for live in self._streams)
        return settled and (self._streams.crowded or all(when > now for when in self._visits.values()))

    def visit_next(self) -> bool:
        """Look at one stream whose time has come, even if it was put away. False if there is none."""
        self._visits |= dict.fromkeys(self._streams.take_displaced(), 0.0)
        self._streams.save_memory()
        # Streams that await a clustering, as all do after an upgrade, must leave room for new traffic.
        now, crowded = self._clock.now(), self._streams.crowded
        due = (name for name, when in self._visits.items() if when <= now)
        name = next((name for name in due if not crowded or name in self._streams), None)
        if name is None:
            self._streams.put_away_idle()
            return False
        was_put_away = name not in self._streams
        live = self._streams.get(name)
        with self._contained(name):
            if live.stream.expire(now, self._clock.latest()):
                self._work.erase_by(time.time() + ERASE_EXPIRED_SECONDS)
                self._to_repeat.add(name)
            if live.stream.verify() or name in self._to_repeat:
                self.note_revision(live)
            else:
                self._plan_visit(live)
                self.note_change(live)
        if was_put_away and live.idle:
            self._streams.drop(name)
        return True

    def plan(self, hurry: bool, pack_above: float) -> tuple[LiveStream, Job] | None:
        """The next re-clustering, if one is due."""
        self._streams.save_memory()
        if not (live := self.schedule.next(self._streams, hurry)):
            return None
        live.clustering, live.waiting_since = True, None
        return live, live.stream.plan(pack_above)

    def apply(self, live: LiveStream, result: JobResult | None) -> None:
        """Take in a job's result, which is None if the job failed."""
        live.clustering = False
        if not self._streams.holds(live):
            return
        with self._contained(live.stream.name):
            if result is None:
                live.not_before = time.monotonic() + _RETRY_SECONDS
            elif live.stream.apply(result):
                self.note_revision(live)
            live.note_waiting()

    def abandon(self, name: str) -> None:
        """After an internal error a stream may be half changed. Its records are not: go back to them."""
        self._streams.drop(name)
        self._visits[name] = self._clock.now() + _RETRY_SECONDS

    @contextmanager
    def _contained(self, name: str) -> Iterator[None]:
        """One stream's fault must not stop the others."""
        try:
            yield
        except sqlite3.DatabaseError:
            raise  # a fault of the whole state
        except Exception:
            log.exception("a stream's maintenance failed", extra={"stream": name})
            self.abandon(name)

    def _plan_visit(self, live: LiveStream) -> None:
        expiry = live.stream.next_expiry
        self._visits[live.stream.name] = math.inf if expiry is None else expiry
