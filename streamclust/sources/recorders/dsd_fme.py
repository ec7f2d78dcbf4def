"""DSD-FME: YYYYMMDD_HHMMSS_<random>_<system>_<kind>_TGT_<target>_SRC_<radio>.wav, in local time."""

import re
from datetime import tzinfo
from pathlib import Path

from streamclust.sources.recorders.named_call import NamedCall, epoch

_NAME = re.compile(
    r"(?P<time>\d{8}_\d{6})_\d+_(?P<system>.*)_(?P<kind>GROUP|PRIVATE|)_TGT_(?P<target>.*)_SRC_(?P<radio>.*)\.wav"
)
# The WACN and the system id, and then what differs between sites: the NAC, the RFSS and the site.
_P25_SITE = re.compile(r"^P25_([0-9A-F]{5})([0-9A-F]{3})[0-9A-F]{3}_\d+_\d+$")


def describe(path: Path, zone: tzinfo | None) -> NamedCall | None:
    found = _NAME.fullmatch(path.name)
    if not found:
        return None
    return NamedCall(
        _P25_SITE.sub(r"P25_\1.\2", found["system"]),
        "private" if found["kind"] == "PRIVATE" else found["target"].strip() or "0",
        epoch(found["time"], "%Y%m%d_%H%M%S", path, zone),
        found["radio"].strip(),
    )
