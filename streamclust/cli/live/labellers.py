"""Where turns get their labels: in this process, or from a daemon."""

import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future

from streamclust.agent.client import Client
from streamclust.agent.requester import TIMEOUT_SECONDS
from streamclust.errors import BrokerError
from streamclust.stream.engine import Pace, Stream
from streamclust.stream.events import Event
from streamclust.stream.reclustering import JobResult
from streamclust.stream.segment import Segment


class LocalLabeller:
    """Re-clusters in the background, so that the meter and the labels never wait."""

    def __init__(self, stream: Stream, background: Executor) -> None:
        self._stream, self._background = stream, background
        self._labels: list[Event] = []
        self._job: Future[JobResult] | None = None

    def send(self, segment: Segment) -> None:
        self._labels.append(self._stream.add(segment))

    def poll(self) -> Iterator[Event]:
        """The events that are ready."""
        yield from self._collect(wait=False)
        if not self._job and self._stream.is_due(Pace.EAGER):
            self._job = self._background.submit(self._stream.plan().run)

    def finish(self) -> Iterator[Event]:
        yield from self._collect(wait=True)
        if self._stream.is_due(Pace.NOW):
            yield self._stream.recluster()

    def _collect(self, wait: bool) -> Iterator[Event]:
        while self._labels:
            yield self._labels.pop(0)
        if self._job and (wait or self._job.done()):
            job, self._job = self._job, None
            if clustering := self._stream.apply(job.result()):
                yield clustering


class DaemonLabeller:
    def __init__(self, stream: str, client: Client) -> None:
        client.require_daemon()
        client.listen(stream, "label", "clustering")
        self._stream, self._client = stream, client
        self._deadlines: dict[str, float] = {}  # of the turns that have no label yet, oldest first

    def send(self, segment: Segment) -> None:
        self._client.send(self._stream, segment)
        self._deadlines[segment.sent_id] = time.monotonic() + TIMEOUT_SECONDS

    def poll(self, wait: float = 0) -> Iterator[Event]:
        """The events that are ready. Labels of what others send to the stream are left out."""
        while event := self._client.next_event(wait):
            wait = 0
            if event.type == "clustering" or self._deadlines.pop(event.sent_id or event.id, 0.0) > 0:
                yield event
        if self._deadlines and time.monotonic() > min(self._deadlines.values()):
            raise BrokerError(
                f"a turn was sent, but no label came in {TIMEOUT_SECONDS:g} s: "
                f"see whether the daemon of stream {self._stream!r} is running, and its log"
            )

    def finish(self) -> Iterator[Event]:
        while self._deadlines:
            yield from self.poll(wait=1)
