"""What a running agent can tell of itself. Read it on the event loop."""

import math
import time
from collections import Counter, deque
from dataclasses import dataclass, field

from streamclust.stream.events import LabelEvent

STALLED_SECONDS = 60.0  # without a commit; even an idle agent makes one every second
LOSS_SECONDS = 3600.0  # for which a loss counts against the health
_MOST_STREAMS = 1000  # whose rejections are counted: a sender can make up any number of names


@dataclass
class Timing:
    count: int = 0
    total_seconds: float = 0.0
    recent: deque[float] = field(default_factory=lambda: deque(maxlen=1000))

    def add(self, seconds: float) -> None:
        self.count += 1
        self.total_seconds += seconds
        self.recent.append(seconds)


@dataclass
class Counters:
    segments: Counter[str] = field(default_factory=Counter)  # committed labels, by status
    latency: Timing = field(default_factory=Timing)  # from the receipt of a segment to its label's commit
    reclustering: Timing = field(default_factory=Timing)
    last_commit: float = 0.0  # by the monotonic clock; there is one every second while all is well
    reading_since: float = math.inf  # likewise, while labels wait for a message's audio to be read
    problem: str | None = None  # why nothing can be committed just now
    connected: bool | None = None  # and subscribed; None with no broker
    dropped: int = 0  # QoS 0 messages for which there was no room
    refused_uploads: int = 0
    unremoved: int = 0  # recorded files of forgotten voices
    losses: Counter[str] = field(default_factory=Counter)  # times that messages may have been lost, by kind
    troubles: dict[str, str] = field(default_factory=dict)  # what is amiss though labels go on, by its source
    risks: dict[str, str] = field(default_factory=dict)  # how the broker can lose messages, by kind
    rejections: dict[str, tuple[int, str | None]] = field(default_factory=dict)  # in a row; the last cause
    http: str | None = None  # the dashboard's address
    instance: str | None = None
    _latest_losses: dict[str, tuple[float, str]] = field(default_factory=dict)

    def note_label(self, label: LabelEvent) -> None:
        self.segments[label.status] += 1
        count, _ = self.rejections.pop(label.stream, (0, None))
        if label.status == "rejected" and len(self.rejections) < _MOST_STREAMS:
            self.rejections[label.stream] = count + 1, label.reason

    def note_trouble(self, source: str, trouble: str | None) -> None:
        if trouble:
            self.troubles[source] = trouble
        else:
            self.troubles.pop(source, None)

    def note_loss(self, kind: str, loss: str) -> None:
        self.losses[kind] += 1
        self._latest_losses[kind] = time.monotonic(), loss

    def faults(self) -> list[str]:
        """What is amiss though labels go on, and recent losses."""
        since = time.monotonic() - LOSS_SECONDS
        return [
            *self.troubles.values(),
            *(loss for when, loss in self._latest_losses.values() if when > since),
        ]

    def problems(self) -> list[str]:
        """All that makes the daemon unhealthy."""
        found = ["the broker is not connected"] if self.connected is False else []
        if self.problem:
            found.append(self.problem)
        elif time.monotonic() - self.last_commit > STALLED_SECONDS:
            found.append(f"no work has been committed for over {STALLED_SECONDS:g} s")
        if time.monotonic() - self.reading_since > STALLED_SECONDS:
            found.append(f"labels have waited over {STALLED_SECONDS:g} s for one message's audio to be read")
        return found + self.faults()
