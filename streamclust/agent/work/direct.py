"""Input that comes from the same process."""

import asyncio

from streamclust.agent.work.parcel import Input, Parcel, digest, refusal
from streamclust.errors import InputError
from streamclust.sources.arrival import Arrival


class DirectParcel(Parcel):
    def __init__(self, item: Input) -> None:
        if not isinstance(item, Input):
            raise InputError(f"an agent's inbox takes Arrival(stream, segment), not {type(item).__name__}")
        super().__init__(item.stream)
        self._item = item
        self.settled = asyncio.Event()

    def read(self) -> list[Input]:
        return [self._item]

    def refuse(self, reason: str) -> list[Input]:
        return [refusal(self._item, reason)]

    def key(self) -> str:
        item = self._item
        return digest(item.stream, item.segment.digest if isinstance(item, Arrival) else repr(item))

    def settle(self) -> None:
        self.settled.set()
