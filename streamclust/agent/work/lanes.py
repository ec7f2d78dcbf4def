"""A queue in which no stream waits behind another's backlog."""

import asyncio
from collections import deque

from streamclust.agent.work.parcel import Parcel


class _Lanes:
    """The part of a deque that asyncio.Queue uses, with the lanes taking turns."""

    def __init__(self) -> None:
        self._lanes: dict[str, deque[Parcel]] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def append(self, parcel: Parcel) -> None:
        self._lanes.setdefault(parcel.lane, deque()).append(parcel)
        self._count += 1

    def popleft(self) -> Parcel:
        name = next(iter(self._lanes))
        lane = self._lanes.pop(name)
        parcel = lane.popleft()
        if lane:
            self._lanes[name] = lane
        self._count -= 1
        return parcel


class FairQueue(asyncio.Queue[Parcel]):
    def _init(self, maxsize: int) -> None:  # as PriorityQueue and LifoQueue do
        self._queue = _Lanes()
