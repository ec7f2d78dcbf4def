"""Writes the segments that arrive as a session that `replay` reads, dropping the oldest at a size cap."""

import csv
import fcntl
import io
import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from streamclust.audio.wav import wav_bytes
from streamclust.errors import InputError
from streamclust.sources.arrival import Arrival
from streamclust.sources.cells import MAX_EPOCH_SECONDS, guarded
from streamclust.sources.read_files import Stamp
from streamclust.sources.table import TABLE_FILE, read_table
from streamclust.stream.events import LabelEvent

FORMAT_FILE = "streamclust-recording.json"
FORMAT_VERSION = 1
_COLUMNS = ("file", "id", "time", "stream", "radio_id", "duplicate_of", "radio_alias", "call")
_AUDIO_NAME = re.compile(r"\d{10}\.wav")  # a running number: nothing that a sender chose becomes a path
_LOW_WATER = 0.9  # share of the cap that is left after dropping, so that the table is seldom rewritten


class _Format(BaseModel):
    format: int


def check_format(folder: Path) -> None:
    """Raise InputError if the folder is a recording that this release cannot read."""
    path = folder / FORMAT_FILE
    if not path.exists():
        return
    try:
        version = _Format.model_validate_json(path.read_bytes()).format
    except ValidationError as error:
        raise InputError(f'{path} is damaged: it should hold {{"format": {FORMAT_VERSION}}}') from error
    if version > FORMAT_VERSION:
        raise InputError(f"{folder} was recorded in format {version}: upgrade streamclust to read it")


def is_recorded(path: Path) -> bool:
    """Whether it is the audio of a recording."""
    return bool(_AUDIO_NAME.fullmatch(path.name)) and (path.parent / FORMAT_FILE).is_file()


