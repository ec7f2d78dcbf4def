"""Final labels, as RTTM and as CSV."""

import csv
from collections.abc import Mapping
from pathlib import Path

from streamclust.offline.rttm import rttm_line
from streamclust.sources.cells import guarded_row
from streamclust.stream.transcript import Transcript

_CSV_COLUMNS = (
    *("stream", "id", "time", "duration", "status", "speaker", "usable", "first_speaker", "confidence"),
    *("radio_id", "true_speaker", "path", "start", "end", "reason", "name"),
)


def write_rttm(path: Path, transcripts: Mapping[str, Transcript]) -> None:
    """Each stream is one recording that begins at its first turn. A turn with no time follows the last."""
    with path.open("w", encoding="utf-8") as file:
        for stream, transcript in transcripts.items():
            labels = [turn.label for turn in transcript.turns]
            origin, end = min((label.time for label in labels if label.time is not None), default=0.0), 0.0
            for label, turn in zip(labels, transcript.turns, strict=True):
                start = end if label.time is None else label.time - origin
                end = start + (label.duration or 0.0)
                for part in turn.parts() if label.status == "labelled" else ():
                    file.write(
                        rttm_line(stream, start + part.start, start + part.end, str(part.speaker)) + "\n"
                    )


def write_csv(path: Path, transcripts: Mapping[str, Transcript]) -> None:
    """A row for every segment. `usable` is its speaker's flag in the last clustering."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, _CSV_COLUMNS, extrasaction="ignore")
        writer.writeheader()
        for transcript in transcripts.values():
            speakers = transcript.clustering.speakers if transcript.clustering else []
            usable = {each.speaker: str(each.usable).lower() for each in speakers}
            for turn in transcript.turns:
                row = dict(turn.label) | dict(turn.label.source)
                row |= {"speaker": turn.speaker, "usable": usable.get(turn.speaker or "")}
                row |= {
                    "first_speaker": turn.label.speaker,
                    "true_speaker": turn.truth,
                    "name": transcript.names.get(turn.speaker or ""),
                }
                writer.writerow(guarded_row(row))
