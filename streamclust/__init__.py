"""Streaming speaker diarization for push-to-talk audio.

from streamclust import Segment, Stream

stream = Stream()
for path in paths:
    stream.feed(Segment(path.read_bytes(), id=path.stem))
clustering = stream.recluster()
print(clustering.labels, clustering.quality)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamclust.agent.agent import Agent as Agent
    from streamclust.clustering.method import Method as Method
    from streamclust.errors import StreamclustError as StreamclustError
    from streamclust.model.folder import load_model as load_model
    from streamclust.offline.assessment import assess as assess
    from streamclust.sources.arrival import Arrival as Arrival
    from streamclust.stream.engine import Stream as Stream
    from streamclust.stream.events import ClusteringEvent as ClusteringEvent
    from streamclust.stream.events import LabelEvent as LabelEvent
    from streamclust.stream.events import MatchEvent as MatchEvent
    from streamclust.stream.events import TurnEvent as TurnEvent
    from streamclust.stream.people import People as People
    from streamclust.stream.segment import Segment as Segment
    from streamclust.stream.settings import StreamSettings as StreamSettings

# Imported on first use, so that the command line starts without numpy.
_HOMES = {
    "Agent": "agent.agent",
    "Arrival": "sources.arrival",
    "ClusteringEvent": "stream.events",
    "LabelEvent": "stream.events",
    "MatchEvent": "stream.events",
    "Method": "clustering.method",
    "People": "stream.people",
    "Segment": "stream.segment",
    "Stream": "stream.engine",
    "StreamSettings": "stream.settings",
    "StreamclustError": "errors",
    "TurnEvent": "stream.events",
    "assess": "offline.assessment",
    "load_model": "model.folder",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
