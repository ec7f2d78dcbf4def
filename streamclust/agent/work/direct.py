"""Input that comes from the same process."""

import asyncio

from streamclust.agent.work.parcel import Item, Parcel, Request, digest, refusal
from streamclust.sources.arrival import Arrival


class DirectParcel(Parcel):
    def __init__(self, item: Arrival | Request) -> None:
        super().__init__(item.stream)
        self._item = item
        self.settled = asyncio.Event()

    def read(self) -> list[Item]:
        return [self._item]

    def refuse(self, reason: str) -> list[Item]:
        return [refusal(self._item, reason)]

    def key(self) -> str:
        item = self._item
        return digest(
            item.stream, item.segment.digest if isinstance(item, Arrival) else item.control.to_json()
        )

    def settle(self) -> None:
        self.settled.set()
