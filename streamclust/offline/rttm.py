"""Who spoke when, as RTTM files have it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from streamclust.arrays import Samples
from streamclust.audio.limits import MAX_SECONDS, SAMPLE_RATE
from streamclust.errors import InputError, MissingExtraError
from streamclust.stream.segment import Segment

COLLAR_SECONDS = 0.25  # on each side of a reference's boundary, as in NIST's scoring
_LONGEST = 1e7  # seconds
_SLACK_SECONDS = 0.5  # by which a turn may end after the audio does


class Span(NamedTuple):
    start: float  # seconds
    end: float
    speaker: str


def rttm_line(recording: str, start: float, end: float, speaker: str) -> str:
    name = "".join(
        char if char.isprintable() and char not in ' %"' else quote(char, errors="surrogateescape")
        for char in recording
    )
    return f"SPEAKER {name} 1 {start:.3f} {end - start:.3f} <NA> <NA> {speaker} <NA> <NA>"


def read_rttm(path: Path, recording: str) -> list[Span]:
    """The turns of the file's only recording, or else of the one of that name, by their start."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as that") from error
    recordings: dict[str, list[Span]] = {}
    for number, fields in enumerate(map(str.split, lines), 1):
        if not fields or not fields[0].strip('"').upper().startswith("SPEAKER"):
            continue
        try:
            recordings.setdefault(unquote(fields[1]), []).append(_span(fields))
        except (ValueError, IndexError) as error:
            example = rttm_line("call", 1.5, 3.75, "S1")
            raise InputError(
                f"{path}, line {number}: give seconds, and a speaker without spaces: {example}"
            ) from error
    if not recordings:
        raise InputError(f"{path} has no SPEAKER lines: is it RTTM?")
    if len(recordings) > 1 and recording not in recordings:
        raise InputError(f"{path} is of {len(recordings)} recordings, and none is called {recording!r}")
    return sorted(recordings.get(recording) or next(iter(recordings.values())))


def _span(fields: Sequence[str]) -> Span:
    start, seconds = float(fields[3]), float(fields[4])
    # A space in a name shifts the fields after it, of which the first is a confidence.
    confidence = 1.0 if len(fields) < 9 or fields[8].upper() == "<NA>" else float(fields[8])
    if len(fields) > 10 or confidence > 1 or not (0 <= start < _LONGEST and 0 <= seconds < _LONGEST):
        raise ValueError
    return Span(start, start + seconds, fields[7])


def segments_of(chunks: Iterable[Samples], spans: Sequence[Span]) -> Iterator[tuple[Segment, str]]:
    """Each turn's audio and speaker. A turn that is too long for a segment is cut into equal parts."""
    pieces = []
    for start, end, speaker in spans:
        bounds = np.linspace(start, end, 2 + int((end - start) / (MAX_SECONDS - 1))).tolist()
        pieces += [Span(*each, speaker) for each in pairwise(bounds)]
    chunks, held, offset = iter(chunks), np.zeros(0, np.float32), 0
    for number, (start, end, speaker) in enumerate(sorted(pieces), 1):
        first, last = round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)
        while offset + len(held) < last and (chunk := next(chunks, None)) is not None:
            past = min(max(first - offset, 0), len(held))
            held, offset = np.concatenate([held[past:], chunk]), offset + past
        if end > (length := (offset + len(held)) / SAMPLE_RATE) + _SLACK_SECONDS:
            raise InputError(f"a turn goes on to {end:.1f} s, and the audio ends at {length:.1f} s")
        yield Segment(held[first - offset : last - offset], str(number), start), speaker


def error_rates(reference: Iterable[Span], found: Iterable[Span]) -> dict[str, float]:
    """DER and its three parts, as shares of the reference's speech."""
    try:
        from pyannote.core import Annotation, Timeline
        from pyannote.core import Segment as Stretch
        from pyannote.metrics.diarization import DiarizationErrorRate
    except ImportError as error:
        raise MissingExtraError("scoring", "score") from error
    truth, ours = (
        Annotation.from_records(
            (Stretch(start, end), track, who) for track, (start, end, who) in enumerate(spans)
        )
        for spans in (reference, found)
    )
    whole = Timeline([truth.get_timeline().union(ours.get_timeline()).extent()])
    parts = DiarizationErrorRate(collar=2 * COLLAR_SECONDS)(truth, ours, uem=whole, detailed=True)
    if not parts["total"]:
        raise InputError(f"the reference has no turn longer than {2 * COLLAR_SECONDS:g} s")
    rates = {name: parts[name] / parts["total"] for name in ("missed detection", "false alarm", "confusion")}
    return {"DER": sum(rates.values()), **rates}
