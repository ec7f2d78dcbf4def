"""What a running agent can tell of itself. Read it on the event loop."""

from collections import Counter, deque
from dataclasses import dataclass, field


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
