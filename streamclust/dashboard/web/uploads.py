"""Takes calls as rdio-scanner does. A recorder hears of success only once the labels are committed."""

import asyncio
import hmac
import logging
from collections.abc import Sequence
from functools import partial

from aiohttp import BodyPartReader, web
from aiohttp.http_exceptions import BadHttpMessage

from streamclust.agent.agent import Agent
from streamclust.agent.work.delivery import Delivery, Input, Task
from streamclust.audio.limits import MAX_BYTES
from streamclust.errors import InputError
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.trunk_recorder import read_call
from streamclust.sources.upload import UploadedCall, read_upload
from streamclust.stream.events import LabelEvent, Source, rejected
from streamclust.stream.names import default_id

log = logging.getLogger(__name__)

PATHS = ("/api/call-upload", "/api/trunk-recorder-call-upload")
_MAX_BODY_BYTES = MAX_BYTES + 2**20
_MAX_HELD_BYTES = (
    4 * _MAX_BODY_BYTES
)  # of all uploads in hand: the key may come last, so anyone can send these
_MAX_FIELDS = 100
_READ_SECONDS = 120.0  # after which trunk-recorder has given up too


class UploadDelivery(Delivery):
    def __init__(self, stream: str, call: UploadedCall, audio: bytes, talkgroups: Talkgroups) -> None:
        super().__init__(stream)
        self._call, self._audio, self._talkgroups = call, audio, talkgroups
        self.settled = asyncio.Event()

    def task(self) -> Task:
        return partial(read_call, self._call, partial(bytes, self._audio), Source(), self._talkgroups)

    def refuse(self, reason: str) -> Sequence[Input]:
        return [rejected(self.lane, default_id(self._audio), reason, time=self._call.start_time)]

    def settle(self) -> None:
        self.settled.set()


class Uploads:
    def __init__(self, key: str, talkgroups: Talkgroups, agent: Agent) -> None:
        self._key, self._talkgroups, self._agent = key.encode(), talkgroups, agent
        self._held: dict[int, int] = {}  # bytes, by request

    async def take(self, request: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(_READ_SECONDS):
                form = await self._read_form(request)
            await self._label(form)
        except TimeoutError:
            raise web.HTTPRequestTimeout from None
        except web.HTTPException as refusal:
            if refusal.text != "Incomplete call data: no talkgroup\n":  # which is how SDRTrunk says hello
                self._agent.counters.refused_uploads += 1
                log.warning("upload refused", extra={"status": refusal.status, "cause": refusal.text})
            raise
        finally:
            self._held.pop(id(request), None)
        return web.Response(text="Call imported successfully.\n")

    async def _label(self, form: dict[str, bytes]) -> None:
        if not hmac.compare_digest(form.pop("key", b"").strip(), self._key):
            raise web.HTTPUnauthorized(text="Invalid API key\n")
        try:
            call = read_upload(form)
        except InputError as error:
            raise web.HTTPExpectationFailed(text=f"{error}\n") from error
        if problem := self._agent.counters.problem:
            raise web.HTTPServiceUnavailable(text=f"{problem}\n")
        if stream := call.stream(self._talkgroups):
            await self._agent.inbox.put(
                delivery := UploadDelivery(stream, call, form["audio"], self._talkgroups)
            )
            await delivery.settled.wait()
            labels = [each.event for each in delivery.outcomes if isinstance(each.event, LabelEvent)]
            if labels and all(label.status == "rejected" for label in labels):
                raise web.HTTPExpectationFailed(text=f"Invalid call data: {labels[0].reason}\n")

    async def _read_form(self, request: web.Request) -> dict[str, bytes]:
        if request.content_type != "multipart/form-data":
            raise web.HTTPBadRequest(text="Not a multipart content\n")
        _check_size(request.content_length or 0)
        form: dict[str, bytes] = {}
        try:
            reader = await request.multipart()
            for _ in range(_MAX_FIELDS):
                if not isinstance(part := await reader.next(), BodyPartReader):
                    return form
                form[part.name or ""] = await self._read_part(part, id(request))
        except (ValueError, AssertionError, RuntimeError, BadHttpMessage) as error:
            raise web.HTTPBadRequest(text="The multipart content is damaged\n") from error
        raise web.HTTPBadRequest(text=f"The form has more than {_MAX_FIELDS} fields\n")

    async def _read_part(self, part: BodyPartReader, request: int) -> bytes:
        data = bytearray()
        while not part.at_eof():
            data += (chunk := await part.read_chunk(2**16))
            self._held[request] = self._held.get(request, 0) + len(chunk)
            _check_size(self._held[request])
            if sum(self._held.values()) > _MAX_HELD_BYTES:
                raise web.HTTPServiceUnavailable(text="Too many uploads are waiting\n")
        return bytes(data)


def _check_size(size: int) -> None:
    if size > _MAX_BODY_BYTES:
        text = f"The call is larger than the limit of {MAX_BYTES // 2**20} MB\n"
        raise web.HTTPRequestEntityTooLarge(_MAX_BODY_BYTES, size, text=text)
