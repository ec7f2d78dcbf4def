"""What a recorder says of one transmission, and the time that its clock meant."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path

_WRITING_SECONDS = 600  # at most, from the time in a file's name to its last change


@dataclass(frozen=True)
class NamedCall:
    system: str
    talkgroup: str
    time: float | None
    radio_id: str | None = None  # "0" is unknown
    radio_alias: str | None = None
    also: tuple[str, ...] = ()  # other talkgroups that it belongs to, such as the members of its patch


def epoch(stamp: str, form: str, path: Path, *zones: tzinfo | None) -> float | None:
    """In the first zone (None is the local one), unless the file was written just after another reading.

    That also settles the hour which comes twice when summer time ends.
    """
    try:
        clock = datetime.strptime(stamp, form)
        readings = [clock.replace(tzinfo=zone, fold=fold).timestamp() for zone in zones for fold in (0, 1)]
    except (ValueError, OverflowError):
        return None
    with suppress(OSError):
        written = path.stat().st_mtime
        return next((each for each in readings if 0 <= written - each < _WRITING_SECONDS), readings[0])
    return readings[0]
