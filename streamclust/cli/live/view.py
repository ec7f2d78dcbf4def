"""The screen of `mic`: level, turns, speakers and the estimate."""

from collections import Counter
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.layout import Layout
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from streamclust.cli.live.conversation import Conversation
from streamclust.cli.live.lines import clock, start_of
from streamclust.cli.live.meter import FLOOR_DB
from streamclust.cli.terminal import printable, speaker_style
from streamclust.quality.result import OUT_OF_DOMAIN, rounded_down
from streamclust.sources.live.keyed import KeyedCutter
from streamclust.stream.transcript import Transcript, TranscriptTurn

_SPEAKERS_COLUMNS = 33
_NARROW_COLUMNS = 76  # below this, the speakers are left out
_NAME_COLUMNS = 10
_LOUD_DB, _TOO_LOUD_DB = -12, -4
_FULL_BAR_SECONDS = 8


@dataclass(frozen=True)
class View:
    conversation: Conversation
    title: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        inner = options.update(width=options.max_width - 4, height=None)
        top, bottom = self._level(inner.max_width), self._estimate()
        top_rows, bottom_rows = (len(console.render_lines(part, inner)) + 2 for part in (top, bottom))
        rows = max((options.height or console.height) - top_rows - bottom_rows - 2, 1)
        beside = _SPEAKERS_COLUMNS if options.max_width >= _NARROW_COLUMNS else 0
        middle, screen = Layout(), Layout()
        middle.split_row(
            Layout(_panel(self._turns(rows, inner.max_width - beside), "Turns")),
            Layout(_panel(self._speakers(rows), "Speakers"), size=beside, visible=bool(beside)),
        )
        keys = "Space starts and ends a turn · Ctrl-C stops" if self._keyed else "Ctrl-C stops"
        screen.split_column(
            Layout(_panel(top, printable(self.title)), size=top_rows),
            middle,
            Layout(_panel(bottom, "Quality", keys), size=bottom_rows),
        )
        yield screen

    @property
    def _keyed(self) -> bool:
        return isinstance(self.conversation.cutter, KeyedCutter)

    def _level(self, width: int) -> RenderableType:
        meter, speaking = self.conversation.meter, self.conversation.cutter.open_since is not None
        idle = "○ key off " if self._keyed else "○ listening"
        line = Text.assemble((f"{'● speaking' if speaking else idle:<13}", "bold red" if speaking else ""))
        cells = max(width - 28, 4)
        for cell in range(cells):
            level = FLOOR_DB * (1 - cell / cells)
            colour = "red" if level >= _TOO_LOUD_DB else "yellow" if level >= _LOUD_DB else "green"
            line.append(*(("■", colour) if level < meter.level_db else ("·", "dim")))
        line.append(f" {round(meter.level_db):3d} dB {clock(meter.seconds):>7}")
        return Group(line, Text(meter.advice, "bold yellow")) if meter.advice else line

    def _turns(self, rows: int, width: int) -> RenderableType:
        transcript, since = self.conversation.transcript, self.conversation.cutter.open_since
        if not transcript.turns and since is None:
            how = "Press Space, speak, and press it again." if self._keyed else "Say a sentence or two."
            return Text(f"{how} Then let someone else speak. Each turn appears here as it ends.", "dim")
        shown = transcript.turns[max(len(transcript.turns) - rows + (since is not None), 0) :]
        names = _names(transcript)
        who = [names.get(turn.speaker or "", turn.speaker or "-") for turn in shown]
        name_columns = min(max([3, *map(len, who)]), _NAME_COLUMNS)
        bar_columns = max(width - name_columns - 25, 2)

        def line(start: float, name: str, seconds: float, style: str, note: Text, cell: str = "━") -> Text:
            label = Text(name, style)
            label.truncate(name_columns, overflow="ellipsis", pad=True)
            bar = cell * max(round(min(seconds / _FULL_BAR_SECONDS, 1) * bar_columns), 1)
            parts = (f"{clock(start):>5} ", "dim"), label, (f" {bar:<{bar_columns}}", style)
            return Text.assemble(*parts, f" {seconds:4.1f} s  ", note, no_wrap=True, overflow="ellipsis")

        lines = [
            line(
                start_of(turn.label), name, turn.label.duration or 0, speaker_style(turn.speaker), _note(turn)
            )
            for turn, name in zip(shown, who, strict=True)
        ]
        if since is not None:
            lines.append(line(since, "…", self.conversation.meter.seconds - since, "dim", Text(), "╌"))
        return Group(*lines)

    def _speakers(self, rows: int) -> RenderableType:
        transcript = self.conversation.transcript
        turns: Counter[str] = Counter()
        seconds: dict[str, float] = {}
        for turn in transcript.turns:
            if turn.speaker:
                turns[turn.speaker] += 1
                seconds[turn.speaker] = seconds.get(turn.speaker, 0) + (turn.label.duration or 0)
        if not turns:
            return Text("Nobody yet.", "dim")
        judged = transcript.clustering.speakers if transcript.clustering else []
        usable, names = {each.speaker for each in judged if each.usable}, _names(transcript)
        columns = (Column(name, justify="right", no_wrap=True) for name in ("turns", "time", "usable"))
        who = Column("who", no_wrap=True, ratio=1)
        table = Table(who, *columns, box=None, padding=(0, 2, 0, 0), pad_edge=False, header_style="dim")
        table.expand = True
        listed = sorted(turns, key=lambda speaker: -seconds[speaker])
        listed = listed if len(listed) < rows else listed[: max(rows - 2, 0)]
        for speaker in listed:
            verdict = Text("yes", "green") if speaker in usable else Text("no", "dim")
            name = Text(names.get(speaker, speaker), speaker_style(speaker))
            table.add_row(name, str(turns[speaker]), clock(seconds[speaker]), verdict)
        more = len(turns) - len(listed)
        return Group(table, Text(f"and {more} more", "dim")) if more else table

    def _estimate(self) -> RenderableType:
        clustering = self.conversation.transcript.clustering
        if not clustering or not clustering.labels:
            return Text("K, from 0 to 1, will say how well the labels are likely to match the voices.", "dim")
        quality = clustering.quality
        figures = Text.assemble(
            "Estimated K ",
            (f"{quality.k:.2f}", "bold"),
            f", very likely {rounded_down(quality.k_low)} or more",
        )
        if quality.usable:
            return Group(figures, Text.assemble(("Usable", "bold green"), ": the labels can be acted on"))
        heading = "Not usable" if quality.reason == OUT_OF_DOMAIN else "Needs more turns"
        return Group(figures, Text.assemble((heading, "bold yellow"), f": {printable(quality.reason)}"))


def _panel(content: RenderableType, title: str, foot: str | None = None) -> Panel:
    return Panel(
        content,
        title=Text(title, "bold not dim"),
        title_align="left",
        subtitle=Text(foot, "not dim") if foot else None,
        subtitle_align="right",
        border_style="dim",
    )


def _note(turn: TranscriptTurn) -> Text:
    if not turn.speaker:
        return Text(turn.label.status.replace("_", " "), "dim")
    if turn.speaker != turn.label.speaker:
        return Text(f" was {printable(turn.label.speaker)}", "italic")
    return Text(f"{turn.label.confidence or 0:4.0%} sure", "dim")


def _names(transcript: Transcript) -> dict[str, str]:
    speakers = transcript.clustering.speakers if transcript.clustering else []
    return {each.speaker: printable(each.name) for each in speakers if each.name}
