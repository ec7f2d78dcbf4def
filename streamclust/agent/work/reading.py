"""From input to embedded segments. It needs no stream, so it can be done in a process of its own."""

import pickle
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from streamclust.agent.settings import Shard
from streamclust.agent.work.children import parent, send
from streamclust.agent.work.delivery import Input, Request, Task
from streamclust.audio.decode import decode
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.voiceprint import Layout
from streamclust.errors import StreamclustError
from streamclust.sources.arrival import Arrival
from streamclust.stream.frontend import EmbeddedSegment, embed_segments


class ReadItem(NamedTuple):
    item: Input
    embedded: EmbeddedSegment | None = None

    def sharing(self, layout: Layout) -> "ReadItem":
        """A voiceprint from another process comes with a copy of the layout, which is larger than it."""
        if not self.embedded or not (voiceprint := self.embedded.voiceprint):
            return self
        return self._replace(embedded=self.embedded._replace(voiceprint=replace(voiceprint, layout=layout)))


class Unread(NamedTuple):
    reason: str
    details: str = ""  # of an internal error, for the log

    @classmethod
    def of(cls, error: Exception) -> "Unread":
        if isinstance(error, StreamclustError):
            return cls(str(error))
        reason = f"an internal error ({type(error).__name__}): the daemon's log has the details"
        return cls(reason, "".join(traceback.format_exception(error)))


def read(task: Task, extractor: Extractor, shard: Shard) -> Sequence[ReadItem] | Unread:
    try:
        return [_embedded(item, extractor) for item in task() if shard.owns(item.stream)]
    except Exception as error:
        return Unread.of(error)


def _embedded(item: Input, extractor: Extractor) -> ReadItem:
    with suppress(Exception):  # the worker meets it again, and answers for this item alone
        if isinstance(item, Arrival):
            item.segment.check()
            return ReadItem(item, embed_segments(extractor, [item.segment])[0])
        if isinstance(item, Request):
            for audio in getattr(item.control, "audio_base64", ()):
                decode(audio)  # an enrolment that is deadly must not reach the worker
    return ReadItem(item)


def serve() -> None:
    with parent() as daemon:
        extractor, shard = pickle.load(daemon)
        send(daemon, "ready")
        while True:
            send(daemon, read(partial(_unpack_and_run, pickle.load(daemon)), extractor, shard))


def _unpack_and_run(packed: bytes) -> Sequence[Input]:
    task: Task = pickle.loads(packed)
    return task()
