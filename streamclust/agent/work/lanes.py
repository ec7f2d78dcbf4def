"""A queue in which no stream waits behind another's backlog."""

import asyncio
from collections import deque
from typing import TypeAlias

from streamclust.agent.work.parcel import Parcel
from streamclust.sources.arrival import Arrival

Entry: TypeAlias = Arrival | Parcel


class _Turns:
    """The part of a deque that asyncio.Queue uses, with the lanes taking turns."""

    def __init__(self) -> None:
        self._lanes: dict[str, deque[Entry]] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def append(self, entry: Entry) -> None:
        lane = entry.lane if isinstance(entry, Parcel) else entry.stream
        self._lanes.setdefault(lane, deque()).append(entry)
        self._count += 1

    def popleft(self) -> Entry:
        name = next(iter(self._lanes))
        lane = self._lanes.pop(name)
        entry = lane.popleft()
        if lane:
            self._lanes[name] = lane
        self._count -= 1
        return entry


class FairQueue(asyncio.Queue[Entry]):
    def _init(self, maxsize: int) -> None:  # as PriorityQueue and LifoQueue do
        self._queue = _Turns()
