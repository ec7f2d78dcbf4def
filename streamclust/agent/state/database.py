"""The SQLite database: streams' records, events yet to be delivered, and receipts of input."""

import json
import math
import sqlite3
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from streamclust.agent.state.clock import SteadyClock
from streamclust.agent.state.history import History, Recorded
from streamclust.agent.state.schema import FORMAT_VERSION, HISTORY, checked
from streamclust.agent.topics import DAEMON, PEOPLE, RECEIVE_MAXIMUM, RETAINED, Kind
from streamclust.stream.journal import Journal
from streamclust.table import Changes, RecordKey

RECEIPTS_KEPT = 2 * RECEIVE_MAXIMUM  # the latest messages, of which a redelivery is recognised
RETAINED_KEPT = 100  # undelivered revisions of a stream; each supersedes the one before
_ERASE_RETRY_SECONDS = 600.0
_SAVE_CLOCK_SECONDS = 60.0
_RECORDS = "SELECT key, crc32, value FROM records WHERE stream = ? AND kind = ?"
ERASE_EXPIRED_SECONDS = 86_400.0  # erasing rewrites the database, so expired voices wait for each other


class OutboxMessage(NamedTuple):
    """A message for the broker."""

    stream: str
    kind: Kind
    payload: str


@dataclass
class Batch:
    """What one transaction writes."""

    changes: dict[str, Changes] = field(default_factory=dict)  # by stream
    outbox: list[OutboxMessage] = field(default_factory=list)
    receipts: set[str] = field(default_factory=set)
    calls: set[tuple[str, str]] = field(default_factory=set)  # a watched folder, and a call's key in it
    history: list[tuple[str, Journal] | Recorded] = field(default_factory=list)  # in order
    dropped_files: list[tuple[bytes, str]] = field(default_factory=list)  # of recordings, by folder and name
    purged: set[str] = field(default_factory=set)  # streams whose earlier messages tell of a forgotten voice
    erase_by: float = math.inf  # epoch seconds by which no trace of what was deleted may remain
    erase_again: bool = False  # some of these messages were written before a voice was forgotten


