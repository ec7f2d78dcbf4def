"""Finds each call that a recorder writes under a folder: once, and only when it is whole.

It polls, which also works on network shares. A poll costs one stat for each folder, and lists only
those that have changed. Dates only tell what was there before the watch: after that no clock counts.
"""

import logging
import os
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import TypeAlias

from streamclust.errors import InputError
from streamclust.sources.calls import Call, calls_among
from streamclust.sources.found_call import FoundCall
from streamclust.sources.passed_over import in_words, passed_over
from streamclust.sources.read_files import ALONE, BEFORE, UNKNOWN, KeyStore, ReadFile, ReadFiles, Stamp
from streamclust.sources.recording import FORMAT_FILE
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.unfinished import looks_paused, looks_unfinished
from streamclust.stream.settings import DEFAULT_STREAM

SETTLE_SECONDS = 3.0  # for which a call's files must stay as they are
PAUSE_SECONDS = 20.0  # the same, for an MP3 that ends within a frame
PATIENCE_SECONDS = 120.0  # the same, for files that look unfinished; then they are read as they are
_IDLE_SECONDS = 3600.0  # after which the names of a quiet folder's files are dropped from memory
_NAMES_A_SECOND = 5000  # a larger folder is listed less often, which bounds the share of a core that it takes
_RECENT_FILES = 100  # that every poll looks at, since a file that grows does not change its folder
# Keys that are of no file:
_MARK = "!"
_SURVEYED = f"{_MARK}surveyed "  # and the root's inode: what was there before the watch has been stored
_UNSURVEYED = f"{_MARK}unsurveyed "  # and a folder that could not be listed then

_log = logging.getLogger(__name__)
_Stamps: TypeAlias = tuple[Stamp | None, ...]  # of a call's files


@dataclass
class _Folder:
    version: tuple[int, ...] | None = None  # its inode and dates
    changed_at: float = 0.0
    listed_at: float = 0.0
    size: int = 0  # entries
    children: list[Path] = field(default_factory=list)
    waiting: dict[Call, tuple[_Stamps, float]] = field(default_factory=dict)  # and since when they have held
    found: dict[str, FoundCall] = field(default_factory=dict)  # and not yet settled
    done: dict[Call, _Stamps] = field(default_factory=dict)
    passed_over: Counter[str] = field(default_factory=Counter)
    fault: str | None = None


