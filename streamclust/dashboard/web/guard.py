"""Who may use the dashboard. Voices are personal data, and loopback is open to every user and web page."""

import asyncio
import hmac
import os
from urllib.parse import urlsplit
from weakref import WeakSet

from aiohttp import web

from streamclust.dashboard.settings import is_loopback
from streamclust.dashboard.web.peers import socket_owner
from streamclust.dashboard.web.port import Port

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # a browser's cache is beyond the reach of `forget`
}
_FOR_MONITORS = ("/healthz", "/metrics")  # they run as other users, and learn nothing of any voice


class Guard:
    def __init__(self, port: Port) -> None:
        self._token = port.settings.token
        self._users = {0, os.geteuid()}
        self._own_connections: WeakSet[object] = WeakSet()
        self._knows_users = socket_owner(port.socket.getsockname()[:2]) is not None

    @property
    def open_to_local_users(self) -> bool:
        return self._token is None and not self._knows_users

    async def check(self, request: web.Request) -> None:
        """Raise the refusal, if there is one."""
        host = request.headers.get("Host", "").lower()
        # A page that points its own name at this machine gains nothing where it also needs the token.
        if self._token is None and not _names_loopback(host):
            raise web.HTTPForbidden(text="without a token, the Host must be localhost or a loopback address")
        if request.headers.get("Origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            raise web.HTTPForbidden(text="requests from another Origin are refused")
        if request.match_info.route.name == "page":
            return  # the page's code, which has to load before it can ask for the token
        if self._token is not None:
            _require_token(request, self._token)
        elif self._knows_users and request.path not in _FOR_MONITORS:
            await self._require_own_user(request)

    async def _require_own_user(self, request: web.Request) -> None:
        if (connection := request.transport) in self._own_connections:
            return
        peer, ours = request.get_extra_info("peername"), request.get_extra_info("sockname")
        if not (peer and ours and await asyncio.to_thread(socket_owner, peer[:2], ours[:2]) in self._users):
            raise web.HTTPForbidden(
                text="only the user who runs streamclust, and root, are let in without a token: "
                "start it with --http-token-file to let others in"
            )
        self._own_connections.add(connection)


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _require_token(request: web.Request, token: str) -> None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
        raise web.HTTPUnauthorized(
            text="send the token as 'Authorization: Bearer TOKEN'", headers={"WWW-Authenticate": "Bearer"}
        )
