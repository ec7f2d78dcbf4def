"""The options that say where the dashboard listens."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from streamclust.cli.secrets import read_secret
from streamclust.dashboard.settings import TOKEN_VARIABLE, HttpSettings
from streamclust.dashboard.web.port import Port, listening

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
def http_port(address: str, token_file: Path | None) -> Iterator[Port | None]:
    """None if the dashboard is off."""
    token = read_secret(token_file, TOKEN_VARIABLE)
    if settings := HttpSettings.parse(address, token and token.strip()):
        with listening(settings) as port:
            yield port
    else:
        yield None
