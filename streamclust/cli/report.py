"""A replay's transcripts as a page of pictures."""

from collections.abc import Mapping
from pathlib import Path

from streamclust.dashboard.report import report_html
from streamclust.dashboard.view import DrawnTurn, Point, Snapshot, StreamView
from streamclust.stream.engine import Stream
from streamclust.stream.transcript import Transcript


def write_report(path: Path, transcripts: Mapping[str, Transcript], streams: Mapping[str, Stream]) -> None:
    views = [_view(transcript, streams[name]) for name, transcript in transcripts.items()]
    path.write_text(report_html(views), encoding="utf-8")


def _view(transcript: Transcript, stream: Stream) -> StreamView:
    turns = [
        DrawnTurn.of(turn.label, turn.speaker)
        for turn in transcript.turns
        if turn.label.status != "duplicate"
    ]
    estimates = [Point(each.segments, each.quality, true_k=each.true_k) for each in transcript.checkpoints]
    return Snapshot.of(stream).view(turns, estimates)
