"""The options that say where the dashboard listens."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from streamclust.cli.secrets import read_secret
from streamclust.dashboard.settings import MIN_TOKEN_LENGTH, TOKEN_VARIABLE, HttpSettings, is_loopback
from streamclust.dashboard.web.port import Port, listening
from streamclust.errors import InputError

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
_KEY_VARIABLE = "STREAMCLUST_UPLOAD_KEY"
UploadKeyOption = Annotated[
    Path | None,
    typer.Option(
        "--upload-key-file",
        metavar="FILE",
        help=f"Take calls on the --http address as rdio-scanner does, with this key. Or set {_KEY_VARIABLE}.",
    ),
]


def upload_key(file: Path | None, port: Port | None) -> str | None:
    if (key := read_secret(file, _KEY_VARIABLE)) is None:
        return None
    if port is None:
        raise InputError("uploads come to the --http address, so it cannot be off")
    fewest = 1 if is_loopback(port.settings.host) else MIN_TOKEN_LENGTH
    if len(key := key.strip()) < fewest:
        raise InputError("the upload key is too short: `openssl rand -hex 16` makes one")
    if key == port.settings.token:
        raise InputError("the upload key must not be the dashboard's token, or it would open that too")
    return key


@contextmanager
def http_port(address: str, token_file: Path | None) -> Iterator[Port | None]:
    """None if the dashboard is off."""
    token = read_secret(token_file, TOKEN_VARIABLE)
    if settings := HttpSettings.parse(address, token and token.strip()):
        with listening(settings) as port:
            yield port
    else:
        yield None
