"""What SDRTrunk and RTLSDR-Airband say of a transmission in the name of its file."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

_SDRTRUNK = re.compile(
    r"(?P<time>\d{8}_\d{6})_?(?P<system>[^_]*).*?_TO_(?P<talkgroup>.+?)(_FROM_(?P<radio>.+?))?"
    r"(_V\d+)?((_WITH)?_TONES.*?)?\.(mp3|wav)"
)
_AIRBAND = re.compile(r"(?P<channel>.+)_(?P<time>\d{8}_\d{6})(?P<frequency>_\d+)?\.mp3")


@dataclass(frozen=True)
class NamedCall:
    system: str
    talkgroup: str
    time: float | None
    radio_id: str | None = None


def _sdrtrunk(name: str) -> NamedCall | None:
    """The site and channel are left out: a talkgroup has the same speakers wherever it is heard."""
    found = _SDRTRUNK.fullmatch(name)
    if not found:
        return None
    radio = None if found["radio"] == "0" else found["radio"]
    return NamedCall(found["system"], found["talkgroup"], _epoch(found["time"], zone=None), radio)


def _airband(name: str) -> NamedCall | None:
    found = _AIRBAND.fullmatch(name)
    if not found:
        return None
    return NamedCall("", found["channel"] + (found["frequency"] or ""), _epoch(found["time"], UTC))


def _epoch(stamp: str, zone: tzinfo | None) -> float | None:
    try:
        return datetime.strptime(stamp, "%Y%m%d_%H%M%S").replace(tzinfo=zone).timestamp()
    except (ValueError, OverflowError):
        return None


_RECORDERS = (_sdrtrunk, _airband)


def read_file_name(name: str) -> NamedCall | None:
    """None if no known recorder writes such a name."""
    return next(filter(None, (read(name) for read in _RECORDERS)), None)
