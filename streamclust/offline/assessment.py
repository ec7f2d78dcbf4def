"""The estimate of K for labels that something else has made."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from streamclust.backend.context import EmbeddedTurn
from streamclust.errors import InputError, NoSpeechError
from streamclust.labels import members, numbered
from streamclust.model.folder import load_model
from streamclust.model.model import Model
from streamclust.quality.result import DEFAULT_MIN_K
from streamclust.stream.events import ClusteringEvent
from streamclust.stream.frontend import embed_segments
from streamclust.stream.reports import described_quality, described_speaker
from streamclust.stream.segment import Segment
from streamclust.stream.settings import DEFAULT_STREAM, StreamSettings

MAX_SEGMENTS = 25_000


def assess(
    labelled: Iterable[tuple[Segment | bytes, Hashable]],
    model: Model | None = None,
    min_k: float = DEFAULT_MIN_K,
) -> ClusteringEvent:
    """Of segments in the order of speaking, each with its label. Those without speech are left out.

    A segment without an id goes by its place, from 0. Raises InputError.
    """
    model, min_k = model or load_model(), StreamSettings(min_k=min_k).min_k
    turns: list[EmbeddedTurn] = []
    labels: dict[str, str] = {}
    for place, (given, label) in enumerate(labelled):
        segment = given if isinstance(given, Segment) else Segment(given)
        segment = replace(segment, id=segment.id or str(place))
        segment.check()
        if place == MAX_SEGMENTS:
            raise InputError(f"more than {MAX_SEGMENTS:,} segments cannot be assessed at once")
        if segment.sent_id in labels or label is None:
            fault = "has no label" if label is None else "is there twice: give each its own id"
            raise InputError(f"segment {segment.id!r} {fault}")
        ((_, duration, voiceprint, _, reason, _),) = embed_segments(model.extractor, [segment])
        if duration is None:
            raise InputError(f"segment {segment.id!r}: {reason}")
        if voiceprint:
            turns.append(EmbeddedTurn(voiceprint, segment.time, duration, segment.radio_id))
            labels[segment.sent_id] = str(label)
    if not turns:
        raise NoSpeechError
    clusters, speakers = numbered(labels.values()), []
    result = model.backend.selector(min_k).assess(model.backend.scorer(turns, clusters), clusters, "given")
    for cluster, (label, own) in enumerate(
        zip(dict.fromkeys(labels.values()), members(clusters), strict=True)
    ):
        spoken = [turns[place] for place in own]
        speakers.append(described_speaker(result, cluster, label, None, spoken))
    return ClusteringEvent(
        stream=DEFAULT_STREAM,
        revision=1,
        method=result.method,
        quality=described_quality(result),
        speakers=speakers,
        labels=labels,
        changed={},
        retired={},
    )
