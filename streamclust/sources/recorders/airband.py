"""RTLSDR-Airband: <name>_YYYYMMDD_HHMMSS[_<frequency>].mp3, in UTC unless it is set to local time."""

import re
from datetime import UTC, tzinfo
from pathlib import Path

from streamclust.sources.recorders.named_call import NamedCall, epoch

_NAME = re.compile(r"(?P<channel>.+)_(?P<time>\d{8}_\d{6})(?P<frequency>_\d+)?\.mp3")


def describe(path: Path, zone: tzinfo | None) -> NamedCall | None:
    found = _NAME.fullmatch(path.name)
    if not found:
        return None
    time = epoch(found["time"], "%Y%m%d_%H%M%S", path, zone or UTC, UTC if zone else None)
    return NamedCall("", found["channel"] + (found["frequency"] or ""), time)
