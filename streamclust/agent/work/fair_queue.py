"""A queue in which no stream waits behind another's backlog."""

import asyncio
from collections import deque

from streamclust.agent.work.delivery import Delivery


class _Lanes:
    """The part of a deque that asyncio.Queue uses, with the lanes taking turns."""

    def __init__(self) -> None:
        self.lanes: dict[str, deque[Delivery]] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def append(self, delivery: Delivery) -> None:
        self.lanes.setdefault(delivery.lane, deque()).append(delivery)
        self._count += 1

    def popleft(self) -> Delivery:
        name = next(iter(self.lanes))
        lane = self.lanes.pop(name)
        delivery = lane.popleft()
        if lane:
            self.lanes[name] = lane
        self._count -= 1
        return delivery


class FairQueue(asyncio.Queue[Delivery]):
    def _init(self, maxsize: int) -> None:  # as PriorityQueue and LifoQueue do
        self._queue = _Lanes()

    @property
    def busy_lanes(self) -> int:
        return len(self._queue.lanes)
