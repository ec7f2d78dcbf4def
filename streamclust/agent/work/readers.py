"""Decodes and embeds input ahead of the worker, in processes that the daemon outlives.

Only so can a message that crashes a decoder, or exhausts memory, be told from one that was merely in hand
when the daemon was killed.
"""

import logging
import pickle
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue

from streamclust.agent.settings import Shard
from streamclust.agent.work import reading
from streamclust.agent.work.children import GONE, Child, Children
from streamclust.agent.work.delivery import Delivery, Task
from streamclust.agent.work.reading import ReadItem, Unread
from streamclust.embedding.extractor import Extractor
from streamclust.errors import StreamclustError

log = logging.getLogger(__name__)

MAX_CRASHES = 3  # on one message: one or two may have had nothing to do with it
HUNG_SECONDS = 120.0  # without a word, where the longest audio takes a few: this counts as a crash


class Readers:
    """With a `count` of 0, one thread of this process does their work."""

    def __init__(self, count: int, shard: Shard) -> None:
        self._count, self._shard = count, shard
        self._threads = ThreadPoolExecutor(count or 1, "streamclust-readers")
        self._children = Children(reading.serve, "reads audio", HUNG_SECONDS)
        # The first starts while the state is opened, and the others only once there is a backlog.
        self._idle: LifoQueue[Child | None] = LifoQueue()
        for number in reversed(range(count)):
            self._idle.put(None if number else self._children.start())

    def submit(self, delivery: Delivery, extractor: Extractor) -> Future[Sequence[ReadItem]]:
        return self._threads.submit(self._read, delivery, extractor)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._children.close()

    def _read(self, delivery: Delivery, extractor: Extractor) -> Sequence[ReadItem]:
        task = delivery.task()
        items = (
            self._read_apart(task, extractor) if self._count else reading.read(task, extractor, self._shard)
        )
        if isinstance(items, Unread):
            if items.details:
                log.error("input caused an internal error", extra={"cause": items.details})
            return [ReadItem(each) for each in delivery.refuse(items.reason) if self._shard.owns(each.stream)]
        return [each.sharing(extractor.layout) for each in items] if delivery.confirm() else []

    def _read_apart(self, task: Task, extractor: Extractor) -> Sequence[ReadItem] | Unread:
        try:
            packed = pickle.dumps(task)
        except Exception as error:  # only a caller in Python can send such a thing
            return Unread(f"it cannot be passed to the process that reads audio ({type(error).__name__})")
        process, crashes, false_starts = self._idle.get(), 0, 0
        try:
            while crashes < MAX_CRASHES:
                process = process or self._children.start()
                try:
                    if not process.answered:
                        process.ask((extractor, self._shard))
                    items: Sequence[ReadItem] | Unread = process.ask(packed)
                    return items
                except GONE:
                    crashes, false_starts = crashes + process.answered, false_starts + (not process.answered)
                    status, process = self._children.bury(process), None
                if false_starts == MAX_CRASHES:  # no fault of the message, which stays unacknowledged
                    raise StreamclustError(
                        f"the process that reads audio cannot start (exit status {status})"
                    )
            return Unread(f"the process that reads audio hung or died {MAX_CRASHES} times on this")
        finally:
            self._idle.put(process)
