"""A line for each turn and each correction, where there is no screen to redraw."""

import typer

from streamclust.cli.terminal import printable
from streamclust.stream.events import Event, LabelEvent


class Lines:
    def __init__(self) -> None:
        self._printed: dict[str, tuple[str, str | None]] = {}  # each turn's start and speaker

    def __call__(self, event: Event) -> None:
        if isinstance(event, LabelEvent):
            start = clock(start_of(event))
            self._printed[event.id] = start, event.speaker
            voice = f"{event.name or event.speaker}  {event.confidence or 0:.2f}"
            outcome = voice if event.speaker else event.reason
            typer.echo(printable(f"{start:>5}  {event.duration or 0:4.1f} s  {outcome}"))
            return
        for id, speaker in event.changed.items():
            start, was = self._printed.get(id, ("", speaker))
            if was != speaker:
                self._printed[id] = start, speaker
                typer.echo(printable(f"{'':7}corrected: the turn at {start} is {speaker}, not {was}"))


def start_of(label: LabelEvent) -> float:
    """Seconds since the microphone was opened."""
    start = label.meta.get("start") if isinstance(label.meta, dict) else None
    return start if isinstance(start, int | float) else 0.0


def clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02d}"
