"""Uniden scanners: YYYY-MM-DD_HH-MM-SS.wav, in local time, with the system and the channel in its tags."""

import re
from datetime import tzinfo
from pathlib import Path

from streamclust.audio.container import read_tags
from streamclust.sources.recorders.named_call import NamedCall, epoch

_NAME = re.compile(r"(?P<time>\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d)\.wav", re.IGNORECASE)
_RADIO = re.compile(r"UID:\s*(\d+)")


def describe(path: Path, zone: tzinfo | None) -> NamedCall | None:
    found = _NAME.fullmatch(path.name)
    if not found:
        return None
    tags = read_tags(path)
    system, channel, unit = (tags.get(name, "").strip() for name in ("artist", "title", "encoded_by"))
    if not channel:
        return None
    radio = _RADIO.match(unit)
    time = epoch(found["time"], "%Y-%m-%d_%H-%M-%S", path, zone)
    return NamedCall(system, channel, time, radio[1] if radio else None)
