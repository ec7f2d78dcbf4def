"""Which stream each talkgroup of each radio system goes to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self, TypeAlias

from streamclust.errors import InputError
from streamclust.sources.arrival import fitted
from streamclust.stream.names import MAX_NAME_LENGTH, check_stream_name

Talkgroup: TypeAlias = tuple[str, str]  # the system ("" for any) and the talkgroup or channel name


@dataclass(frozen=True)
class Talkgroups:
    groups: Mapping[Talkgroup, str] = field(default_factory=dict)
    ignore: frozenset[Talkgroup] = frozenset()

    @classmethod
    def parse(cls, groups: Iterable[str] | None = None, ignore: Iterable[str] | None = None) -> Self:
        """From settings such as ["fire=101,county:102"] and ["900,county:901"]."""
        ignored = frozenset(talkgroup for members in ignore or () for talkgroup in _members(members))
        streams: dict[Talkgroup, str] = {}
        for group in groups or ():
            stream, _, members = (part.strip() for part in group.rpartition("="))
            if not stream:
                raise InputError(f"a group is written STREAM=TALKGROUP,... as in fire=101,102, not {group!r}")
            check_stream_name(stream)
            for talkgroup in _members(members):
                if talkgroup in ignored or streams.setdefault(talkgroup, stream) != stream:
                    raise InputError(
                        f"talkgroup {talkgroup[1]} is in {stream!r}, and also ignored or grouped"
                    )
        return cls(streams, ignored)

    def stream(self, system: str, talkgroup: str) -> str | None:
        """None if it is ignored. A rule that names the system comes before one that does not."""
        for rule in (system, talkgroup), ("", talkgroup):
            if rule in self.ignore:
                return None
            if rule in self.groups:
                return self.groups[rule]
        name = fitted(f"{system}-{talkgroup}" if system else talkgroup, MAX_NAME_LENGTH - 1, reserved="/+#")
        return f"~{name}" if name.startswith("_") else name


def _members(text: str) -> list[Talkgroup]:
    members = [member.rpartition(":") for member in text.split(",")]
    if not all(talkgroup.strip() for _, _, talkgroup in members):
        raise InputError(f"talkgroups are written as in 101,county:102, not {text!r}")
    return [(system.strip(), talkgroup.strip()) for system, _, talkgroup in members]
