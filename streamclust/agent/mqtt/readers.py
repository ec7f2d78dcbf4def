"""From a message's topic and payload to the items that it holds."""

import json
from dataclasses import dataclass
from typing import Self

from streamclust.agent.messages import (
    Identity,
    Reply,
    SegmentMessage,
    parse,
    parse_control,
)
from streamclust.agent.topics import EVERY_INSTANCE, Address
from streamclust.agent.work.delivery import Input, Request
from streamclust.audio.limits import MAX_JSON_BYTES
from streamclust.errors import InputError
from streamclust.sources.arrival import Arrival, check_json_size
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.trunk_recorder import read_call_message, stream_of_message
from streamclust.stream.events import Source, rejected
from streamclust.stream.names import MAX_NAME_LENGTH, check_stream_name, default_id, sanitised
from streamclust.stream.segment import Segment

MAX_META_BYTES = 64 * 2**10  # it is echoed, and a label must fit through any broker


@dataclass(frozen=True)
class StreamReader:
    """For a stream's audio, segment and control topics."""

    topic: str
    address: Address

    @property
    def stream(self) -> str:
        return self.address.stream

    def read(self, payload: bytes) -> list[Input]:
        """Raise InputError if the message is not valid. Its audio is not looked at yet."""
        stream, kind, id = self.address
        if kind != "control" or stream not in EVERY_INSTANCE:
            check_stream_name(stream)
        if kind == "audio":
            return [Arrival(stream, Segment(payload, id or None, source=Source(topic=self.topic)))]
        check_json_size(payload)
        if kind == "control":
            return [Request(stream, parse_control(stream, payload))]
        return [Arrival(stream, self._segment(parse(SegmentMessage, payload)))]

    def refuse(self, payload: bytes, reason: str) -> list[Input]:
        (stream, kind, id), identity = self.address, Identity()
        if kind != "audio":
            identity = Identity.salvage(payload[:MAX_JSON_BYTES])
        if kind == "control":
            stream = sanitised(stream, MAX_NAME_LENGTH)
            return [Reply(stream=stream, request_id=identity.request_id, ok=False, error=reason)]
        id = id or _text(identity.id) or default_id(payload)
        return [rejected(stream, id, reason, Source(topic=self.topic))]

    def _segment(self, message: SegmentMessage) -> Segment:
        if len(json.dumps(message.meta, ensure_ascii=False).encode()) > MAX_META_BYTES:
            raise InputError(f"meta is larger than the limit of {MAX_META_BYTES // 2**10} kB")
        return Segment(
            message.audio_base64,
            id=_text(message.id),
            time=message.epoch_seconds,
            radio_id=_text(message.radio_id),
            radio_alias=_text(message.radio_alias),
            call=_text(message.call),
            meta=message.meta,
            source=Source(topic=self.topic),
        )


@dataclass(frozen=True)
class CallReader:
    """For the audio topic of trunk-recorder's plugin."""

    topic: str
    talkgroups: Talkgroups
    stream: str

    @classmethod
    def of(cls, topic: str, payload: bytes, talkgroups: Talkgroups) -> Self | None:
        """None if the call is ignored."""
        stream = stream_of_message(payload, talkgroups)
        return cls(topic, talkgroups, stream) if stream else None

    def read(self, payload: bytes) -> list[Input]:
        return list(read_call_message(payload, self.topic, self.talkgroups))

    def refuse(self, payload: bytes, reason: str) -> list[Input]:
        return [rejected(self.stream, default_id(payload), reason, Source(topic=self.topic))]


def _text(value: str | int | None) -> str | None:
    """An empty field, as a template with nothing to fill in writes it, is no field."""
    return None if value in (None, "") else str(value)
