"""What each address answers."""

import asyncio
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from pathlib import Path

from aiohttp import web
from prometheus_client.exposition import choose_encoder

from streamclust.agent.agent import Agent
from streamclust.agent.messages import Reply, parse_control
from streamclust.agent.topics import DAEMON
from streamclust.audio.decode import decode
from streamclust.audio.wav import wav_bytes
from streamclust.dashboard.board import Board
from streamclust.dashboard.health import Metrics
from streamclust.dashboard.report import PAGE
from streamclust.dashboard.view import Snapshot
from streamclust.sources.recording import SessionRecorder
from streamclust.stream.events import TurnEvent
from streamclust.stream.review import question

# Not left to the system's table of types, which may lack or mistake them.
_CONTENT_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}


def page_file(name: str, status: int = 200) -> web.Response:
    """By name: aiohttp's static route would tell a caller with no token which paths exist."""
    path = next((path for path in PAGE.iterdir() if path.name == name), None)
    if path is None:
        raise web.HTTPNotFound
    kind = _CONTENT_TYPES[path.suffix]
    return web.Response(body=path.read_bytes(), status=status, content_type=kind, charset="utf-8")


class Routes:
    def __init__(
        self, agent: Agent, board: Board, recorder: SessionRecorder | None, send_command: str
    ) -> None:
        self._agent, self._board, self._recorder, self._send_command = agent, board, recorder, send_command
        self._heavy_work = asyncio.Lock()  # however many are watching, they take one core at most

    def table(self) -> list[web.RouteDef]:
        # The page names a stream in the query, where a browser leaves even ".." as it is.
        return [
            web.get("/", self._page),
            web.get("/page/{name}", self._page, name="page"),
            web.get("/api/streams", self._streams),
            web.get("/api/view", self._view),
            web.get("/api/review", self._review),
            web.post("/api/turns", self._turns),
            web.post("/api/control", self._control),
            web.post("/api/request", self._request),
            web.get("/streams/{stream:[^/]+}/segments/{id:.+}.wav", self._audio),
            web.get("/healthz", self._health),
            web.get("/metrics", self._metrics),
        ]

    async def _page(self, request: web.Request) -> web.Response:
        return page_file(request.match_info.get("name", "index.html"))

    async def _streams(self, _: web.Request) -> web.Response:
        streams = []
        for name, activity in self._board.activities.items():
            rejected, problem = self._agent.counters.rejections.get(name, (0, None))
            streams.append({"stream": name, "rejected": rejected, "problem": problem, **activity.overview()})
        return web.json_response({"streams": streams, "command": self._send_command, **self._condition()})

    async def _view(self, request: web.Request) -> web.Response:
        name = self._known_stream(request)
        estimates = self._board.activities[name].estimates
        async with self._heavy_work:
            snapshot = await self._agent.read_stream(name, Snapshot.of)
            turns = self._board.turns(snapshot, partial(self._has_audio, name))
            view = await asyncio.to_thread(snapshot.view, turns, list(estimates))
        return web.json_response(text=view.to_json())

    async def _review(self, request: web.Request) -> web.Response:
        name = self._known_stream(request)
        async with self._heavy_work:
            job, agreement = await self._agent.read_stream(name, lambda each: (each.plan(), each.agreement))
            turns = await asyncio.to_thread(lambda: job.turns)  # some may have to be parsed
            kept = {turn.id for turn in turns if self._has_audio(name, turn.id)}
            found = await asyncio.to_thread(question, job, kept)
        return web.json_response({"segments": found.segments if found else None, **agreement.model_dump()})

    async def _turns(self, request: web.Request) -> web.Response:
        """A page of the history, with whether each turn can be heard."""
        reply = await self._ask(request, DAEMON)
        if not reply.ok:
            raise web.HTTPBadRequest(text=reply.error)
        pairs = zip_longest(reply.turns or (), reply.recordings or ())
        return web.json_response(
            [turn.model_dump() | {"playable": self._is_kept(turn, file)} for turn, file in pairs]
        )

    def _has_audio(self, stream: str, id: str) -> bool:
        return bool(self._board.clips.find(stream, id) or self._recorded(stream, id))

    def _is_kept(self, turn: TurnEvent, file: str | None) -> bool:
        """Audio is served by id, and a later segment may have taken this one's."""
        if clip := self._board.clips.find(turn.stream, turn.id):
            return clip.label.time in (None, turn.time) and clip.label.source == turn.source
        latest = self._recorded(turn.stream, turn.id)
        return bool(latest and file and latest.name == Path(file).name)

    def _recorded(self, stream: str, id: str) -> Path | None:
        return self._recorder.find(stream, id) if self._recorder else None

    async def _control(self, request: web.Request) -> web.Response:
        """For the page, which shows a refusal as it is."""
        reply = await self._ask(request, self._known_stream(request))
        if not (reply.ok or reply.question):
            raise web.HTTPBadRequest(text=reply.error)
        return web.json_response(text=reply.to_json())

    async def _request(self, request: web.Request) -> web.Response:
        """As a control topic would take it."""
        return web.json_response(text=(await self._ask(request, request.query.get("stream", ""))).to_json())

    async def _ask(self, request: web.Request, stream: str) -> Reply:
        if request.content_type != "application/json":  # which no other site's form can send
            raise web.HTTPUnsupportedMediaType(text="the body must be application/json")
        if self._agent.counters.problem:
            raise web.HTTPServiceUnavailable(text=self._agent.counters.problem)
        return await self._agent.request(stream, parse_control(stream, await request.read()))

    async def _audio(self, request: web.Request) -> web.Response:
        stream, id = request.match_info["stream"], request.match_info["id"]
        async with self._heavy_work:
            if clip := self._board.clips.find(stream, id):
                wav = await asyncio.to_thread(lambda: wav_bytes(decode(clip.audio)))
                return web.Response(body=wav, content_type="audio/wav")
            if path := self._recorded(stream, id):
                with suppress(FileNotFoundError):  # it has just made way for newer audio
                    return web.Response(
                        body=await asyncio.to_thread(path.read_bytes), content_type="audio/wav"
                    )
        raise web.HTTPNotFound(text="no audio is kept of this segment")

    async def _health(self, _: web.Request) -> web.Response:
        found = self._condition()
        return web.json_response(
            {"ok": not found["problems"], **found}, status=503 if found["problems"] else 200
        )

    def _condition(self) -> dict[str, list[str]]:
        counters = self._agent.counters
        return {"problems": counters.problems()} | (
            {"warnings": [*counters.risks.values()]} if counters.risks else {}
        )

    async def _metrics(self, request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        text = encode(Metrics(self._agent, self._board))
        return web.Response(body=text, headers={"Content-Type": content_type})

    def _known_stream(self, request: web.Request) -> str:
        if (name := request.query.get("stream", "")) not in self._board.activities:
            raise web.HTTPNotFound(text="there is no such stream")
        return name
