"""Every turn under its speaker as it now stands, and which recorded files hold each voice."""

import json
import math
import os
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from streamclust.agent.messages import HistoryQuery
from streamclust.agent.state.clock import SteadyClock
from streamclust.stream.events import TurnEvent
from streamclust.stream.journal import Ending, Journal
from streamclust.stream.names import name_key
from streamclust.stream.reports import turn_facts

_FACTS = ("id", "time", "duration", "confidence", "radio_id", "radio_alias", "call", "revision")
_FIELDS = ("stream", "sequence", *_FACTS, "source", "speaker", "name", "usable")
_TRIM_EVERY = 1000  # turns written, at most


class Recorded(NamedTuple):
    """A file of a recording, and one voice in it."""

    folder: bytes
    file: str
    crc32: int  # so that a later file of the same name is left alone
    stream: str
    speaker: str
    sequence: int | None  # of the turn whose corrections it follows


class RecordedFile(NamedTuple):
    folder: bytes
    file: str
    crc32: int

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.folder), self.file)


class History:
    """The database calls what writes, within its transactions."""

    def __init__(self, connection: sqlite3.Connection, max_turns: int, clock: SteadyClock) -> None:
        self._db, self._max_turns, self._clock = connection, max_turns, clock
        self._written = math.inf  # since the last trim

    def write(self, stream: str, journal: Journal) -> None:
        for sequence, turn in journal.turns.items():
            facts = turn_facts(turn)
            values = *(facts[name] for name in _FACTS), facts["source"].model_dump_json(), turn.speaker
            self._db.execute(
                f"REPLACE INTO turns VALUES (?, ?{', ?' * len(values)})", (stream, sequence, *values)
            )
            self._db.execute(
                "UPDATE OR REPLACE recordings SET speaker = ? WHERE stream = ? AND sequence = ?",
                (turn.speaker, stream, sequence),
            )
        for each in journal.speakers.values():
            names = each.called, each.called and name_key(each.called), each.verified and each.verified.person
            self._db.execute(
                "REPLACE INTO voices VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
                (stream, each.id, each.merged_into or each.id, *names, each.usable),
            )
        for ending in journal.endings:
            self._end(stream, ending)
        self._written += len(journal.turns)

    def note_recorded(self, recorded: Recorded) -> None:
        self._db.execute("DELETE FROM recordings WHERE folder = ? AND file = ? AND crc32 != ?", recorded[:3])
        self._db.execute("REPLACE INTO recordings VALUES (?, ?, ?, ?, ?, ?)", recorded)

    def tidy(self) -> bool:
        """Keep within the bound and the retention. True if a voice has expired."""
        if self._written > min(_TRIM_EVERY, self._max_turns // 100):
            self._written = 0
            oldest = "SELECT stream, sequence FROM turns ORDER BY time DESC LIMIT -1 OFFSET ?"
            self._db.execute(f"DELETE FROM turns WHERE (stream, sequence) IN ({oldest})", (self._max_turns,))
        query = "SELECT stream, speaker FROM voices WHERE expires <= ? LIMIT 100"
        expired = self._db.execute(query, (self._clock.now(),)).fetchall()
        for stream, speaker in expired:
            self._end(stream, Ending(speaker))
        return bool(expired)

    def search(self, query: HistoryQuery) -> list[TurnEvent]:
        """In order of time, then of stream and sequence."""
        descending = " DESC" if query.newest_first else ""
        given = {
            "t.stream = :stream": query.stream,
            "v.shown = :speaker": query.speaker,
            "s.name_key = :name": query.name,
            "t.radio_id = :radio": query.radio,
            "t.time >= :since": query.since,
            "t.time < :until": query.until,
            f"(t.time, t.stream, t.sequence) {'<' if descending else '>'} (:t, :s, :n)": query.after,
        }
        conditions = [condition for condition, value in given.items() if value is not None]
        # CROSS JOIN fixes the order, so that only turns that are wanted are read.
        by_radio = query.radio is not None
        if query.name is not None or query.speaker is not None or (by_radio and query.stream is not None):
            index = "of_voice_on_radio" if by_radio else "of_voice"
            tables = f"voices s CROSS JOIN voices v CROSS JOIN turns t INDEXED BY turns_{index}"
        else:
            index = "of_radio" if by_radio else "by_time" if query.stream is None else "of_stream"
            tables = f"turns t INDEXED BY turns_{index} CROSS JOIN voices v CROSS JOIN voices s"
        joins = ["v.stream = t.stream", "v.speaker = t.speaker", "s.stream = v.stream", "s.speaker = v.shown"]
        rows = self._db.execute(
            f"SELECT {', '.join(f't.{name}' for name in _FIELDS[:-3])}, s.speaker, s.name, s.usable "
            f"FROM {tables} WHERE {' AND '.join(conditions + joins)} "
            f"ORDER BY t.time{descending}, t.stream{descending}, t.sequence{descending} LIMIT :limit",
            dict(query)
            | {"name": name_key(query.name or "")}
            | dict(zip("tsn", query.after or (), strict=False)),
        )
        turns = (dict(zip(_FIELDS, row, strict=True)) for row in rows)
        return [TurnEvent.model_validate(turn | {"source": json.loads(turn["source"])}) for turn in turns]

    def family(self, stream: str, speaker: str) -> list[str]:
        """The ids that are shown under this one, also after the gallery has let them go."""
        rows = self._db.execute(
            "SELECT speaker FROM voices WHERE stream = ? AND shown = ?", (stream, speaker)
        )
        return [id for (id,) in rows]

    def streams_with(self, person: str) -> list[str]:
        return [
            name
            for (name,) in self._db.execute("SELECT DISTINCT stream FROM voices WHERE person = ?", (person,))
        ]

    def last_time(self, stream: str) -> float | None:
        (latest,) = self._db.execute("SELECT max(time) FROM turns WHERE stream = ?", (stream,)).fetchone()
        return None if latest is None else float(latest)

    def files_of(self, stream: str, speakers: Iterable[str]) -> list[RecordedFile]:
        query = "SELECT folder, file, crc32 FROM recordings WHERE speaker = ? AND stream = ?"
        return [RecordedFile(*row) for id in speakers for row in self._db.execute(query, (id, stream))]

    def file_of(self, stream: str, sequence: int) -> RecordedFile | None:
        query = "SELECT folder, file, crc32 FROM recordings WHERE stream = ? AND sequence = ? ORDER BY file"
        row = self._db.execute(query, (stream, sequence)).fetchone()
        return RecordedFile(*row) if row else None

    def doomed(self) -> list[RecordedFile]:
        """The files of forgotten voices that have yet to be removed."""
        query = "SELECT DISTINCT folder, file, crc32 FROM recordings WHERE speaker IS NULL"
        return [RecordedFile(*row) for row in self._db.execute(query)]

    def files(self) -> list[RecordedFile]:
        return [
            RecordedFile(*row)
            for row in self._db.execute("SELECT DISTINCT folder, file, crc32 FROM recordings")
        ]

    def drop_files(self, files: Collection[tuple[bytes, str]]) -> None:
        self._db.executemany("DELETE FROM recordings WHERE folder = ? AND file = ?", files)

    def move_files(self, files: Sequence[RecordedFile], folder: bytes) -> None:
        self._db.executemany(
            "UPDATE OR REPLACE recordings SET folder = ? WHERE folder = ? AND file = ?",
            [(folder, each.folder, each.file) for each in files],
        )

    def _end(self, stream: str, ending: Ending) -> None:
        voice, of_voice = (stream, ending.speaker), "WHERE stream = ? AND speaker = ?"
        if ending.expires > self._clock.now():
            self._db.execute(f"UPDATE voices SET expires = ? {of_voice}", (ending.expires, *voice))
            return
        if ending.heir:
            self._db.execute(
                f"UPDATE turns INDEXED BY turns_of_voice SET speaker = ? {of_voice}", (ending.heir, *voice)
            )
            self._db.execute(
                f"UPDATE OR REPLACE recordings SET speaker = ? {of_voice}", (ending.heir, *voice)
            )
        else:
            self._db.execute(f"DELETE FROM turns INDEXED BY turns_of_voice {of_voice}", voice)
            self._db.execute(f"UPDATE recordings SET speaker = NULL, sequence = NULL {of_voice}", voice)
        self._db.execute(f"DELETE FROM voices {of_voice}", voice)