class FolderWatcher:
    def __init__(
        self,
        folder: Path,
        talkgroups: Talkgroups,
        since: float | None,
        store: KeyStore,
        zone: tzinfo | None = None,
    ) -> None:
        """Files that were in place before `since` (epoch seconds), or that `store` knows, are not read."""
        if not folder.is_dir():
            raise InputError(f"{folder} cannot be watched: it is not a folder")
        self.problem: str | None = None  # as of the last poll, why calls may be going unread
        self.passed_over: Counter[str] = Counter()  # the files that are there and are no audio, by suffix
        self._root, self._talkgroups, self._since, self._zone = folder, talkgroups, since, zone
        self._store, self._files = store, ReadFiles(folder, store, backfill=not since)
        self._folders: dict[Path, _Folder] = {}
        self._recent: deque[tuple[Path, Stamp]] = deque(maxlen=_RECENT_FILES)
        self._surveyed: str | None = None
        self._unsurveyed: list[Path] = []
        self._told: Counter[str] = Counter()

    def poll(self, now: float) -> list[FoundCall]:
        """The calls that have become ready, oldest first, each once. `now` is monotonic time."""
        ready: list[FoundCall] = []
        try:
            mark = f"{_SURVEYED}{self._root.stat().st_ino};"
            surveying = self._survey_due(mark)
            self._notice_growth()
            self._walk(now, surveying, ready)
            faults = {path: folder.fault for path, folder in self._folders.items() if folder.fault}
            if surveying and self._root not in faults:
                self._end_survey(mark, faults)
        except OSError as error:
            faults = {self._root: _cause(error)}
        self._report(faults)
        return sorted(ready, key=lambda found: [(file.stamp, file.name) for file in found.files.values()])

    def gone(self, keys: Iterable[str]) -> list[str]:
        """The keys whose files have been removed, which the store need not hold any longer."""
        with suppress(OSError):
            if any(self._root.iterdir()):
                return [key for key in keys if not key.startswith(_MARK) and self._files.is_gone(key)]
        return []  # a disk or share that is not mounted, or does not answer, just now

    def _survey_due(self, mark: str) -> bool:
        """At the first poll ever, and when another folder has taken the root's place, as a mount does."""
        if mark != self._surveyed:
            if not self._store.starting(mark):
                return True
            marks = self._store.starting(_UNSURVEYED)
            self._surveyed, self._unsurveyed = (
                mark,
                [self._files.path(key.partition(" ")[2]) for key in marks],
            )
        return False

    def _end_survey(self, mark: str, unlisted: Iterable[Path]) -> None:
        marks = [mark, *(_UNSURVEYED + self._files.name(path) for path in unlisted)]
        self._store.change(marks, set(self._store.starting(_MARK)) - set(marks))
        self._surveyed = None

    def _notice_growth(self) -> None:
        for path, stamp in list(self._recent):
            with suppress(OSError):
                if Stamp.of(path) == stamp:
                    continue
            self._recent.remove((path, stamp))
            if folder := self._folders.get(path.parent):
                folder.version = None

    def _walk(self, now: float, surveying: bool, ready: list[FoundCall]) -> None:
        folders, paths = {}, [self._root]
        while paths:
            path = paths.pop()
            folder = folders[path] = (not surveying and self._folders.get(path)) or self._afresh(path)
            try:
                if self._listing_due(path, folder, now):
                    self._sort_out(self._list(path, folder, now), folder, now, surveying, ready)
                    folder.fault = None
            except OSError as error:
                folder.fault, folder.version = _cause(error), None
                if isinstance(error, FileNotFoundError) and path != self._root:
                    folder.fault = None  # removed since its parent was listed
            paths += folder.children
        self._folders = folders

    def _afresh(self, path: Path) -> _Folder:
        return _Folder(found=self._folders[path].found) if path in self._folders else _Folder()

    def _listing_due(self, path: Path, folder: _Folder, now: float) -> bool:
        for name, found in list(folder.found.items()):
            if found.settled:
                del folder.found[name]
                self._recent.extend((file, each.stamp) for file, each in list(found.files.items())[:1])
                if not found.files:
                    folder.version = None
                    folder.done = {
                        call: stamps for call, stamps in folder.done.items() if _name(call) != name
                    }
        stat = path.stat()
        if (version := (stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns)) != folder.version:
            folder.version, folder.changed_at = version, now
        # A coarse clock can give two changes the same time, so one listing is not enough.
        if not folder.waiting and folder.listed_at - folder.changed_at >= SETTLE_SECONDS:
            if now - folder.changed_at > _IDLE_SECONDS:
                folder.done.clear()
            return False
        return now - folder.listed_at >= folder.size / _NAMES_A_SECOND

    def _list(self, path: Path, folder: _Folder, now: float) -> list[Call]:
        with os.scandir(path) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
        folder.listed_at, folder.size = now, len(entries)
        if any(entry.name == FORMAT_FILE for entry in entries):
            entries = []  # our own recording: reading it would feed every segment back in
        folder.children = [Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False)]
        names = [entry.name for entry in entries if entry.is_file()]
        folder.passed_over = passed_over(names)
        return list(calls_among(path, names))

    def _sort_out(
        self, calls: list[Call], folder: _Folder, now: float, surveying: bool, ready: list[FoundCall]
    ) -> None:
        """Into those that are done, those that wait, and those that are ready."""
        done, waiting = {}, {}
        add: list[str] = []
        drop: list[str] = []
        for call in calls:
            stamps = tuple(map(Stamp.of, call.paths))
            old_stamps, held_since = folder.waiting.get(call, (None, now))
            held_since = held_since if stamps == old_stamps else now
            if folder.done.get(call) == stamps:
                done[call] = stamps
            elif not all(stamps) or _name(call) in folder.found:  # the next listings will tell
                waiting[call] = stamps, held_since
            elif self._is_known(call, files := self._files_of(call, stamps), surveying, add, drop):
                done[call] = stamps
            elif _is_whole(call, now - held_since):
                found = folder.found[_name(call)] = self._found(call, files)
                ready.append(found)
                done[call] = stamps
            else:
                waiting[call] = stamps, held_since
        if add:
            self._store.change(add, drop)
        folder.done, folder.waiting = done, waiting

    def _files_of(self, call: Call, stamps: _Stamps) -> dict[Path, ReadFile]:
        """Those that it is known by. Another program's JSON, such as a transcript, is not among them."""
        pairs = list(zip(call.paths, stamps, strict=True))[: None if call.has_metadata() else 1]
        digest = UNKNOWN if call.audio else ALONE
        return {path: ReadFile(self._files.name(path), stamp, digest) for path, stamp in pairs if stamp}

    def _is_known(
        self, call: Call, files: dict[Path, ReadFile], surveying: bool, add: list[str], drop: list[str]
    ) -> bool:
        """What the store must learn of a known call goes into `add` and `drop`."""
        stem = self._files.name(call.folder / call.stem)
        stored = self._files.beginning(f"{stem}.")
        counted = [file for file in stored if file.digest != ALONE or not call.audio]
        # Such a name is of one call for ever, in whichever format the recorder has kept it.
        if call.named_by_trunk_recorder and counted:
            return True
        recognised = (self._files.recognise(path, file.stamp) for path, file in files.items())
        known = [file for file in recognised if file and (file.digest != ALONE or not call.audio)]
        if not known:
            # Under each name that it may have had: its JSON can come or go after it was read.
            names = {stem, self._files.name(call.paths[0])}
            if bare := [name for name in names if self._store.has(name)]:
                known = list(files.values())
                drop += bare
            elif self._was_there_before(call, surveying):
                known = [replace(file, digest=BEFORE if call.audio else ALONE) for file in files.values()]
        add += (key for file in known if file not in stored for key in file.keys)
        return bool(known)

    def _was_there_before(self, call: Call, surveying: bool) -> bool:
        if not self._since:
            return False
        if surveying:  # ctime, since a file that is moved or synced into place keeps its old mtime
            return all(path.stat().st_ctime < self._since for path in call.paths)
        # The chmod that let us in has changed its ctime.
        unsurveyed = any(call.folder.is_relative_to(path) for path in self._unsurveyed)
        return unsurveyed and all(path.stat().st_mtime < self._since for path in call.paths)

    def _found(self, call: Call, files: dict[Path, ReadFile]) -> FoundCall:
        settings = DEFAULT_STREAM, self._talkgroups, self._zone
        bytes_read = self._files.bytes_read(call.paths[0]) if call.audio else 0
        return FoundCall(call.stream(*settings), files, partial(call.read, *settings), bytes_read)

    def _report(self, faults: dict[Path, str]) -> None:
        # Every ext4 disk has a lost+found, which only root may read.
        causes = (
            f"cannot watch {str(path)!r}: {why}" for path, why in faults.items() if path.name != "lost+found"
        )
        problem = next(causes, None)
        if problem and problem != self.problem:
            _log.warning("%s", problem)
        self.problem = problem
        counts: Counter[str] = Counter()
        for folder in self._folders.values():
            counts.update(folder.passed_over)
        self.passed_over = counts
        if counts.total() and counts.total() >= 2 * self._told.total():
            self._told = counts
            _log.warning("%s in %r", in_words(counts), str(self._root))


def _is_whole(call: Call, held: float) -> bool:
    """Given that its files have not changed for `held` seconds."""
    if held < SETTLE_SECONDS or (held < PAUSE_SECONDS and looks_paused(call)):
        return False
    return held >= PATIENCE_SECONDS or not looks_unfinished(call)


def _name(call: Call) -> str:
    """The same whichever of its files are there."""
    return call.stem if call.named_by_trunk_recorder else call.audio or call.json or ""


def _cause(error: OSError) -> str:
    return error.strerror or str(error)
