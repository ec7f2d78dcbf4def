"""A line for each event of the demo."""

from rich.console import Console
from rich.text import Text

from streamclust.cli.terminal import printable, speaker_count, speaker_style
from streamclust.stream.events import ClusteringEvent, Event, LabelEvent
from streamclust.stream.transcript import Transcript

_HEADING = f"{'turn':<5} {'label':<6} {'sure':>4}  {'who it was':<12} what they said"
_SHOWN_CORRECTIONS = 6


class Commentary:
    def __init__(self, console: Console) -> None:
        self._console = console
        self.transcript = Transcript()
        console.print(_HEADING, style="bold")

    def turn(self, label: LabelEvent, truth: str | None, words: str) -> None:
        self.transcript.take(label, truth)
        confidence = "" if label.confidence is None else f"{label.confidence:.2f}"
        line = Text.assemble(
            f"{label.id:<5} ",
            (f"{label.speaker or '-':<6}", speaker_style(label.speaker)),
            f" {confidence:>4}  {truth or '':<12} ",
            (label.reason or words, "dim"),
        )
        if self._console.is_terminal:
            line.truncate(self._console.width, overflow="ellipsis")
        self._console.print(line)

    def other(self, event: Event) -> None:
        """Whatever else the daemon says: clusterings, and labels of audio that others send it."""
        if isinstance(event, ClusteringEvent):
            self._clustering(event)

    def _clustering(self, clustering: ClusteringEvent) -> None:
        before = {turn.label.id: turn.speaker for turn in self.transcript.turns}
        self.transcript.take(clustering)
        true_k, quality = self.transcript.checkpoints[-1].true_k, clustering.quality
        verdict = ("usable", "green") if quality.usable else (f"not usable: {quality.reason}", "yellow")
        found = speaker_count(len(clustering.speakers))
        figures = f"{found}, estimated K {quality.k:.2f}, true K {true_k or 0:.2f}"
        self._console.print(Text.assemble((f"{'':6}re-clustered: {figures}, ", "bold"), verdict))
        moved = [
            f"{id} {before[id]}>{now}" for id, now in clustering.changed.items() if before.get(id, now) != now
        ]
        if moved:
            more = len(moved) - _SHOWN_CORRECTIONS
            listed = ", ".join(moved[:_SHOWN_CORRECTIONS]) + (f" and {more} more" if more > 0 else "")
            self._console.print(printable(f"{'':6}corrected: {listed}"))
