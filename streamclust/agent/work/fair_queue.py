"""A queue in which no stream waits behind another's backlog."""

import asyncio
from collections import deque
from collections.abc import Iterator

from streamclust.agent.work.delivery import Delivery

_FLOOD_LENGTH = 100  # of a lane, past which it waits for all shorter ones


class _Lanes:
    """The part of a deque that asyncio.Queue uses, with the lanes taking turns."""

    def __init__(self) -> None:
        self.lanes: dict[str, deque[Delivery]] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def short(self) -> Iterator[str]:
        return (name for name, lane in self.lanes.items() if len(lane) <= _FLOOD_LENGTH)

    def append(self, delivery: Delivery) -> None:
        self.lanes.setdefault(delivery.lane, deque()).append(delivery)
        self._count += 1

    def popleft(self) -> Delivery:
        name = next(self.short(), next(iter(self.lanes)))
        lane = self.lanes.pop(name)
        delivery = lane.popleft()
        if lane:
            self.lanes[name] = lane
        self._count -= 1
        return delivery


class FairQueue(asyncio.Queue[Delivery]):
    def _init(self, maxsize: int) -> None:  # as PriorityQueue and LifoQueue do
        self._queue, self._arrived = _Lanes(), asyncio.Event()

    def _put(self, item: Delivery) -> None:
        self._queue.append(item)
        self._arrived.set()

    async def wait_out_floods(self) -> None:
        """Return once the next delivery is not that of a flood."""
        while next(self._queue.short(), None) is None and not self.empty():
            self._arrived.clear()
            await self._arrived.wait()

    @property
    def busy_lanes(self) -> int:
        return len(self._queue.lanes)
