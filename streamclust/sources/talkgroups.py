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
    systems: Mapping[str, str] = field(default_factory=dict)  # by the name of each of their sites

    @classmethod
    def parse(
        cls,
        groups: Iterable[str] | None = None,
        ignore: Iterable[str] | None = None,
        systems: Iterable[str] | None = None,
    ) -> Self:
        """From settings such as ["fire=101,county:102"], ["900,county:901"] and ["county=north,south"]."""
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
        return cls(streams, ignored, _sites(systems or ()))

    def stream(self, site: str, talkgroup: str, patched: Iterable[str] = ()) -> str | None:
        """None if it is ignored. Without a rule of its own, it follows those that it is patched with."""
        system = self.systems.get(site, site)
        rule = self._rule(site, system, talkgroup)
        rules = [rule] if rule else [self._rule(site, system, member) for member in patched]
        for rule in rules:
            if rule and rule in self.groups:
                return self.groups[rule]
        if any(rules):
            return None
        name = fitted(f"{system}-{talkgroup}" if system else talkgroup, MAX_NAME_LENGTH - 1, reserved="/+#")
        return f"~{name}" if name.startswith("_") else name

    def _rule(self, site: str, system: str, talkgroup: str) -> Talkgroup | None:
        """The narrowest one that groups or ignores it."""
        rules = ((name, talkgroup) for name in (site, system, ""))
        return next((rule for rule in rules if rule in self.ignore or rule in self.groups), None)


def _sites(systems: Iterable[str]) -> dict[str, str]:
    joined: dict[str, str] = {}
    for text in systems:
        system, _, members = (part.strip() for part in text.partition("="))
        sites = [site.strip() for site in members.split(",")]
        if not system or not all(sites):
            raise InputError(f"a system is written NAME=SITE,... as in county=north,south, not {text!r}")
        for site in sites:
            if joined.setdefault(site, system) != system:
                raise InputError(f"site {site!r} is in two systems: {joined[site]!r} and {system!r}")
    return joined


def _members(text: str) -> list[Talkgroup]:
    members = [member.rpartition(":") for member in text.split(",")]
    if not all(talkgroup.strip() for _, _, talkgroup in members):
        raise InputError(f"talkgroups are written as in 101,county:102, not {text!r}")
    return [(system.strip(), talkgroup.strip()) for system, _, talkgroup in members]