class SessionRecorder:
    """Thread-safe. Audio is written before its row and removed after it, so the table is always valid."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        """Start a recording in a new or empty folder, or carry on with the one that is there."""
        self.folder, self._table, self._max_bytes = folder, folder / TABLE_FILE, max_bytes
        self._lock = threading.Lock()
        self._claim = _claim(folder)
        files = sorted(path for path in folder.iterdir() if _AUDIO_NAME.fullmatch(path.name))
        self._sizes = {path.name: path.stat().st_size for path in files}  # oldest first
        self._count = int(files[-1].stem) if files else 0
        self._dropped: list[str] = []
        self._rows: list[dict[str, str]] = []
        self._written: Stamp | None = None
        try:
            self._read()
            self._remove(set())
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Let another recorder take the folder."""
        self._claim.close()

    def write(self, arrival: Arrival, label: LabelEvent) -> Path | None:
        """Record the segment under its label's id, unless it is here already. None if it is not kept."""
        if label.status == "rejected":
            return None
        audio = wav_bytes(arrival.segment.samples())
        with self._lock:
            earlier = self._latest.get((label.stream, label.id))
            if earlier and earlier.is_file() and earlier.read_bytes() == audio:
                return earlier
            if self._is_edited():
                with suppress(InputError):  # half saved, or unreadable: the audio is kept all the same
                    self._read()
                    self._remove(set())
            self._count += 1
            path = self.folder / f"{self._count:010d}.wav"
            # One sender's impossible time must not make the whole table unreadable.
            time = (
                f"{label.time:f}" if label.time is not None and abs(label.time) < MAX_EPOCH_SECONDS else None
            )
            values = (
                path.name,
                label.id,
                time,
                label.stream,
                label.radio_id,
                label.duplicate_of,
                label.radio_alias,
                arrival.segment.call,
            )
            row = {column: value for column, value in zip(_COLUMNS, values, strict=True) if value}
            line = self._lines([row])
            if not self._make_room(len(audio) + len(line)):
                return None
            self._append(path, audio, line)
            self._rows.append(row)
            self._sizes[path.name] = len(audio)
            self._latest[label.stream, label.id] = path
            self._bytes += len(audio) + len(line)
            return path

    def find(self, stream: str, id: str) -> Path | None:
        """The WAV file of a segment, while it is kept."""
        with self._lock:
            return self._latest.get((stream, id))

    def latest(self) -> dict[tuple[str, str], Path]:
        """Each segment's file, by stream and id."""
        with self._lock:
            return dict(self._latest)

    def remove(self, names: set[str]) -> None:
        """Remove these files with their rows. Raises InputError if a user has saved a table that is unfit."""
        with self._lock:
            if self._is_edited():
                self._read()
            self._remove(names)

    def take_dropped(self) -> list[str]:
        """The files that have made room since the last call."""
        with self._lock:
            dropped, self._dropped = self._dropped, []
        return dropped

    def _is_edited(self) -> bool:
        return Stamp.of(self._table) != self._written

    def _read(self) -> None:
        """A table that a user has saved lacks the rows that came while it was open."""
        rows = [row for _, row in read_table(self._table)] if self._table.exists() else []
        last = max((row["file"] for row in rows if _AUDIO_NAME.fullmatch(row.get("file", ""))), default="")
        rows += [row for row in self._rows if _AUDIO_NAME.fullmatch(row["file"]) and row["file"] > last]
        self._rows = [row for row in rows if (self.folder / row.get("file", "")).is_file()]
        # Columns that the user added, such as `speaker`, are kept.
        self._columns = list(dict.fromkeys([*_COLUMNS, *(column for row in rows for column in row)]))

    def _make_room(self, needed: int) -> bool:
        if self._bytes + needed > self._max_bytes and needed <= self._max_bytes * _LOW_WATER:
            excess, oldest = self._bytes + needed - self._max_bytes * _LOW_WATER, set()
            for name, size in self._sizes.items():
                if excess <= 0:
                    break
                oldest.add(name)
                excess -= size
            self._remove(oldest)
            self._dropped += oldest
        return self._bytes + needed <= self._max_bytes

    def _append(self, path: Path, audio: bytes, line: bytes) -> None:
        length, edited = self._table.stat().st_size, self._is_edited()
        try:
            _write_private(path, audio)
            _write_private(self._table, line, "ab")
        except OSError:  # a full disk must not leave half a row
            path.unlink(missing_ok=True)
            os.truncate(self._table, length)
            raise
        if not edited:
            self._written = Stamp.of(self._table)

    def _remove(self, names: set[str]) -> None:
        """Rewrite the table without these files, then delete them."""
        rows = [row for row in self._rows if row["file"] not in names]
        table = self._lines([{column: column for column in self._columns}, *rows])
        _replace(self._table, table)
        self._rows, self._written = rows, Stamp.of(self._table)
        for name in names & self._sizes.keys():
            (self.folder / name).unlink(missing_ok=True)
            del self._sizes[name]
        self._latest = {(row.get("stream", ""), row.get("id", "")): self.folder / row["file"] for row in rows}
        self._bytes = sum(self._sizes.values()) + len(table) + (self.folder / FORMAT_FILE).stat().st_size

    def _lines(self, rows: list[dict[str, str]]) -> bytes:
        text = io.StringIO()
        csv.writer(text).writerows([guarded(row.get(column, "")) for column in self._columns] for row in rows)
        return text.getvalue().encode()


def _claim(folder: Path) -> io.BufferedReader:
    """Mark the folder as a recording and lock it. Files are dropped from it, so it must be ours alone."""
    marker = folder / FORMAT_FILE
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not marker.exists():
        if any(not path.name.startswith(".") and path.name != "lost+found" for path in folder.iterdir()):
            raise InputError(f"{folder} holds other files: record into a new or empty folder")
        _replace(marker, _Format(format=FORMAT_VERSION).model_dump_json().encode())
    check_format(folder)
    claim = marker.open("rb")
    try:
        fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        claim.close()
        raise InputError(
            f"another streamclust is recording into {folder}: give each its own folder"
        ) from error
    return claim


def _write_private(path: Path, data: bytes, mode: str = "wb", sync: bool = False) -> None:
    with open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        if sync:
            file.flush()
            os.fsync(file.fileno())


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.new")
    _write_private(draft, data, sync=True)
    draft.replace(path)
