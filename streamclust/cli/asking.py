"""What the commands that talk to a daemon have in common."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclust.agent.settings import BrokerSettings
from streamclust.cli.terminal import printable
from streamclust.errors import InputError, SpeakerError

if TYPE_CHECKING:
    from streamclust.agent.client import Client
    from streamclust.stream.events import Message

AudioFiles = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Audio of this one voice.")]
JsonLines = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]


@contextmanager
def daemon_client(broker: BrokerSettings) -> Iterator["Client"]:
    from streamclust.agent.client import Client

    with Client(broker) as client:
        client.require_daemon()
        yield client


@contextmanager
def enrolling(files: Sequence[Path]) -> Iterator[list[bytes]]:
    """The files' bytes. A refusal knows a recording only by its number, and gets its name here."""
    from streamclust.sources.arrival import read_bounded

    audio = []
    for path in files:
        try:
            audio.append(read_bounded(path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    try:
        yield audio
    except SpeakerError as error:
        cause = re.sub(
            r"(?:^|(?<= and ))recording (\d+)", lambda found: str(files[int(found[1]) - 1]), str(error)
        )
        raise SpeakerError(cause) from error


def print_json(messages: Iterable["Message"]) -> None:
    for message in messages:
        print(message.model_dump_json(ensure_ascii=True))


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], numbers: Sequence[str] = ()
) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, justify="right" if column in numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else cell)) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 10_000  # a pipe gets whole lines
    console.print(table)


def local_time(epoch_seconds: float | None, form: str = "%Y-%m-%d %H:%M") -> str:
    if epoch_seconds is None:
        return ""
    try:
        return datetime.fromtimestamp(epoch_seconds).strftime(form)
    except (ValueError, OverflowError, OSError):  # a sender's clock can say anything
        return f"{epoch_seconds:g}"
