"""Runs the dashboard beside an agent."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from streamclust.agent.agent import Agent
from streamclust.agent.tasks import background
from streamclust.audio.limits import MAX_JSON_BYTES
from streamclust.dashboard.board import Board
from streamclust.dashboard.web.guard import HEADERS, Guard
from streamclust.dashboard.web.port import Port
from streamclust.dashboard.web.routes import Routes, page_file
from streamclust.dashboard.web.uploads import PATHS, Uploads
from streamclust.errors import StreamclustError

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 2.0  # for requests in hand


@asynccontextmanager
async def serving(
    port: Port, send_command: str, agent: Agent, uploads: Uploads | None = None
) -> AsyncIterator[Board]:
    """Serve a running agent for the length of the block. `send_command` is shown while nothing has come."""
    board, guard = Board(), Guard(port)
    agent.observers.append(board.observe)  # before the first await, so that no label is missed
    stored = await agent.stored_streams()
    app = _application(guard, Routes(agent, board, agent.recorder, send_command))
    app.add_routes(web.post(path, uploads.take if uploads else _no_uploads) for path in PATHS)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_SECONDS)
    await runner.setup()
    try:
        await web.SockSite(runner, port.socket).start()
        _announce(port, guard)
        agent.counters.http = port.url
        async with background(_recall(agent, board, stored)):
            yield board
    finally:
        await runner.cleanup()
        agent.observers.remove(board.observe)


def _application(guard: Guard, routes: Routes) -> web.Application:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.path not in PATHS:  # they have a key of their own, which opens nothing else
                await guard.check(request)
            return await handler(request)
        except StreamclustError as error:
            raise web.HTTPBadRequest(text=str(error)) from error
        except web.HTTPUnauthorized as refusal:
            if request.path != "/":
                raise
            page = page_file("index.html", refusal.status)  # it holds no data, and asks for the token
            page.headers["WWW-Authenticate"] = refusal.headers["WWW-Authenticate"]
            return page

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    app = web.Application(middlewares=[guarded], client_max_size=MAX_JSON_BYTES)
    app.on_response_prepare.append(add_headers)
    app.add_routes(routes.table())
    return app


async def _no_uploads(_: web.Request) -> web.Response:
    raise web.HTTPNotFound(text="streamclust takes uploads only with --upload-key-file\n")


def _announce(port: Port, guard: Guard) -> None:
    if port.moved:
        taken = {"taken": port.settings.port, "url": port.url}
        log.warning("the dashboard's port is in use, so it has another", extra=taken)
    else:
        log.info("dashboard", extra={"url": port.url})
    if guard.open_to_local_users:
        log.warning("every user of this machine can open the dashboard: --http-token-file prevents it")


async def _recall(agent: Agent, board: Board, stored: list[str]) -> None:
    """List the streams of earlier runs, one at a time so that labels go on meanwhile."""
    for name in filter(agent.settings.shard.owns, stored):
        board.touch(name)
        if clustering := await agent.stored_clustering(name):
            board.note_clustering(clustering)
