"""Runs a session through the engine as fast as it goes, with no clock."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property

from streamclust.arrays import Samples
from streamclust.errors import AudioError
from streamclust.sources.arrival import Arrival, Item
from streamclust.stream.engine import Stream
from streamclust.stream.events import Event, Notice
from streamclust.stream.frontend import embed_segments
from streamclust.stream.people import People
from streamclust.stream.segment import Segment
from streamclust.stream.settings import StreamSettings

_BATCH_SEGMENTS = 32
_BATCH_LENGTH = 2**21  # bytes of files and samples of their sound, past which no more is read ahead


def play(
    items: Iterable[Item],
    people: People,
    settings: StreamSettings,
    streams: dict[str, Stream] | None = None,
    notices: bool = False,
) -> Iterator[tuple[Event | Notice, str | None]]:
    """Each event and, with a label, the true speaker if it is known. Every stream ends on a clustering.

    The streams run on the people's model. They are left in `streams`, for a caller who wants more of them
    than their events. With `notices`, the turns and matches of each clustering come before it.
    """
    streams = {} if streams is None else streams
    unsettled: dict[str, Stream] = {}  # those with a label after their last clustering
    told: list[Notice] = []

    def with_notices(clusterings: Sequence[Event]) -> list[tuple[Event | Notice, None]]:
        events: list[Event | Notice] = [*told, *clusterings]
        told.clear()
        return [(event, None) for event in events]

    for batch in _batches(items):
        segments = [item.segment for item in batch if isinstance(item, Arrival)]
        embedded = iter(embed_segments(people.model.extractor, segments))
        for item in batch:
            if item.stream not in streams:
                streams[item.stream] = Stream(item.stream, settings=settings, people=people)
                streams[item.stream].observers += [told.append] * notices
            stream = unsettled[item.stream] = streams[item.stream]
            if not isinstance(item, Arrival):
                yield item, None
                continue
            label, *clusterings = stream.feed(next(embedded))
            yield label, item.speaker
            yield from with_notices(clusterings)
            if clusterings:
                del unsettled[item.stream]
    for stream in unsettled.values():
        yield from with_notices([stream.recluster()])


class _DecodedOnce(Segment):
    """A file's size says little of how long its sound is, so a batch must decode it to know."""

    @cached_property
    def _samples(self) -> Samples:
        return super().samples()

    def samples(self) -> Samples:
        return self._samples

    def length(self) -> int:
        with suppress(AudioError):  # its label will say so
            return max(len(self.audio), len(self._samples))
        return len(self.audio)


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch, size = [], 0
    for item in items:
        if isinstance(item, Arrival):
            segment = _DecodedOnce(*(getattr(item.segment, field.name) for field in fields(Segment)))
            item, size = replace(item, segment=segment), size + segment.length()
        batch.append(item)
        if len(batch) == _BATCH_SEGMENTS or size > _BATCH_LENGTH:
            yield batch
            batch, size = [], 0
    yield batch
