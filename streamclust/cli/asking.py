"""What the commands that talk to a daemon have in common."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclust.agent.settings import BrokerSettings
from streamclust.cli.broker_options import with_broker_options, with_options
from streamclust.cli.http_options import HttpTokenOption
from streamclust.cli.secrets import read_secret
from streamclust.cli.terminal import printable
from streamclust.dashboard.settings import DEFAULT_ADDRESS, TOKEN_VARIABLE
from streamclust.errors import InputError, SpeakerError

if TYPE_CHECKING:
    from streamclust.agent.requester import Requester
    from streamclust.stream.events import Message

AudioFiles = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Audio of this one voice.")]
JsonLines = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]


@dataclass(frozen=True)
class Daemon:
    """How to reach it."""

    broker: BrokerSettings
    dashboard: str | None
    token_file: Path | None

    @contextmanager
    def connected(self) -> Iterator["Requester"]:
        from streamclust.agent.client import Client
        from streamclust.agent.requester import DashboardClient

        if self.dashboard or not self.broker.enabled:
            token = read_secret(self.token_file, TOKEN_VARIABLE)
            yield DashboardClient(self.dashboard or f"http://{DEFAULT_ADDRESS}", token)
            return
        with Client(self.broker) as client:
            client.require_daemon()
            yield client


@with_broker_options
def _daemon(
    broker: BrokerSettings,
    dashboard: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Ask the daemon at its dashboard, and not through a broker."),
    ] = None,
    http_token_file: HttpTokenOption = None,
) -> Daemon:
    return Daemon(broker, dashboard, http_token_file)


with_daemon_options = with_options("daemon", _daemon)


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
