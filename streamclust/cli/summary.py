"""A stream's result, for people to read. With the truth, it also says how well the estimate did."""

import math
from collections import Counter
from collections.abc import Iterator

from rich.console import Console
from rich.table import Column, Table

from streamclust.cli.terminal import printable, speaker_count
from streamclust.quality.result import rounded_down
from streamclust.stream.events import ClusteringEvent
from streamclust.stream.transcript import Transcript

MIN_SCORED_SEGMENTS = 20  # smaller windows are many and trivial, and would swamp the figures
GOOD_K = 0.9  # a clustering that the gate should let through


def print_summary(console: Console, stream: str, transcript: Transcript, min_k: float) -> None:
    statuses = Counter(turn.label.status for turn in transcript.turns)
    counts = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in statuses.most_common())
    console.print(f"Stream {printable(stream)}: {counts}", style="bold")
    clustering = transcript.clustering
    if not clustering or not clustering.labels:
        return
    console.print(speaker_table(clustering, transcript.true_voices()))
    print_estimate(console, clustering)
    for line in against_truth(transcript, min_k):
        console.print(line)


def print_estimate(console: Console, clustering: ClusteringEvent, fault: str | None = None) -> None:
    """A `fault` of the input outweighs the estimate."""
    quality = clustering.quality
    console.print(
        f"Estimated K {quality.k:.2f} (very likely {rounded_down(quality.k_low)} or more), "
        f"{speaker_count(len(clustering.speakers))} by {clustering.method}"
    )
    reason = fault or quality.reason
    console.print(f"Not usable: {reason}" if reason else "Usable", style="yellow" if reason else "green")


def speaker_table(clustering: ClusteringEvent, voices: dict[str, Counter[str]]) -> Table:
    numbers = (Column(name, justify="right") for name in ("turns", "seconds", "purity"))
    table = Table("speaker", *numbers, "usable", box=None, padding=(0, 0, 0, 2))
    has_radios = any(speaker.radios for speaker in clustering.speakers)
    has_names = any(speaker.name for speaker in clustering.speakers)
    for heading in ["name"] * has_names + ["radios"] * has_radios + ["truth"] * bool(voices):
        table.add_column(heading)
    for speaker in sorted(clustering.speakers, key=lambda speaker: -speaker.seconds):
        cells = [speaker.speaker, str(speaker.segments), f"{speaker.seconds:.1f}", f"{speaker.purity:.2f}"]
        cells.append("yes" if speaker.usable else f"no, {(speaker.reason or '').partition(':')[0]}")
        if has_names:
            cells.append(speaker.name or "")
        if has_radios:
            cells.append(_first_few(speaker.radios))
        if voices:
            heard = voices.get(speaker.speaker, Counter()).most_common()
            cells.append(_first_few([f"{name} ({count})" for name, count in heard]))
        table.add_row(*map(printable, cells))
    return table


def _first_few(names: list[str], shown: int = 3) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")


def against_truth(transcript: Transcript, min_k: float) -> Iterator[str]:
    """Lines that compare the estimates with the truth; none if it is not known."""
    voices = transcript.true_voices()
    if not transcript.clustering or not voices:
        return
    last, known = transcript.checkpoints[-1], sum(heard.total() for heard in voices.values())
    people = len(set().union(*voices.values()))
    part = "" if known == last.segments else f" (on the {known} of {last.segments} turns that name a speaker)"
    yield f"True K {last.true_k:.2f} against estimated {last.quality.k:.2f}, {people} true speakers{part}"

    scored = [
        (point.true_k, point.quality)
        for point in transcript.checkpoints
        if point.true_k is not None and (point.segments >= MIN_SCORED_SEGMENTS or point is last)
    ]
    error = math.sqrt(sum((true_k - quality.k) ** 2 for true_k, quality in scored) / len(scored))
    held = [true_k >= quality.k_low for true_k, quality in scored]
    right = [true_k >= min_k for true_k, quality in scored if quality.usable]
    found = [quality.usable for true_k, quality in scored if true_k >= GOOD_K]
    usable = [voices.get(each.speaker, Counter()) for each in transcript.clustering.speakers if each.usable]
    covered = sum(heard.total() for heard in usable)
    pure = sum(max(heard.values(), default=0) for heard in usable)
    yield f"  Estimate: off by {error:.2f} (RMS); its lower bound held in {_tally(held)} clusterings"
    yield f"  Gate: {_tally(right)} usable clusterings had a true K of {min_k:g} or more"
    yield f"        {_tally(found)} with a true K of {GOOD_K:g} or more were called usable"
    yield f"  Usable speakers: hold {covered} of {known} turns, {pure} of them from their main voice"


def _tally(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"
