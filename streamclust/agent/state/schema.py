"""The database's format, and the checks that a file passes before anything is written to it."""

import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from streamclust.errors import StateError

DATABASE = "state.db"
FORMAT_VERSION = 3  # raise it with RECORD_FORMAT, so that an earlier release refuses the folder as it starts
_APPLICATION_ID = int.from_bytes(b"SCLU")
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE records (
    stream TEXT, kind TEXT, key TEXT, crc32 INTEGER NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (stream, kind, key)
);
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, stream TEXT NOT NULL, kind TEXT NOT NULL, payload TEXT NOT NULL
);
CREATE INDEX outbox_topic ON outbox (stream, kind);
CREATE TABLE receipts (number INTEGER PRIMARY KEY, receipt TEXT NOT NULL UNIQUE);
CREATE TABLE calls (folder TEXT, key TEXT, PRIMARY KEY (folder, key)) WITHOUT ROWID;
"""
# Since format 3. A turn's speaker is the id of a stream's record, and `voices` says how each is shown.
HISTORY = """
CREATE TABLE turns (
    stream TEXT, sequence INTEGER, id TEXT NOT NULL, time REAL, duration REAL, confidence REAL, radio_id TEXT,
    radio_alias TEXT, call TEXT, revision INTEGER, source TEXT, speaker TEXT NOT NULL,
    PRIMARY KEY (stream, sequence)
) WITHOUT ROWID;
CREATE INDEX turns_by_time ON turns (time);
CREATE INDEX turns_of_stream ON turns (stream, time);
CREATE INDEX turns_of_voice ON turns (stream, speaker, time);
CREATE INDEX turns_of_radio ON turns (radio_id, time) WHERE radio_id IS NOT NULL;
CREATE INDEX turns_of_voice_on_radio ON turns (stream, speaker, radio_id, time) WHERE radio_id IS NOT NULL;
CREATE TABLE voices (
    stream TEXT, speaker TEXT, shown TEXT NOT NULL, name TEXT, name_key TEXT, person TEXT, usable INTEGER,
    expires REAL, PRIMARY KEY (stream, speaker)
) WITHOUT ROWID;
CREATE INDEX voices_shown ON voices (shown, stream);
CREATE INDEX voices_named ON voices (name_key) WHERE name_key IS NOT NULL;
CREATE INDEX voices_expiring ON voices (expires) WHERE expires IS NOT NULL;
CREATE TABLE recordings (
    folder BLOB NOT NULL, file TEXT NOT NULL, crc32 INTEGER NOT NULL, stream TEXT, speaker TEXT,
    sequence INTEGER
);
CREATE UNIQUE INDEX recordings_file ON recordings (folder, file, speaker);
CREATE INDEX recordings_of_voice ON recordings (speaker, stream);
CREATE INDEX recordings_of_turn ON recordings (stream, sequence)
"""
_PRAGMAS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 8388608;
"""


def connect(path: Path | None) -> sqlite3.Connection:
    """Open the database, creating it if there is none. Without a path it lives in memory."""
    if path is None:
        connection = sqlite3.connect(":memory:", isolation_level=None)
        connection.executescript(_SCHEMA + HISTORY)
        return connection
    try:
        if not path.exists():
            _create(path)
        check(path)
        connection = sqlite3.connect(path, isolation_level=None)
        connection.executescript(_PRAGMAS)
    except sqlite3.OperationalError as error:
        raise StateError(f"{path}: {error}: check its permissions and the disk's free space") from error
    except sqlite3.DatabaseError as error:
        raise damaged(path, error) from error
    return connection


def damaged(path: object, cause: object) -> StateError:
    return StateError(
        f"{path} is damaged ({cause}) and was left as it is: restore the state folder from a backup, "
        "or move it aside to start afresh without its speakers"
    )


def _create(path: Path) -> None:
    """It gets its name only when complete, so that an empty file always means damage."""
    if Path(f"{path}-wal").exists():
        raise damaged(path, "it is missing, but its journal is there")
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)  # SQLite gives its journals the same mode
    with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = MEMORY;" + _SCHEMA + HISTORY)
    draft.rename(path)


def check(path: Path) -> None:
    if path.stat().st_size == 0:
        raise damaged(path, "it is empty")
    with read_only(path) as connection, ThreadPoolExecutor(1) as beside:
        if connection.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
            raise StateError(f"{path} is not a database of streamclust: choose another --state")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise StateError(
                f"{path} has format version {version}, and this streamclust reads up to {FORMAT_VERSION}: "
                "upgrade streamclust, or choose another --state"
            )
        pages = beside.submit(_check_pages, path)  # each of the two reads the whole file
        connection.create_function("crc32", 1, zlib.crc32)  # a third quicker than fetching every row
        changed = "CASE typeof(value) WHEN 'blob' THEN crc32(value) IS NOT crc32 ELSE 1 END"
        for stream, crc32, value in connection.execute(
            f"SELECT stream, crc32, value FROM records WHERE {changed}"
        ):
            checked(stream, crc32, value)
        pages.result()


def _check_pages(path: Path) -> None:
    with read_only(path) as connection:
        (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise damaged(path, verdict.splitlines()[-1])


def read_only(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True))


def checked(stream: str, crc32: int, value: object) -> bytes:
    if not isinstance(value, bytes) or zlib.crc32(value) != crc32:
        raise sqlite3.DatabaseError(f"a record of stream {stream!r} has changed")
    return value
