"""trunk-recorder's calls, from its MQTT plugin or its files, cut into transmissions."""

import base64
from collections.abc import Callable
from functools import partial
from typing import Annotated

from pydantic import AliasPath, BaseModel, ConfigDict, Field, JsonValue, ValidationError

from streamclust.arrays import Samples
from streamclust.audio.decode import decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.errors import InputError, StreamclustError
from streamclust.sources.arrival import Arrival, Item, check_json_size, fitted, fitted_alias
from streamclust.sources.cells import check_seconds
from streamclust.sources.talkgroups import Talkgroups
from streamclust.stream.events import LabelEvent, Source, rejected
from streamclust.stream.names import MAX_ID_LENGTH, default_id
from streamclust.stream.segment import Segment

UNREADABLE_STREAM = "trunk-recorder"  # takes the labels of calls whose talkgroup cannot be told
MAX_TRANSMISSIONS = 2000  # in one call
MAX_PATCHED = 1000  # talkgroups


class _Lenient(BaseModel):
    """Builds differ in which fields they write, and in whether a number is a string."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class Transmission(_Lenient):
    pos: float = 0.0  # seconds into the call's audio
    src: int | None = None  # the radio; -1 or 0 when unknown
    time: float | None = None
    tag: str | None = None  # the radio's alias, from the user's list
    tag_ota: str | None = None  # the one that came over the air


class CallMetadata(_Lenient):
    talkgroup: int
    short_name: str = ""
    talkgroup_tag: str | None = None
    freq: float | None = None  # Hz
    start_time: float | None = None
    encrypted: bool | None = None
    emergency: bool | None = None
    transmissions: Annotated[
        list[Transmission] | None, Field(alias="srcList", max_length=MAX_TRANSMISSIONS, fail_fast=True)
    ] = None
    patched_talkgroups: Annotated[list[int] | None, Field(max_length=MAX_PATCHED, fail_fast=True)] = None

    def stream(self, talkgroups: Talkgroups) -> str | None:
        """None if it is ignored."""
        return talkgroups.stream(
            self.short_name, str(self.talkgroup), map(str, self.patched_talkgroups or ())
        )


class _Call(_Lenient):
    metadata: CallMetadata
    audio_wav_base64: str | None = None
    audio_m4a_base64: str | None = None

    def audio(self) -> bytes:
        text = self.audio_wav_base64 or self.audio_m4a_base64
        if not text:
            raise InputError("the call holds no audio")
        try:
            return base64.b64decode(text)
        except ValueError as error:
            raise InputError(f"the call's audio is not base64 ({error})") from error


class _Message(_Lenient):
    call: _Call


class _Heading(_Lenient):
    metadata: Annotated[CallMetadata, Field(validation_alias=AliasPath("call", "metadata"))]


def stream_of_message(payload: bytes, talkgroups: Talkgroups) -> str | None:
    """The stream that its labels will be on, found without reading the audio. None if it is ignored."""
    try:
        check_json_size(payload)
        return _Heading.model_validate_json(payload).metadata.stream(talkgroups)
    except (InputError, ValidationError):
        return UNREADABLE_STREAM


def read_call_message(payload: bytes, topic: str, talkgroups: Talkgroups) -> list[Item]:
    """The transmissions of one message on the plugin's audio topic. Bad input becomes a rejection."""
    source = Source(topic=topic)
    try:
        check_json_size(payload)
        call = _Message.model_validate_json(payload).call
    except (InputError, ValidationError) as fault:
        return [unreadable_call(payload, fault, source)]
    return read_call(call.metadata, call.audio, source, talkgroups)


def unreadable_call(data: bytes, error: ValidationError | InputError, source: Source) -> LabelEvent:
    reason = str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        reason = f"not a trunk-recorder call ({'.'.join(map(str, first['loc'])) or 'JSON'}: {first['msg']})"
    return rejected(UNREADABLE_STREAM, default_id(data), reason, source)


def read_call(
    call: CallMetadata, audio: Callable[[], bytes], source: Source, talkgroups: Talkgroups
) -> list[Item]:
    """Ids come from the metadata alone, so a call that arrives twice, by any route, repeats its ids."""
    stream = call.stream(talkgroups)
    if stream is None:
        return []
    name = fitted(f"{call.talkgroup}-{call.start_time or 0:.0f}_{call.freq or 0:.0f}", MAX_ID_LENGTH - 5)
    refuse = partial(rejected, stream, name, source=source, time=call.start_time)
    if call.encrypted:
        return [refuse("the call is encrypted")]
    try:
        for timed in call.start_time, *(each.time for each in call.transmissions or ()):
            check_seconds(timed)
        samples = decode(audio())
    except StreamclustError as error:
        return [refuse(str(error))]
    meta: JsonValue = call.model_dump(
        include={"short_name", "talkgroup", "talkgroup_tag", "freq", "emergency"}
    )
    items: list[Item] = []
    for number, (start, end, heard) in enumerate(_cuts(call.transmissions or [], samples), 1):
        segment = Segment(
            samples[start:end],
            id=f"{name}-{number}",
            time=heard.time or (call.start_time and call.start_time + start / SAMPLE_RATE),
            radio_id=fitted(str(heard.src), MAX_ID_LENGTH) if heard.src and heard.src > 0 else None,
            radio_alias=fitted_alias(heard.tag) or fitted_alias(heard.tag_ota),
            call=name,
            meta=meta,
            source=source.model_copy(update={"start": start / SAMPLE_RATE, "end": end / SAMPLE_RATE}),
        )
        items.append(Arrival(stream, segment))
    return items


def _cuts(transmissions: list[Transmission], samples: Samples) -> list[tuple[int, int, Transmission]]:
    """Spans that cover the audio once. They go by `pos`: `time` also counts the pauses, which are cut out."""
    if len({each.src for each in transmissions}) > 1 and len({each.pos for each in transmissions}) == 1:
        return [(0, len(samples), Transmission())]  # it is not known which radio spoke when
    starts = {0: Transmission()}
    for transmission in transmissions:
        if transmission.pos * SAMPLE_RATE < len(samples) - 1:
            starts[round(max(transmission.pos, 0) * SAMPLE_RATE)] = transmission
    ordered = sorted(starts)
    ends = [*ordered[1:], len(samples)]
    return [(start, end, starts[start]) for start, end in zip(ordered, ends, strict=True)]
