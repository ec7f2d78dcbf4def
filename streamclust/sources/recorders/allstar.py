"""AllStarLink: <node>/YYYYMMDDHHMMSS.WAV, in local time. Hundredths of a second may follow."""

import re
from datetime import tzinfo
from pathlib import Path

from streamclust.sources.recorders.named_call import NamedCall, epoch

_NAME = re.compile(r"(?P<time>\d{14})\d{0,3}\.\w+")
_NODE = re.compile(r"\d{4,7}")


def describe(path: Path, zone: tzinfo | None) -> NamedCall | None:
    found = _NAME.fullmatch(path.name)
    if not found:
        return None
    node = path.absolute().parent.name
    if not _NODE.fullmatch(node) or path.name.startswith(node):  # a folder for the year or the month
        return None
    return NamedCall("allstar", node, epoch(found["time"], "%Y%m%d%H%M%S", path, zone))
