"""What the live page needs and a stream does not keep: past estimates, unlabelled segments and audio."""

import itertools
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import JsonValue

from streamclust.agent.work.delivery import Outcome
from streamclust.dashboard.clips import Clips
from streamclust.dashboard.view import DrawnTurn, Point, Snapshot
from streamclust.errors import InputError
from streamclust.stream.events import ClusteringEvent, LabelEvent
from streamclust.stream.names import check_stream_name

MAX_ESTIMATES = 200  # for each stream
MAX_UNLABELLED = 50  # for each stream
MAX_STREAMS = 5000  # past which the longest silent is no longer listed
_HOUR_MINUTES = 60


@dataclass
class StreamActivity:
    """Of one stream."""

    version: int = 0  # changes whenever the page would
    revision: int = 0
    speakers: int = 0
    usable_speakers: int = 0
    heard: float | None = None  # when its last segment came, since the start
    traffic: Counter[int] = field(default_factory=Counter)  # recent segments, by the minute
    first_labelled: str | None = None  # since the start
    last_labelled: str | None = None
    estimates: deque[Point] = field(default_factory=lambda: deque(maxlen=MAX_ESTIMATES))
    # Each with the id that it came after.
    unlabelled: dict[str, tuple[str | None, DrawnTurn]] = field(default_factory=dict)

    def note_segment(self) -> None:
        self.heard = time.time()
        self.traffic[minute := int(self.heard // 60)] += 1
        for old in [each for each in self.traffic if each <= minute - _HOUR_MINUTES]:
            del self.traffic[old]

    def overview(self) -> dict[str, JsonValue]:
        since = time.time() // 60 - _HOUR_MINUTES
        return {
            "version": self.version,
            "heard": self.heard,
            "last_hour": sum(count for minute, count in self.traffic.items() if minute > since),
            "speakers": self.speakers,
            "usable_speakers": self.usable_speakers,
            "quality": self.estimates[-1].quality.model_dump() if self.estimates else None,
        }


class Board:
    """Use it on the event loop."""

    def __init__(self) -> None:
        self.activities: dict[str, StreamActivity] = {}  # the longest silent first
        self.clips = Clips()
        self._versions = itertools.count(time.time_ns() // 1000)  # so a restart repeats none

    def observe(self, outcome: Outcome) -> None:
        event = outcome.event
        self.clips.forget(event.stream, outcome.forgotten)
        if isinstance(event, ClusteringEvent):
            self.clips.follow(event)
            self.note_clustering(event)
        elif isinstance(event, LabelEvent) and _is_stream_name(event.stream):
            self._note_label(event)
            if outcome.arrival and event.status != "rejected":
                self.clips.add(event, outcome.arrival.segment)

    def touch(self, stream: str) -> StreamActivity:
        activity = self.activities[stream] = self.activities.pop(stream, StreamActivity())
        activity.version = next(self._versions)
        if len(self.activities) > MAX_STREAMS:
            del self.activities[next(iter(self.activities))]
        return activity

    def note_clustering(self, clustering: ClusteringEvent) -> None:
        activity = self.touch(clustering.stream)
        if clustering.revision > activity.revision:  # the latest one is also repeated
            activity.revision, activity.speakers = clustering.revision, len(clustering.speakers)
            activity.usable_speakers = sum(each.usable for each in clustering.speakers)
            activity.estimates.append(Point(len(clustering.labels), clustering.quality, time.time()))

    def turns(self, snapshot: Snapshot, has_audio: Callable[[str], bool]) -> list[DrawnTurn]:
        """The window, with the recent unlabelled segments where they came."""
        following: dict[str | None, list[DrawnTurn]] = {}
        activity = self.activities.get(snapshot.stream, StreamActivity())
        for after, turn in activity.unlabelled.values():
            following.setdefault(after, []).append(turn)
        turns = []
        for id, started, duration, speaker, _ in snapshot.window:
            if id == activity.first_labelled:
                turns += following.pop(None, [])
            clip = self.clips.find(snapshot.stream, id)
            turns.append(
                DrawnTurn.of(clip.label, speaker) if clip else DrawnTurn(id, started, duration, speaker)
            )
            turns += following.pop(id, [])
        # The turn before these has gone, or came before the start.
        for turn in itertools.chain(*following.values()):
            later = (place for place, other in enumerate(turns) if (other.time or 0) > (turn.time or 0))
            turns.insert(next(later, len(turns)), turn)
        for turn in turns:
            turn.playable = has_audio(turn.id)
        return turns

    def _note_label(self, label: LabelEvent) -> None:
        activity = self.touch(label.stream)
        activity.note_segment()
        activity.unlabelled.pop(label.id, None)
        if label.status == "labelled":
            activity.first_labelled, activity.last_labelled = activity.first_labelled or label.id, label.id
        elif label.status != "duplicate":
            turn = DrawnTurn.of(label, None)
            turn.time = turn.time or time.time()
            activity.unlabelled[label.id] = activity.last_labelled, turn
            if len(activity.unlabelled) > MAX_UNLABELLED:
                del activity.unlabelled[next(iter(activity.unlabelled))]


def _is_stream_name(name: str) -> bool:
    """A rejection may be for the name itself."""
    try:
        check_stream_name(name)
    except InputError:
        return False
    return True
