"""The options that say where the dashboard listens, and the dashboard that they ask for."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclust.agent.settings import BrokerSettings
from streamclust.dashboard.settings import TOKEN_VARIABLE, HttpSettings
from streamclust.dashboard.web.listener import Listener, listening

if TYPE_CHECKING:
    from streamclust.agent.daemon import Companion

HttpOption = Annotated[
    str,
    typer.Option("--http", metavar="HOST:PORT|off", help="Where the dashboard and the metrics are served."),
]
HttpTokenOption = Annotated[
    Path | None,
    typer.Option(
        "--http-token-file",
        metavar="FILE",
        help=f"Holds the dashboard's token, needed beyond loopback. Or set {TOKEN_VARIABLE}.",
    ),
]


@contextmanager
def http_listener(address: str, token_file: Path | None) -> Iterator[Listener | None]:
    """None if the dashboard is off."""
    if token_file:
        token: str | None = token_file.read_text(encoding="utf-8-sig", errors="replace").strip()
    else:
        token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if settings := HttpSettings.parse(address, token):
        with listening(settings) as listener:
            yield listener
    else:
        yield None


def dashboard(listener: Listener | None, broker: BrokerSettings) -> "Companion | None":
    if listener is None:
        return None
    from streamclust.dashboard.web.server import serving

    return partial(serving, listener, _sample_command(broker))


def _sample_command(broker: BrokerSettings) -> str:
    from streamclust.cli.demo import SAMPLE, STREAM

    options = {
        "--stream": STREAM,
        "--speed": 10,
        "--broker": broker.url,
        "--prefix": broker.prefix if broker.prefix != BrokerSettings.prefix else None,
        "--username": broker.username,
        "--ca-file": broker.ca_file and broker.ca_file.absolute(),
        "--cert-file": broker.cert_file and broker.cert_file.absolute(),
        "--key-file": broker.key_file and broker.key_file.absolute(),
    }
    given = [str(word) for option in options.items() if option[1] for word in option]
    return shlex.join([sys.executable, "-m", "streamclust", "send", str(SAMPLE), *given])
