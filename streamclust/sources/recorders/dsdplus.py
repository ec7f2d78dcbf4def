"""DSD+: YYYYMMDD/HHMMSS_<length>_<protocol>_<network>-<site>_..._<kind>_<target>_<radio>, in local time."""

import re
from datetime import tzinfo
from pathlib import Path

from streamclust.sources.recorders.named_call import NamedCall, epoch

# An id may be followed by its alias, in brackets.
_NAME = re.compile(
    r"(?P<time>\d{6})_\d+_(?P<protocol>[A-Za-z][^_]*)_(?P<network>[^_-]*)[^_]*_([^\[]*_)?(?P<kind>[^_\[]*)"
    r"_(?P<target>\d+)(\[.*?\])?_(?P<radio>\d*)(\[(?P<alias>.*)\])?\.(mp3|wav)"
)


def describe(path: Path, zone: tzinfo | None) -> NamedCall | None:
    found = _NAME.fullmatch(path.name)
    if not found:
        return None
    day, alias = path.absolute().parent.name[-8:], (found["alias"] or "").strip(" .,-_")
    return NamedCall(
        f"{found['protocol']}_{found['network']}".rstrip("_"),
        "private" if found["kind"].lower() == "private" else found["target"],
        epoch(f"{day} {found['time']}", "%Y%m%d %H%M%S", path, zone),
        found["radio"],
        None if alias == found["radio"] else alias,
    )
