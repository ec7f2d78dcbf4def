"""Sends segments to a daemon one by one, at the pace of their session if asked."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from time import monotonic, sleep

from streamclust.agent.client import Client
from streamclust.agent.requester import TIMEOUT_SECONDS
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.errors import AudioError, BrokerError
from streamclust.sources.arrival import Arrival, Item
from streamclust.stream.events import Event, LabelEvent


def paced(items: Iterable[Item], speed: float) -> Iterator[Item]:
    """At `speed` times real time, or with no pause for 0. A segment with no time follows the one before."""
    due, latest, length = monotonic(), None, 0.0
    for item in items:
        if speed and isinstance(item, Arrival):
            moment = item.segment.time
            # Calls come out of order, so a pause counts from the latest time yet.
            due += (length if moment is None or latest is None else max(moment - latest, 0)) / speed
            latest = moment if moment is None or latest is None else max(moment, latest)
            sleep(max(due - monotonic(), 0))
            with suppress(AudioError):
                length = len(item.segment.samples()) / SAMPLE_RATE
        yield item


def await_label(
    client: Client, sent: Arrival, meanwhile: Callable[[Event], object] | None = None
) -> LabelEvent:
    """The label of a segment that was just sent. Other events go to `meanwhile`."""
    deadline = monotonic() + TIMEOUT_SECONDS
    while monotonic() < deadline and (event := client.next_event(deadline - monotonic())):
        if event.type == "label" and (event.stream, event.sent_id or event.id) == (
            sent.stream,
            sent.segment.sent_id,
        ):
            return event
        if meanwhile:
            meanwhile(event)
    raise BrokerError(
        f"{sent.segment.source.path}: sent, but no label came in {TIMEOUT_SECONDS:g} s: "
        f"see whether the daemon of stream {sent.stream!r} is running, and its log"
    )
