"""Recorders that describe a transmission in its file's name or tags: one module for each."""

from datetime import tzinfo
from pathlib import Path

from streamclust.sources.recorders import airband, allstar, dsd_fme, dsdplus, sdrtrunk, uniden
from streamclust.sources.recorders.named_call import NamedCall

_RECORDERS = (
    dsd_fme.describe,
    sdrtrunk.describe,
    airband.describe,
    dsdplus.describe,
    allstar.describe,
    uniden.describe,
)


def describe(path: Path, zone: tzinfo | None) -> NamedCall | None:
    """None if no known recorder writes such a file. `zone` is that of its clock, if the user gave one."""
    return next(filter(None, (recorder(path, zone) for recorder in _RECORDERS)), None)
