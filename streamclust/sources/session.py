"""A recorded session: a folder with a session.csv, a recorder's folder, or just audio files."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from pathlib import Path

from natsort import natsorted, ns

from streamclust.errors import InputError
from streamclust.sources.arrival import AudioFile, Item, fitted
from streamclust.sources.calls import Call, calls_among
from streamclust.sources.cells import look_like_serial_dates, parse_time
from streamclust.sources.passed_over import in_words, passed_over
from streamclust.sources.recording import FORMAT_FILE, check_format
from streamclust.sources.table import TABLE_FILE, column_name, read_table
from streamclust.sources.talkgroups import Talkgroups
from streamclust.stream.names import (
    MAX_ID_LENGTH,
    MAX_NAME_LENGTH,
    check_segment_id,
    check_stream_name,
    check_text,
    name_key,
)
from streamclust.stream.settings import DEFAULT_STREAM


@dataclass(frozen=True)
class Session:
    """Audio is read only as it is reached. One recording, such as a call, may hold several segments."""

    recordings: Sequence[Callable[[], list[Item]]]
    note: str | None = None  # for the user: the files of its folder that are not read

    def __iter__(self) -> Iterator[Item]:
        for read in self.recordings:
            yield from read()


def read_session(
    path: Path, stream: str = DEFAULT_STREAM, talkgroups: Talkgroups | None = None, zone: tzinfo | None = None
) -> Session:
    """From a folder, a CSV file or one audio file. `stream` takes the audio that names none.

    A fault in the table raises InputError at once. A fault in one recording becomes its rejection.
    """
    check_stream_name(stream)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if table := _table_of(path):
        return Session([file.read for file in _listed_files(table, stream)])
    calls, others = _calls_under(path, zone) if path.is_dir() else ([_call_of(path)], Counter())
    note = in_words(others) if others else None
    if not any(call.audio for call in calls):
        raise InputError(f"{path} holds no audio files and no {TABLE_FILE}" + (f": {note}" if note else ""))
    recordings = [partial(call.read, stream, talkgroups or Talkgroups(), zone) for call in calls]
    return Session(recordings, note and f"{path}: {note}")


def labelled_rows(path: Path, column: str = "speaker") -> list[AudioFile] | None:
    """The rows that have a speaker in this column. None if it is no session with a table."""
    if not (path.exists() and (table := _table_of(path))):
        return None
    if files := [file for file in _listed_files(table, DEFAULT_STREAM, column_name(column)) if file.speaker]:
        return files
    raise InputError(f"{table} names no speakers: fill in a column {column!r} for the rows that you know")


def labelled_files(path: Path) -> dict[str, list[Path]] | None:
    """The same, by speaker."""
    files: dict[str, list[Path]] = {}
    for file in labelled_rows(path) or ():
        files.setdefault(str(file.speaker), []).append(file.path)
    return files or None


def _table_of(path: Path) -> Path | None:
    if not path.is_dir():
        return path if path.suffix.lower() == ".csv" else None
    # Ignoring Session.CSV or session.csv.txt would silently lose the order, the streams and the truth.
    alike = sorted(file for file in path.iterdir() if file.stem.lower() in ("session", TABLE_FILE))
    for file in alike:
        if file.name.lower() == TABLE_FILE:
            return file
    for file in alike:
        if file.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".numbers"):
            raise InputError(f"{file} is not read: save it as {TABLE_FILE}, or move it out of the folder")
    return None


def _listed_files(table: Path, stream: str, speakers: str = "speaker") -> list[AudioFile]:
    check_format(table.parent)
    rows = list(read_table(table))
    if not rows:
        raise InputError(f"{table} lists no audio files")
    # The truth is typed by hand: "engine 4" and "Engine  4" are one person.
    spellings: dict[str, str] = {}
    for _, row in rows:
        name = row.get(speakers)
        row.pop("speaker", None)
        if name:
            row["speaker"] = spellings.setdefault(name_key(name), name)
    files = [_listed_file(table, line, row, stream) for line, row in rows]
    recorded = (table.parent / FORMAT_FILE).exists()  # by us, so in seconds
    if not recorded and look_like_serial_dates([row["time"] for _, row in rows if "time" in row]):
        raise InputError(
            f"{table}: the times could be seconds or a spreadsheet's days: "
            "write them like 2027-01-15 08:00:42, or like 8:00:42.5"
        )
    return files


def _listed_file(table: Path, line: int, row: dict[str, str], stream: str) -> AudioFile:
    try:
        if "file" not in row:
            raise InputError("the 'file' cell is empty")
        path = table.parent / row["file"].replace("\\", "/")
        if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
            raise InputError(f"there is no file {row['file']!r}")
        check_stream_name(stream := row.get("stream", stream))
        if "id" in row:
            check_segment_id(row["id"])
        if "radio_id" in row:
            row["radio_id"] = re.sub(r"^(\d+)\.0$", r"\1", row["radio_id"])  # a column with gaps, from pandas
            check_text("a radio id", row["radio_id"], MAX_ID_LENGTH)
        time = parse_time(row["time"]) if "time" in row else None
    except InputError as error:
        raise InputError(f"{table}, line {line}: {error}") from error
    alias, call = (fitted(row.get(column, ""), MAX_NAME_LENGTH) or None for column in ("radio_alias", "call"))
    return AudioFile(path, stream, row.get("id"), time, row.get("radio_id"), row.get("speaker"), alias, call)


def _call_of(file: Path) -> Call:
    """A file that the user named is read whatever it is called, with the rest of its call if it has one."""
    if file.suffix == ".json":
        names = (
            beside.name for beside in file.parent.iterdir() if beside.stem in (file.stem, f"{file.stem}.raw")
        )
        return next(calls_among(file.parent, names), Call(file.parent, file.stem, None, file.name))
    json = f"{file.stem}.json"
    return Call(file.parent, file.stem, file.name, json if (file.parent / json).is_file() else None)


def _calls_under(root: Path, zone: tzinfo | None) -> tuple[list[Call], Counter[str]]:
    """In natural name order, or in the order of time if the recorder gave each one its time.

    Also counts the files that are no audio.
    """

    def fail(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}") from error

    calls: list[Call] = []
    others: Counter[str] = Counter()
    for folder, children, names in os.walk(root, onerror=fail):
        children[:] = [child for child in children if not child.startswith(".")]
        calls += calls_among(Path(folder), names)
        others += passed_over(names)
    calls.sort(key=lambda call: call.paths[0])  # settles 01 against 1, which natural order leaves open
    calls = natsorted(calls, key=lambda call: call.paths[0], alg=ns.PATH | ns.IGNORECASE)
    times = {call: call.time(zone) for call in calls}
    if all(time is not None for call, time in times.items() if call.audio and not call.json):
        calls.sort(key=lambda call: times[call] or 0)
    return calls, others
