"""`streamclust speakers`: manages a stream's speakers through the daemon."""

import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamclust.agent.settings import BrokerSettings
from streamclust.cli.broker_options import with_broker_options
from streamclust.cli.terminal import printable
from streamclust.errors import InputError, SpeakerError
from streamclust.stream.settings import DEFAULT_STREAM

if TYPE_CHECKING:
    from streamclust.agent.messages import Reply

speakers = typer.Typer(help="List, name, enrol, merge and forget a stream's speakers.", no_args_is_help=True)

Speaker = Annotated[str, typer.Argument(metavar="SPEAKER", help="An id such as S3, or a name.")]
InStream = Annotated[str, typer.Option("--stream", metavar="NAME", help="The speakers' stream.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the daemon's reply as JSON.")]


@speakers.command("list")
@with_broker_options
def list_speakers(broker: BrokerSettings, stream: InStream = DEFAULT_STREAM, as_json: AsJson = False) -> None:
    """Show every speaker that the stream remembers."""
    _show(_ask(broker, stream, action="list"), as_json)


@speakers.command()
@with_broker_options
def name(
    broker: BrokerSettings,
    speaker: Speaker,
    name: Annotated[str, typer.Argument(metavar="NAME", help='"" takes the name away.')],
    stream: InStream = DEFAULT_STREAM,
    as_json: AsJson = False,
) -> None:
    """Name a speaker. A named voice never expires."""
    _show(_ask(broker, stream, action="name", speaker=speaker, name=name or None), as_json)


@speakers.command()
@with_broker_options
def enrol(
    broker: BrokerSettings,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Audio of this one voice.")],
    stream: InStream = DEFAULT_STREAM,
    as_json: AsJson = False,
) -> None:
    """Teach the stream a named voice, best from audio of the same radios."""
    try:
        reply = _ask(broker, stream, action="enrol", name=name, audio_base64=list(map(_read, files)))
    except SpeakerError as error:  # the daemon knows a file only by its number
        cause = re.sub(r"^recording (\d+)", lambda found: str(files[int(found[1]) - 1]), str(error))
        raise SpeakerError(cause) from error
    _show(reply, as_json)


@speakers.command()
@with_broker_options
def merge(
    broker: BrokerSettings,
    speaker: Speaker,
    into: Annotated[str, typer.Argument(metavar="INTO", help="The speaker that remains.")],
    stream: InStream = DEFAULT_STREAM,
    as_json: AsJson = False,
) -> None:
    """Say that two speakers are one person."""
    _show(_ask(broker, stream, action="merge", speaker=speaker, into=into), as_json)


@speakers.command()
@with_broker_options
def forget(
    broker: BrokerSettings, speaker: Speaker, stream: InStream = DEFAULT_STREAM, as_json: AsJson = False
) -> None:
    """Remove a voice for good: its voiceprints, its name and its labels."""
    _show(_ask(broker, stream, action="forget", speaker=speaker), as_json)


def _read(path: Path) -> bytes:
    from streamclust.sources.arrival import read_bounded

    try:
        return read_bounded(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _ask(broker: BrokerSettings, stream: str, **fields: Any) -> "Reply":
    from streamclust.agent.client import Client
    from streamclust.agent.messages import Control, build

    control = build(Control, fields)
    with Client(broker) as client:
        client.require_daemon()
        return client.request(stream, control)


def _show(reply: "Reply", as_json: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if as_json:
        print(reply.model_dump_json(ensure_ascii=True))
        return
    if not reply.speakers:
        print(f"Stream '{printable(reply.stream)}' has no speakers. --stream chooses another.")
        return
    table = Table(box=None, pad_edge=False)
    for column in ("Speaker", "Name", "Segments", "Seconds", "In window", "Last heard", "Radios"):
        table.add_column(
            column, justify="right" if column in ("Segments", "Seconds") else "left", overflow="fold"
        )
    for each in reply.speakers:
        cells = [each.speaker, each.name or "", each.segments, f"{each.seconds:.0f}"]
        cells += ["yes" if each.present else "no", _local_time(each.last_time), ", ".join(each.radios)]
        table.add_row(*(Text(printable(cell)) for cell in cells))
    Console().print(table)


def _local_time(epoch_seconds: float | None) -> str:
    if epoch_seconds is None:
        return ""
    try:
        return f"{datetime.fromtimestamp(epoch_seconds):%Y-%m-%d %H:%M}"
    except (ValueError, OverflowError, OSError):  # a sender's clock can say anything
        return f"{epoch_seconds:g}"
