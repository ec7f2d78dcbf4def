"""Runs a session through the engine as fast as it goes, with no clock."""

from collections.abc import Iterable, Iterator

from streamclust.model.model import Model
from streamclust.sources.arrival import Arrival, Item
from streamclust.stream.engine import Stream
from streamclust.stream.events import Event
from streamclust.stream.settings import StreamSettings


def play(
    items: Iterable[Item], model: Model, settings: StreamSettings, streams: dict[str, Stream] | None = None
) -> Iterator[tuple[Event, str | None]]:
    """Each event and, with a label, the true speaker if it is known. Every stream ends on a clustering.

    The streams are left in `streams`, for a caller who wants more of them than their events.
    """
    streams = {} if streams is None else streams
    unsettled: dict[str, Stream] = {}  # those with a label after their last clustering
    for item in items:
        if item.stream not in streams:
            streams[item.stream] = Stream(item.stream, model, settings)
        stream = unsettled[item.stream] = streams[item.stream]
        if isinstance(item, Arrival):
            yield stream.add(item.segment), item.speaker
        else:
            yield item, None
        if stream.due:
            yield unsettled.pop(item.stream).recluster(), None
    for stream in unsettled.values():
        yield stream.recluster(), None
