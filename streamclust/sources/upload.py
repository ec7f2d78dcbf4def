"""A call as recorders upload it to rdio-scanner: the fields of a form, with the audio among them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from streamclust.errors import InputError
from streamclust.sources.cells import check_seconds
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.trunk_recorder import CallMetadata
from streamclust.sources.unescaped_json import escaped


class UploadedCall(CallMetadata):
    conventional: bool = False

    def stream(self, talkgroups: Talkgroups) -> str | None:
        """SDRTrunk calls every analog channel talkgroup 1, so there the frequency tells them apart."""
        if self.conventional:
            return talkgroups.stream(
                self.short_name, f"{self.talkgroup}_{self.freq:.0f}", [str(self.talkgroup)]
            )
        return super().stream(talkgroups)


def read_upload(form: Mapping[str, bytes]) -> UploadedCall:
    """Raise InputError in the words of rdio-scanner, which SDRTrunk waits for before it sends any call."""
    text = {name: value.decode(errors="replace").strip() for name, value in form.items() if name != "audio"}
    try:
        call = _from_fields(text) | (_json(form, "meta", dict) or {})
        for name, value in (
            ("talkgroup", call.get("talkgroup")),
            ("audio", form.get("audio")),
            ("datetime", call.get("start_time")),
            ("system", call.get("short_name")),
        ):
            if value in (None, "", b""):
                raise InputError(f"Incomplete call data: no {name}")
        sources = call.get("srcList") or _sources(form, text)
        patched = call.get("patched_talkgroups") or _json(form, "patches", list)
        found = UploadedCall.model_validate(call | {"srcList": sources, "patched_talkgroups": patched})
        found.conventional = text.get("source") == "0" and found.talkgroup <= 1 and bool(found.freq)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"Invalid call data: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    check_seconds(found.start_time)
    return found


def _from_fields(text: Mapping[str, str]) -> dict[str, Any]:
    fields = {
        "talkgroup": text.get("talkgroup"),
        "short_name": text.get("systemLabel") or text.get("system"),
        "talkgroup_tag": text.get("talkgroupLabel"),
        "freq": text.get("frequency"),
        "start_time": _time(text),
    }
    return {name: value for name, value in fields.items() if value}


def _time(text: Mapping[str, str]) -> float | None:
    given = text.get("dateTime") or text.get("timestamp")
    if not given:
        return None
    try:
        if given.replace(".", "", 1).isdecimal():
            return float(given) / (1 if text.get("dateTime") else 1000)
        return datetime.fromisoformat(given).timestamp()
    except (ValueError, OverflowError):
        raise InputError("Invalid call data: dateTime is neither epoch seconds nor RFC 3339") from None


def _sources(form: Mapping[str, bytes], text: Mapping[str, str]) -> list[Any]:
    """trunk-recorder lists the transmissions, and their times beside their frequencies. SDRTrunk has one."""
    if not (sources := _json(form, "sources", list)):
        return [{"src": text.get("source") or None, "tag": text.get("talkerAlias")}]
    spans = [each for each in _json(form, "frequencies", list) or () if isinstance(each, dict)]
    times = {str(each.get("pos")): each.get("time") for each in spans}
    return [
        {"time": times.get(str(each.get("pos")))} | each if isinstance(each, dict) else each
        for each in sources
    ]


def _json(form: Mapping[str, bytes], name: str, kind: type) -> Any:
    if not form.get(name, b"").strip():
        return None
    try:
        value = from_json(escaped(form[name]))
    except ValueError as error:
        raise InputError(f"Invalid call data: {name} is not JSON ({error})") from error
    if not isinstance(value, kind | None):
        raise InputError(f"Invalid call data: {name} must be a JSON {'list' if kind is list else 'object'}")
    return value