class Database:
    """For one thread. A failed write raises sqlite3.OperationalError, and can be tried again."""

    def __init__(self, connection: sqlite3.Connection, history_turns: int) -> None:
        self._db = connection
        self.clock = SteadyClock(float(last) if (last := self.fact("clock")) else None)
        self._clock_saved = -math.inf
        self.history = History(connection, history_turns, self.clock)
        self._delivered = 0  # the number of the last message that the broker has; the next commit records it

    def close(self) -> None:
        self._db.close()

    def streams(self) -> list[str]:
        """Each is found by one step in the index, however many records it has."""
        names, query = [""], "SELECT min(stream) FROM records WHERE stream > ?"
        while (name := self._db.execute(query, names[-1:]).fetchone()[0]) is not None:
            names.append(name)
        return [name for name in names[1:] if name != PEOPLE]

    def records(self, stream: str, without: Collection[str] = ()) -> dict[RecordKey, bytes]:
        """But for those of some kinds."""
        found: dict[RecordKey, bytes] = {}
        kind, following = "", "SELECT min(kind) FROM records WHERE stream = ? AND kind > ?"
        while kind := self._db.execute(following, (stream, kind)).fetchone()[0]:
            if kind not in without:
                rows = self._db.execute(_RECORDS, (stream, kind))
                found |= {(kind, key): checked(stream, *row) for key, *row in rows}
        return found

    def fetch(self, stream: str, kind: str, keys: Collection[str]) -> dict[str, bytes]:
        query = f"{_RECORDS} AND key IN (SELECT value FROM json_each(?))"
        rows = self._db.execute(query, (stream, kind, json.dumps(list(keys))))
        return {key: checked(stream, crc32, value) for key, crc32, value in rows}

    def record(self, stream: str, key: RecordKey) -> bytes | None:
        query = "SELECT value FROM records WHERE stream = ? AND kind = ? AND key = ?"
        row = self._db.execute(query, (stream, *key)).fetchone()
        return bytes(row[0]) if row else None

    def has_receipt(self, receipt: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM receipts WHERE receipt = ?", (receipt,)).fetchone())

    def undelivered(self, delivered: int, limit: int) -> dict[int, OutboxMessage]:
        """The oldest messages, by their numbers, given that the broker has those up to `delivered`."""
        self._delivered = delivered
        rows = self._db.execute(
            "SELECT number, stream, kind, payload FROM outbox WHERE number > ? ORDER BY number LIMIT ?",
            (delivered, limit),
        )
        return {number: OutboxMessage(*message) for number, *message in rows}

    def fact(self, name: str) -> str | None:
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else None

    def set_facts(self, **facts: object) -> None:
        with self.transaction():
            for name, value in facts.items():
                self._set_fact(name, value)

    @property
    def outdated(self) -> bool:
        """Whether it has the format of an earlier release."""
        return bool(self._db.execute("PRAGMA user_version").fetchone()[0] < FORMAT_VERSION)

    def migrate(self, rewrite: Callable[[str], Mapping[RecordKey, bytes]], **facts: object) -> None:
        """Replace records, one stream at a time, and set the facts: all or nothing."""
        with self.transaction():
            for stream in *self.streams(), PEOPLE:
                self._write_records(stream, rewrite(stream))
            if not self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'turns'").fetchone():
                for statement in HISTORY.split(";"):  # executescript would commit first
                    self._db.execute(statement)
            for name, value in facts.items():
                self._set_fact(name, value)
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def start_history(self, journal_of: Callable[[str], Journal]) -> None:
        """Once, with the windows that an earlier release left."""
        if not self.fact("history"):
            with self.transaction():
                for stream in self.streams():
                    self.history.write(stream, journal_of(stream))
                self._set_fact("history", "started")

    def watched_since(self, folder: str, backfill: bool) -> float:
        """When the folder was first watched, so that calls from while the daemon was down are still read."""
        fact = f"watched since {folder}"
        since = 0.0 if backfill else float(self.fact(fact) or time.time())
        self.set_facts(**{fact: since})
        return since

    def has_call(self, folder: str, key: str) -> bool:
        return bool(
            self._db.execute("SELECT 1 FROM calls WHERE folder = ? AND key = ?", (folder, key)).fetchone()
        )

    def calls(self, folder: str, after: str, limit: int) -> list[str]:
        rows = self._db.execute(
            "SELECT key FROM calls WHERE folder = ? AND key > ? ORDER BY key LIMIT ?", (folder, after, limit)
        )
        return [key for (key,) in rows]

    def calls_starting(self, folder: str, prefix: str) -> list[str]:
        query = "SELECT key FROM calls WHERE folder = ? AND key >= ? AND key < ?"
        return [key for (key,) in self._db.execute(query, (folder, prefix, prefix + "\U0010ffff"))]

    def change_calls(self, folder: str, add: Collection[str], drop: Collection[str]) -> None:
        with self.transaction():
            self._db.executemany("REPLACE INTO calls VALUES (?, ?)", [(folder, key) for key in add])
            self._db.executemany(
                "DELETE FROM calls WHERE folder = ? AND key = ?", [(folder, key) for key in drop]
            )

    def commit(self, batch: Batch) -> None:
        """Once this returns, the batch survives a power cut."""
        with self.transaction():
            self._db.execute("DELETE FROM outbox WHERE number <= ?", (self._delivered,))
            self._erase_after_delivery()
            for stream, changes in batch.changes.items():
                self._write_records(stream, changes)
            self._write_history(batch)
            self._write_outbox(batch)
            self._write_receipts(batch.receipts)
            self._db.executemany("REPLACE INTO calls VALUES (?, ?)", batch.calls)
            if (now := self.clock.now()) > self._clock_saved + _SAVE_CLOCK_SECONDS:
                self._set_fact("clock", now)
                self._clock_saved = now
            if batch.erase_by < self._erase_by():
                self._set_fact("erase_by", batch.erase_by)
        with suppress(sqlite3.OperationalError):  # the batch is safe, and the next commit tries again
            self._erase_when_due()

    def _write_records(self, stream: str, changes: Mapping[RecordKey, bytes | None]) -> None:
        for (kind, key), value in changes.items():
            if value is None:
                self._db.execute(
                    "DELETE FROM records WHERE stream = ? AND kind = ? AND key = ?", (stream, kind, key)
                )
            else:
                self._db.execute(
                    "REPLACE INTO records VALUES (?, ?, ?, ?, ?)",
                    (stream, kind, key, zlib.crc32(value), value),
                )

    def _write_history(self, batch: Batch) -> None:
        for step in batch.history:
            if isinstance(step, Recorded):
                self.history.note_recorded(step)
            else:
                self.history.write(*step)
        self.history.drop_files(batch.dropped_files)
        if self.history.tidy():
            batch.erase_by = min(batch.erase_by, time.time() + ERASE_EXPIRED_SECONDS)

    def _write_outbox(self, batch: Batch) -> None:
        erase_again = batch.erase_again
        for stream in batch.purged:
            self._db.execute("DELETE FROM outbox WHERE stream = ? AND kind = 'clustering'", (stream,))
            erase_again |= bool(
                self._db.execute("SELECT 1 FROM outbox WHERE stream IN (?, ?)", (stream, DAEMON)).fetchone()
            )
        self._db.executemany("INSERT INTO outbox (stream, kind, payload) VALUES (?, ?, ?)", batch.outbox)
        if erase_again and (last := self._db.execute("SELECT max(number) FROM outbox").fetchone()[0]):
            self._set_fact("erase_after_letter", last)
        for stream, kind in {(each.stream, each.kind) for each in batch.outbox if each.kind in RETAINED}:
            self._db.execute(
                "DELETE FROM outbox WHERE number IN (SELECT number FROM outbox WHERE stream = ? AND kind = ? "
                "ORDER BY number DESC LIMIT -1 OFFSET ?)",
                (stream, kind, RETAINED_KEPT),
            )

    def _write_receipts(self, receipts: Collection[str]) -> None:
        if receipts:
            self._db.executemany("REPLACE INTO receipts (receipt) VALUES (?)", [(each,) for each in receipts])
            self._db.execute(
                "DELETE FROM receipts WHERE number <= (SELECT max(number) FROM receipts) - ?",
                (RECEIPTS_KEPT,),
            )

    def _erase_after_delivery(self) -> None:
        """Messages that wait when a voice is forgotten may name it, so erase again once they have left."""
        if self._delivered >= float(self.fact("erase_after_letter") or math.inf):
            self._set_fact("erase_by", 0)
            self._set_fact("erase_after_letter", math.inf)

    def _erase_by(self) -> float:
        return float(self.fact("erase_by") or math.inf)

    def _erase_when_due(self) -> None:
        """secure_delete misses the copies that a moved row leaves, and the journal keeps old pages."""
        if time.time() < self._erase_by():
            return
        erased = False
        with suppress(sqlite3.OperationalError):  # no room for a second copy
            self._db.execute("VACUUM")
            erased = True
        blocked, *_ = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        self._set_fact("erase_by", math.inf if erased and not blocked else time.time() + _ERASE_RETRY_SECONDS)

    def _set_fact(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, str(value)))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN")
        with self._db:
            yield
