"""SDRTrunk: YYYYMMDD_HHMMSS_<system>_<site>_<channel>__TO_<talkgroup>[_FROM_<radio>].mp3, in local time."""

import re
from datetime import tzinfo
from pathlib import Path

from streamclust.audio.container import read_tags
from streamclust.sources.recorders.named_call import NamedCall, epoch

_NAME = re.compile(
    r"(?P<time>\d{8}_\d{6})_?(?P<names>.*)_TO_(?P<to>.+?)(_FROM_(?P<radio>.+?))?"
    r"(_V\d+)?((_WITH)?_TONES.*?)?\.(mp3|wav)"
)
_PATCH = re.compile(r"P(?P<talkgroup>\d+)(?P<members>[-_ ]*\[.*\])?")
_HOME_ADDRESS = re.compile(r"(?<=\d)([_(].*|(-\d+){3}-?)$")  # behind the id of a radio or group that roams
_FIELD = re.compile(r"(\w+):([^;]*);")  # of the comment tag
_ANALOG_TALKGROUP = "1"  # of every analog channel, unless the user chose another
_ANALOG_DECODERS = ("AM", "NBFM")


def describe(path: Path, zone: tzinfo | None) -> NamedCall | None:
    found = _NAME.fullmatch(path.name)
    if not found:
        return None
    tags, names = read_tags(path), found["names"].rstrip("_")
    fields = dict(_FIELD.findall(tags.get("comment", "")))
    system = _system(names, fields.get("System"))
    radio = found["radio"] and _HOME_ADDRESS.sub("", found["radio"])
    if patch := _PATCH.fullmatch(found["to"]):
        talkgroup, also = patch["talkgroup"], tuple(re.findall(r"\d+", patch["members"] or ""))
    else:
        talkgroup, also = _HOME_ADDRESS.sub("", found["to"]), ()
    analog = fields["Decoder"] in _ANALOG_DECODERS if "Decoder" in fields else not (radio or "_T-" in names)
    if talkgroup == _ANALOG_TALKGROUP and analog and (channel := names[len(system) + 1 :]):
        talkgroup, also = channel, (talkgroup,)
    time = epoch(found["time"], "%Y%m%d_%H%M%S", path, zone)
    return NamedCall(system, talkgroup, time, radio, tags.get("artist", "").partition(" ")[2], also)


def _system(names: str, tagged: str | None) -> str:
    """Underscores part the system, the site and the channel, but may also stand for spaces in them."""
    words = names.split("_")
    if tagged:
        return words[0] if len(words[0]) == len(tagged) else tagged
    # Trunked voice channels begin with T-. In doubt the name is too long, which keeps streams apart.
    channel = next((place for place, word in enumerate(words) if word.startswith("T-")), len(words) - 1)
    return " ".join(words[: max(channel - 1, 1)])
