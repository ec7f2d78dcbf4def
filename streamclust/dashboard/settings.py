"""Where the dashboard listens. It imports nothing heavy, so the command line can show it."""

import ipaddress
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from streamclust.errors import InputError

DEFAULT_ADDRESS = "127.0.0.1:8080"
TOKEN_VARIABLE = "STREAMCLUST_HTTP_TOKEN"
MIN_TOKEN_LENGTH = 16  # characters


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class HttpSettings:
    host: str
    port: int  # 0: any that is free
    token: str | None = field(default=None, repr=False)
    movable: bool = False  # a free port will do if this one is taken

    def __post_init__(self) -> None:
        if self.token is None and not is_loopback(self.host):
            raise InputError(
                f"others can reach {self.host!r}, so the dashboard needs a token there: "
                f"use --http-token-file or {TOKEN_VARIABLE}"
            )
        if self.token is not None and not re.fullmatch(f"[!-~]{{{MIN_TOKEN_LENGTH},}}", self.token):
            raise InputError(
                f"the dashboard's token must be at least {MIN_TOKEN_LENGTH} ASCII characters with no "
                "space: `openssl rand -hex 16` makes one"
            )

    @classmethod
    def parse(cls, address: str, token: str | None = None) -> Self | None:
        """From HOST:PORT, or a port on loopback. None for "off"."""
        address = address.strip()
        if address.lower() in ("off", "false"):  # YAML turns an unquoted off into false
            return None
        if address.isdecimal():
            address = f"127.0.0.1:{address}"
        fault = InputError(f"--http must be HOST:PORT, as in {DEFAULT_ADDRESS}, or off; not {address!r}")
        try:
            parts = urlsplit("//" + address.removeprefix("http://"))
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            raise fault from None
        if not host or port is None or parts.username or parts.path.strip("/") + parts.query + parts.fragment:
            raise fault
        return cls(host, port, token, movable=address == DEFAULT_ADDRESS)
