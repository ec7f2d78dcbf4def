"""A queue in which no stream waits behind another's backlog."""

import asyncio
import math
import time
from collections import deque

from streamclust.agent.tasks import wait_at_most
from streamclust.agent.topics import RECEIVE_MAXIMUM
from streamclust.agent.work.delivery import Delivery

_FLOOD_LENGTH = 100  # of a lane, past which the shorter ones go first
# Between a flood's turns, at most: acknowledgements go in order of arrival, so all of them wait for it.
_FLOOD_PAUSE_SECONDS = 0.05
# Behind a longer backlog that is held back, the broker would run out of messages that it may hand over.
_MOST_HELD = RECEIVE_MAXIMUM // 4
_FEW_LANES = 8


class _Lanes:
    """The part of a deque that asyncio.Queue uses, with the lanes taking turns."""

    def __init__(self) -> None:
        self.lanes: dict[str, deque[Delivery]] = {}
        self.flood_due = -math.inf
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def first(self, flooding: bool) -> str | None:
        return next(
            (name for name, lane in self.lanes.items() if (len(lane) > _FLOOD_LENGTH) == flooding), None
        )

    def append(self, delivery: Delivery) -> None:
        self.lanes.setdefault(delivery.lane, deque()).append(delivery)
        self._count += 1

    def popleft(self) -> Delivery:
        if (name := self.first(flooding=time.monotonic() >= self.flood_due)) is None:
            name = next(iter(self.lanes))
        lane = self.lanes.pop(name)
        if len(lane) > _FLOOD_LENGTH:
            self.flood_due = time.monotonic() + _FLOOD_PAUSE_SECONDS
        delivery = lane.popleft()
        if lane:
            self.lanes[name] = lane
        self._count -= 1
        return delivery


class FairQueue(asyncio.Queue[Delivery]):
    def _init(self, maxsize: int) -> None:  # as PriorityQueue and LifoQueue do
        self._queue, self._short_lane = _Lanes(), asyncio.Event()

    def _put(self, item: Delivery) -> None:
        self._queue.append(item)
        if len(self._queue.lanes[item.lane]) <= _FLOOD_LENGTH:
            self._short_lane.set()

    async def hold_floods_back(self) -> None:
        """While only a few floods wait, return no sooner than their turn is due."""
        if 0 < self.qsize() <= _MOST_HELD and self.caught_up:
            self._short_lane.clear()
            await wait_at_most(self._queue.flood_due - time.monotonic(), self._short_lane.wait())

    @property
    def caught_up(self) -> bool:
        """Whether nothing waits but a few floods, which may never end."""
        return not self.overloaded and self._queue.first(flooding=False) is None

    @property
    def overloaded(self) -> bool:
        """Whether so many lanes wait that it is the daemon that is behind, and not a few that flood."""
        return len(self._queue.lanes) > _FEW_LANES
