"""What a user may choose about the daemon. It imports nothing heavy, so the command line can show it."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from platformdirs import user_state_path

from streamclust.agent.topics import EVERY_INSTANCE
from streamclust.errors import InputError
from streamclust.stream.names import MAX_NAME_LENGTH, check_text
from streamclust.stream.settings import StreamSettings

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_URL_FORM = "mqtt://[USER@]HOST[:PORT], or mqtts:// for TLS"


def _check_topic(what: str, topic: str) -> None:
    check_text(what, topic, MAX_NAME_LENGTH)
    if set(topic) & set("+#") or topic.startswith("$") or topic.endswith("/"):
        raise InputError(f"{what} must hold no '+' or '#', not begin with '$' nor end with '/': {topic!r}")


@dataclass(frozen=True)
class BrokerSettings:
    url: str = "mqtt://localhost:1883"
    prefix: str = "streamclust"
    username: str | None = None  # or in the URL
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None  # None: the system's authorities
    cert_file: Path | None = None
    key_file: Path | None = None

    def __post_init__(self) -> None:
        if not self.enabled:
            return
        # No message here repeats the URL, which may hold a password.
        try:
            parts = urlsplit(self.url)
            self.port, self.host.encode("idna")
        except (ValueError, KeyError):
            raise InputError(f"the broker must be given as {_URL_FORM}") from None
        if parts.password is not None:
            raise InputError(
                "a password in the broker's URL is visible to others: "
                "use --password-file or STREAMCLUST_PASSWORD"
            )
        if (
            parts.scheme not in _PORTS
            or not self.host
            or parts.path.strip("/") + parts.query + parts.fragment
        ):
            raise InputError(f"the broker must be given as {_URL_FORM}")
        if self.password is not None and self.user is None:
            raise InputError("a password needs a --username")
        if not self.tls and (self.ca_file or self.cert_file or self.key_file):
            raise InputError("certificates are given but the broker's URL is not mqtts://")
        if self.key_file and not self.cert_file:
            raise InputError("--key-file needs a --cert-file")
        _check_topic("the prefix", self.prefix)

    @property
    def enabled(self) -> bool:
        return self.url.strip().lower() not in ("off", "false")  # YAML turns an unquoted off into false

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        parts = urlsplit(self.url)
        return parts.port or _PORTS[parts.scheme]

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def user(self) -> str | None:
        return self.username or unquote(urlsplit(self.url).username or "") or None


@dataclass(frozen=True)
class Shard:
    """One instance's share of the streams. A stream's owner follows from its name alone."""

    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise InputError(f"a shard must be NUMBER/COUNT, from 1/COUNT to COUNT/COUNT, not {text!r}")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def owns(self, stream: str) -> bool:
        digest = hashlib.sha256(stream.encode(errors="replace")).digest()
        return int.from_bytes(digest[:4]) % self.count == self.number - 1 or stream in EVERY_INSTANCE


@dataclass(frozen=True)
class AgentSettings:
    stream: StreamSettings = field(default_factory=StreamSettings)
    model: Path | None = None  # None: the one that the state folder was last given, or else the default
    state: Path | None = None  # None: nothing outlives the agent
    record: Path | None = None
    record_megabytes: float = 1024.0
    shard: Shard = Shard()
    max_streams: int = 1000  # in memory at once
    quiet_seconds: float = 10.0  # without traffic, after which a stream is re-clustered
    max_wait_seconds: float = 60.0  # by which a labelled segment is to be in a clustering, short of overload
    history_turns: int = 1_000_000  # over all streams, past which the oldest are dropped

    def __post_init__(self) -> None:
        for name in ("model", "state", "record"):
            if (folder := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(folder))
        for name in ("record_megabytes", "max_streams", "quiet_seconds", "max_wait_seconds"):
            if not 0 < getattr(self, name) < float("inf"):
                raise InputError(f"{name} must be a finite number above 0, not {getattr(self, name)}")
        if self.history_turns < 0:
            raise InputError(f"history_turns must be 0 or more, not {self.history_turns}")

    @property
    def record_bytes(self) -> int:
        return round(self.record_megabytes * 2**20)


@dataclass(frozen=True)
class DaemonSettings:
    broker: BrokerSettings = BrokerSettings()
    agent: AgentSettings = field(default_factory=AgentSettings)
    instance: str | None = None  # None: named after the shard
    trunk_recorder: str | None = None  # the plugin's base topic
    watch: Path | None = None
    backfill: bool = False
    group: tuple[str, ...] = ()  # both as Talkgroups.parse takes them
    ignore: tuple[str, ...] = ()
    backlog_bytes: int = 64 * 2**20  # of messages that wait in memory
    spool_bytes: int = 2**30  # of those that wait on disk beyond that
    home_assistant: bool = False
    mqtt_5: bool = True  # try it before 3.1.1
    system: tuple[str, ...] = ()  # as Talkgroups.parse takes them
    time_zone: tzinfo | None = None  # of the times in the watched files' names

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]{1,64}", self.name):
            raise InputError(f"an instance name is 1 to 64 letters, digits, '.', '_' or '-': {self.name!r}")
        if self.trunk_recorder is not None:
            _check_topic("trunk-recorder's base topic", self.trunk_recorder.removesuffix("/"))
        if not self.broker.enabled and (self.trunk_recorder or self.home_assistant):
            raise InputError("--trunk-recorder and --home-assistant need a broker, and --broker is off")
        if self.backfill and self.watch is None:
            raise InputError("--backfill needs a folder to --watch")

    @property
    def name(self) -> str:
        """It names the status topic and the broker's lasting session, so it must not change by itself."""
        shard = self.agent.shard
        if self.instance is not None:
            return self.instance
        return "main" if shard.count == 1 else f"{shard.number}-of-{shard.count}"


def default_state() -> Path:
    return user_state_path("streamclust")
