"""The two ways from a whole recording to who spoke when."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from streamclust.arrays import Samples
from streamclust.audio.features import FRAMES_PER_SECOND
from streamclust.clustering.method import MixtureMethod
from streamclust.errors import NoSpeechError
from streamclust.mixture.blocks import Block, read_blocks
from streamclust.mixture.sweep import cluster_blocks, size_for
from streamclust.model.model import Model
from streamclust.offline.rttm import Span
from streamclust.sources.live.cutter import TurnCutter
from streamclust.sources.live.turn import SpokenTurn
from streamclust.stream.engine import Stream
from streamclust.stream.events import ClusteringEvent
from streamclust.stream.segment import Segment
from streamclust.stream.settings import StreamSettings
from streamclust.stream.transcript import Transcript


def by_turns(
    chunks: Iterable[Samples], model: Model, settings: StreamSettings
) -> tuple[list[Span], ClusteringEvent]:
    """Cut as the microphone does, and label as the daemon does. Also gives the last clustering."""
    stream, transcript, times = Stream(model=model, settings=settings), Transcript(), []
    for number, turn in enumerate(turn for turn in _turns(chunks, model) if turn.voiceprint):
        times.append((turn.start, turn.end))
        for event in stream.feed(Segment(turn.samples, id=str(number), voiceprint=turn.voiceprint)):
            transcript.take(event)
    if not times:
        raise NoSpeechError
    transcript.take(clustering := stream.recluster())
    pairs = zip(times, transcript.turns, strict=True)
    return [Span(*time, turn.speaker) for time, turn in pairs if turn.speaker], clustering


def by_blocks(
    chunks: Iterable[Samples], model: Model, method: MixtureMethod, track: Callable[..., Iterable[Any]]
) -> list[Span]:
    """Of the model, only the speech detector is used. `track` shows the progress of what it wraps."""
    blocks = read_blocks(chunks, model.extractor.front_end, model.extractor.detector)
    rows = [block.rows for block in blocks]
    speakers = cluster_blocks(rows, method, lambda sweep: track(sweep, total=size_for(rows).speakers))
    return spans_of(blocks, speakers.tolist())


def spans_of(blocks: Iterable[Block], speakers: Iterable[int]) -> list[Span]:
    spans: list[Span] = []
    for block, speaker in zip(blocks, speakers, strict=True):
        span = Span(block.start / FRAMES_PER_SECOND, block.end / FRAMES_PER_SECOND, f"S{speaker + 1}")
        if spans and (spans[-1].end, spans[-1].speaker) == (span.start, span.speaker):
            span = span._replace(start=spans.pop().start)
        spans.append(span)
    return spans


def _turns(chunks: Iterable[Samples], model: Model) -> Iterator[SpokenTurn]:
    cutter = TurnCutter(model, live=False)
    for chunk in chunks:
        yield from cutter.feed(chunk)
    yield from cutter.finish()
