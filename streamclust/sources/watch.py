"""Finds each call that a recorder writes under a folder: once, and only when it is whole.

It polls, which also works on network shares. A poll costs one stat for each folder, and lists only
those that have changed.
"""

import logging
import os
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote, unquote

from streamclust.audio.decode import AUDIO_SUFFIXES
from streamclust.errors import InputError
from streamclust.sources.arrival import Item
from streamclust.sources.calls import Call, calls_among
from streamclust.sources.recording import FORMAT_FILE
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.unfinished import looks_unfinished
from streamclust.stream.settings import DEFAULT_STREAM

SETTLE_SECONDS = 3.0  # for which a call's files must stay as they are
PATIENCE_SECONDS = 120.0  # the same, for files that look unfinished; then they are read as they are
_IDLE_SECONDS = 3600.0  # after which the names of a quiet folder's files are dropped from memory
_NAMES_A_SECOND = 5000  # a larger folder is listed less often, which bounds the share of a core that it takes

_log = logging.getLogger(__name__)
_Stamp: TypeAlias = tuple[tuple[int, int], ...]  # modification time and size of each file


@dataclass(frozen=True)
class FoundCall:
    key: str  # to be in `seen` from the moment that the call's labels are safe
    read: Callable[[], list[Item]]


@dataclass
class _Folder:
    modified: int | None = None
    changed_at: float = 0.0
    listed_at: float = 0.0
    size: int = 0  # entries
    children: list[Path] = field(default_factory=list)
    waiting: dict[str, tuple[_Stamp, float]] = field(default_factory=dict)  # and since when it has held
    done: set[str] = field(default_factory=set)
    unreadable: bool = False


class FolderWatcher:
    def __init__(
        self, folder: Path, talkgroups: Talkgroups, since: float | None, seen: Container[str]
    ) -> None:
        """Files that were in place before `since` (epoch seconds), and keys in `seen`, are passed over."""
        if not folder.is_dir():
            raise InputError(f"{folder} cannot be watched: it is not a folder")
        self._root, self._talkgroups, self._since, self._seen = folder, talkgroups, since, seen
        self._folders: dict[Path, _Folder] = {}

    def poll(self, now: float) -> list[FoundCall]:
        """The calls that have become ready, oldest first. A watcher returns each one once."""
        ready: list[tuple[_Stamp, FoundCall]] = []
        folders, paths = {}, [self._root]
        while paths:
            path = paths.pop()
            folder = folders[path] = self._folders.get(path) or _Folder()
            try:
                ready += self._visit(path, folder, now)
                folder.unreadable = False
            except OSError as error:
                if not folder.unreadable:
                    _log.warning("cannot watch %r: %s", str(path), error.strerror)
                folder.unreadable, folder.modified = True, None
            paths += folder.children
        self._folders = folders
        return [found for _, found in sorted(ready, key=lambda pair: (pair[0], pair[1].key))]

    def gone(self, keys: Iterable[str]) -> list[str]:
        """The keys whose files have been removed, which `seen` need not hold any longer."""
        with suppress(OSError):
            if any(self._root.iterdir()):
                return [key for key in keys if not self._exists(key)]
        return []  # a disk or share that is not mounted, or does not answer, just now

    def _exists(self, key: str) -> bool:
        names = (key, *(f"{key}.{suffix}" for suffix in ("json", *AUDIO_SUFFIXES)))
        return any((self._root / unquote(name, errors="surrogateescape")).exists() for name in names)

    def _visit(self, path: Path, folder: _Folder, now: float) -> list[tuple[_Stamp, FoundCall]]:
        modified = path.stat().st_mtime_ns
        if modified != folder.modified:
            folder.modified, folder.changed_at = modified, now
        # A coarse clock can give two changes the same time, so one listing is not enough.
        if not folder.waiting and folder.listed_at - folder.changed_at >= SETTLE_SECONDS:
            if now - folder.changed_at > _IDLE_SECONDS:
                folder.done.clear()
            return []
        if now - folder.listed_at < folder.size / _NAMES_A_SECOND:
            return []
        with os.scandir(path) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
        folder.listed_at, folder.size = now, len(entries)
        if any(entry.name == FORMAT_FILE for entry in entries):
            entries = []  # our own recording: reading it would feed every segment back in
        folder.children = [Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False)]
        calls = calls_among(path, (entry.name for entry in entries if entry.is_file()))
        return self._ready_among({_name(call): call for call in calls}, folder, now)

    def _ready_among(
        self, calls: dict[str, Call], folder: _Folder, now: float
    ) -> list[tuple[_Stamp, FoundCall]]:
        folder.done &= calls.keys()
        before, folder.waiting, ready = folder.waiting, {}, []
        for name in calls.keys() - folder.done:
            call = calls[name]
            stamp = self._stamp_if_new(call, name)
            if stamp is None:
                folder.done.add(name)
                continue
            old_stamp, held_since = before.get(name, (None, now))
            held = now - held_since if stamp == old_stamp else 0.0
            if held < SETTLE_SECONDS or (held < PATIENCE_SECONDS and looks_unfinished(call)):
                folder.waiting[name] = stamp, held_since if stamp == old_stamp else now
            else:
                folder.done.add(name)
                read = partial(call.read, DEFAULT_STREAM, self._talkgroups)
                ready.append((stamp, FoundCall(self._key(call, name), read)))
        return ready

    def _stamp_if_new(self, call: Call, name: str) -> _Stamp | None:
        try:
            stats = [path.stat() for path in call.paths]
        except OSError:
            return ((0, 0),)  # removed since the listing: the next one will tell what is left
        # ctime, since a file that is moved or synced into place keeps its old mtime.
        if self._since is not None and max(stat.st_ctime for stat in stats) < self._since:
            return None
        # Under each name that it may have had: its JSON can come or go after it was read.
        if any(self._key(call, known) in self._seen for known in {name, call.stem, call.audio or name}):
            return None
        return tuple((stat.st_mtime_ns, stat.st_size) for stat in stats)

    def _key(self, call: Call, name: str) -> str:
        """The path under the watched folder, percent-encoded since a file's name need not be Unicode."""
        return quote(bytes(call.folder.relative_to(self._root) / name))


def _name(call: Call) -> str:
    """A JSON file on its own has a name apart, so that audio which comes very late is still read."""
    return call.stem if call.audio and call.from_trunk_recorder else call.audio or call.json or ""
