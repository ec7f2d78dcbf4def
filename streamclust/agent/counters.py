"""What a running agent can tell of itself. Read it on the event loop."""

from collections import Counter, deque
from dataclasses import dataclass, field

from streamclust.stream.events import LabelEvent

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
    problem: str | None = None  # why nothing can be committed just now
    connected: bool = False  # and subscribed, if there is a broker
    dropped: int = 0  # QoS 0 messages for which there was no room
    unremoved: int = 0  # recorded files of forgotten voices
    troubles: dict[str, str] = field(default_factory=dict)  # what is amiss though labels go on, by its source
    rejections: dict[str, tuple[int, str | None]] = field(
        default_factory=dict
    )  # in a row, and the last cause
    http: str | None = None  # the dashboard's address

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
