"""Knows the files of a watched folder again, whatever has become of their names, dates and permissions.

Each is stored under two keys, one that begins with its path and one that begins with its size and
modification time. A key with no '?' is a bare path, as version 0.1.0 stored it.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol, Self
from urllib.parse import quote, unquote

from streamclust.audio.decode import AUDIO_SUFFIXES
from streamclust.errors import InputError
from streamclust.sources.arrival import read_bounded

# In place of a digest:
BEFORE = "before"  # it was there when the watch began
UNKNOWN = "unknown"  # it was read, but its content was not noted
ALONE = "alone"  # a JSON file that was read without its audio, which may still come

_HEADER_BYTES = 4096  # which a writer may change when it closes the file


class KeyStore(Protocol):
    """A set that outlives the daemon. Its methods may raise OSError."""

    def has(self, key: str) -> bool: ...

    def starting(self, prefix: str) -> list[str]: ...

    def change(self, add: Collection[str], drop: Collection[str]) -> None: ...


class Stamp(NamedTuple):
    modified: int  # nanoseconds
    size: int

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """None if there is no such file."""
        try:
            stat = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return cls(stat.st_mtime_ns, stat.st_size)


@dataclass(frozen=True, slots=True)
class ReadFile:
    name: str  # the path under the watched folder, percent-encoded since it need not be Unicode
    stamp: Stamp
    digest: str

    @classmethod
    def parse(cls, key: str) -> Self:
        first, modified, size, digest, last = key.split("?")
        return cls(first or last, Stamp(int(modified), int(size)), digest)

    @property
    def keys(self) -> tuple[str, str]:
        facts = f"?{self.stamp.modified}?{self.stamp.size}?{self.digest}?"
        return self.name + facts, facts + self.name


class ReadFiles:
    def __init__(self, root: Path, store: KeyStore, backfill: bool) -> None:
        """With `backfill`, the files that were there before the watch do not count."""
        self._root, self._store, self._backfill = root, store, backfill

    def name(self, path: Path) -> str:
        return quote(bytes(path.relative_to(self._root)))

    def beginning(self, prefix: str) -> list[ReadFile]:
        files = (ReadFile.parse(key) for key in self._store.starting(prefix) if "?" in key)
        return [file for file in files if not (self._backfill and file.digest == BEFORE)]

    def recognise(self, path: Path, stamp: Stamp) -> ReadFile | None:
        """The file as it is now, if it was read before: here, or at a path that it has left."""
        name = self.name(path)
        for old in self.beginning(f"{name}?"):
            if old.stamp == stamp or (old.stamp.size == stamp.size and _begins_as(path, old)):
                return replace(old, stamp=stamp)
        for old in self.beginning(f"?{stamp.modified}?{stamp.size}?"):
            moved = Stamp.of(self.path(old.name)) != stamp
            if moved and (old.digest in (BEFORE, UNKNOWN, ALONE) or _begins_as(path, old)):
                return replace(old, name=name)
        return None

    def bytes_read(self, path: Path) -> int:
        """Of a file that has grown since it was read. 0 for any other."""
        earlier = self.beginning(f"{self.name(path)}?")
        return max((old.stamp.size for old in earlier if _begins_as(path, old)), default=0)

    def is_gone(self, key: str) -> bool:
        """Whether its file has been removed, or has been replaced by one that has keys of its own."""
        if "?" not in key:
            names = (key, *(f"{key}.{suffix}" for suffix in ("json", *AUDIO_SUFFIXES)))
            return not any(self.path(name).exists() for name in names)
        old = ReadFile.parse(key)
        stamp = Stamp.of(self.path(old.name))
        if stamp is None or stamp == old.stamp:
            return stamp is None
        return any(file.stamp == stamp for file in self.beginning(f"{old.name}?"))

    def path(self, name: str) -> Path:
        return self._root / unquote(name, errors="surrogateescape")


def digest(path: Path, size: int) -> str:
    """Of the file's first `size` bytes, less the header of audio."""
    start = 0 if path.suffix.lower() == ".json" else min(size // 2, _HEADER_BYTES)
    try:
        return hashlib.sha256(read_bounded(path)[start:size]).hexdigest()[:16]
    except InputError:
        return UNKNOWN


def _begins_as(path: Path, old: ReadFile) -> bool:
    return old.digest not in (BEFORE, UNKNOWN, ALONE) and digest(path, old.stamp.size) == old.digest
