"""An agent with its dashboard on a free loopback port, and an HTTP client of it."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass
from urllib.parse import quote

import aiohttp
from yarl import URL

from streamclust.agent.agent import Agent
from streamclust.dashboard.board import Board
from streamclust.dashboard.settings import HttpSettings
from streamclust.dashboard.web.port import Port, listening
from streamclust.dashboard.web.server import serving


@dataclass
class Site:
    agent: Agent
    board: Board
    port: Port
    http: aiohttp.ClientSession

    async def send(self, arrivals):
        for arrival in arrivals:
            await self.agent.inbox.put(arrival)
        await self.agent.drain()

    async def get(self, path, **options):
        response = await self.http.get(path, **options)
        await response.read()
        return response

    async def audio(self, stream, id, **options):
        path = f"/streams/{quote(stream, safe='')}/segments/{quote(id, safe='')}.wav"
        return await self.get(URL(path, encoded=True), **options)

    async def view(self, stream="fire"):
        return await (await self.get("/api/view", params={"stream": stream})).json()

    async def control(self, headers=None, **request):
        response = await self.http.post("/api/control?stream=fire", json=request, headers=headers)
        await response.read()
        return response


@asynccontextmanager
async def running_site(settings=None, token=None, taken_port=0):
    with listening(HttpSettings("127.0.0.1", taken_port, token, movable=True)) as port:
        async with (
            Agent(asyncio.Queue(), settings=settings).running() as agent,
            serving(port, "streamclust send", agent) as board,
            aiohttp.ClientSession(port.url) as http,
        ):
            yield Site(agent, board, port, http)
