"""Takes the dashboard's port, before the daemon starts any work."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from streamclust.dashboard.settings import HttpSettings
from streamclust.errors import InputError


@dataclass(frozen=True)
class Port:
    settings: HttpSettings
    socket: socket.socket
    number: int

    @property
    def url(self) -> str:
        host = self.settings.host
        return f"http://[{host}]:{self.number}/" if ":" in host else f"http://{host}:{self.number}/"

    @property
    def moved(self) -> bool:
        """The port that was asked for is taken."""
        return self.settings.port not in (0, self.number)


@contextmanager
def listening(settings: HttpSettings) -> Iterator[Port]:
    with _bind(settings, settings.port) as bound:
        yield Port(settings, bound, bound.getsockname()[1])


def _bind(settings: HttpSettings, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and settings.movable and port:
            return _bind(settings, 0)
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the host is not known"
        raise InputError(
            f"the dashboard cannot listen on port {port} of {settings.host!r} ({cause}): "
            "give --http another address, or off"
        ) from error
