"""Asking a daemon, by whatever way its replies come."""

import urllib.request
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import zip_longest
from urllib.parse import urlencode

from streamclust.agent.messages import AnyControl, Control, DaemonControl, PeopleControl, Reply, parse
from streamclust.agent.settings import Shard
from streamclust.agent.topics import DAEMON, PEOPLE
from streamclust.errors import BrokerError, InputError, SpeakerError
from streamclust.stream.events import TurnEvent
from streamclust.stream.names import check_stream_name

TIMEOUT_SECONDS = 30.0  # for each answer of the broker or the daemon


class Requester(ABC):
    """Its methods raise BrokerError when an answer does not come."""

    @abstractmethod
    def replies_to(self, stream: str, control: AnyControl) -> Iterator[Reply]:
        """Send the request, and give its replies as they come."""

    def request(self, stream: str, control: Control) -> Reply:
        """Raise SpeakerError if the daemon declines, unless it only asks a question."""
        check_stream_name(stream)
        reply = next(self.replies_to(stream, control))
        if not (reply.ok or reply.question):
            raise SpeakerError(reply.error)
        return reply

    def request_all(self, control: PeopleControl | DaemonControl) -> list[Reply]:
        """The reply of each instance. Raise SpeakerError if all decline, or if only some carry it out."""
        replies: dict[Shard, Reply] = {}
        try:
            for reply in self.replies_to(PEOPLE if isinstance(control, PeopleControl) else DAEMON, control):
                replies[shard := Shard.parse(reply.shard or "1/1")] = reply
                # Only a stream's owner hears of a speaker that it does not have.
                if len(replies) >= shard.count or (control.action == "add" and not reply.ok):
                    break
        except BrokerError as error:
            if not replies:
                raise
            silent = [
                str(Shard(n, shard.count))
                for n in range(1, shard.count + 1)
                if Shard(n, shard.count) not in replies
            ]
            raise BrokerError(
                f"instance {', '.join(silent)} did not answer: the broker keeps the request for its return"
            ) from error
        if failed := [reply for reply in replies.values() if not reply.ok]:
            where = f"instance {failed[0].shard}: " if len(failed) < len(replies) else ""
            raise SpeakerError(f"{where}{failed[0].error}")
        return list(replies.values())

    def history(self, query: DaemonControl) -> Iterator[tuple[TurnEvent, str | None]]:
        """Page after page, from all instances in one order. Each turn comes with its recording, if asked."""
        while True:
            found = [
                pair
                for reply in self.request_all(query)
                for pair in zip_longest(reply.turns or (), reply.recordings or ())
            ]
            found.sort(key=lambda pair: _place(pair[0]), reverse=query.newest_first)
            yield from found[: query.limit]
            if len(found) < query.limit:
                return
            query = query.model_copy(update={"after": _place(found[query.limit - 1][0])})


class DashboardClient(Requester):
    """One instance, by its dashboard. It is the way to a daemon that has no broker."""

    def __init__(self, url: str, token: str | None) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError("--dashboard must be an address such as http://127.0.0.1:8080")
        self._url, self._headers = url.rstrip("/"), {"Content-Type": "application/json"}
        self._headers |= {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def replies_to(self, stream: str, control: AnyControl) -> Iterator[Reply]:
        body = self.fetch(f"/api/request?{urlencode({'stream': stream})}", control.to_json().encode())
        if body is None:
            raise BrokerError(f"{self._url} is not the dashboard of streamclust")
        yield parse(Reply, body)

    def fetch(self, path: str, body: bytes | None = None) -> bytes | None:
        """None if there is no such thing."""
        try:
            request = urllib.request.Request(self._url + path, body, self._headers)
            with self._opener.open(request, timeout=TIMEOUT_SECONDS) as answer:
                return bytes(answer.read())
        except OSError as error:
            if getattr(error, "code", None) == 404:
                return None
            raise BrokerError(
                f"the dashboard at {self._url} cannot be used ({getattr(error, 'reason', error)}): "
                "check --dashboard and --http-token-file"
            ) from error


def _place(turn: TurnEvent) -> tuple[float, str, int]:
    return turn.time or 0.0, turn.stream, turn.sequence
