"""Gathers what the work has changed and produced, until the next commit."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from streamclust.agent.messages import PeopleControl, QualityMessage, Reply
from streamclust.agent.settings import Shard
from streamclust.agent.state.database import Batch, Database, OutboxMessage
from streamclust.agent.topics import DAEMON, EVERY_INSTANCE, PEOPLE
from streamclust.agent.work.delivery import Delivery, Outcome
from streamclust.agent.work.streams import LiveStream
from streamclust.errors import InputError
from streamclust.stream.events import ClusteringEvent
from streamclust.table import Changes, RecordKey


@dataclass
class Pending(Batch):
    """A batch, and those who are told once it is committed."""

    outcomes: list[Outcome] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)


class UnitOfWork:
    def __init__(self, database: Database, shard: Shard, outbox: bool) -> None:
        self._database, self._shard, self._outbox = database, shard, outbox
        self.pending = Pending()

    def store(self, stream: str) -> "StreamStore":
        return StreamStore(self, self._database, stream)

    def has_receipt(self, receipt: str) -> bool:
        return receipt in self.pending.receipts or self._database.has_receipt(receipt)

    def keep(self, live: LiveStream) -> None:
        stream = live.stream
        self.pending.changes.setdefault(stream.name, {}).update(stream.take_changes())
        self.pending.history.append((stream.name, stream.take_journal()))
        for notice in live.notices:
            self.emit(Outcome(notice))
        live.notices.clear()

    def emit(self, outcome: Outcome, private: bool = False) -> None:
        event = outcome.event
        if event.stream in EVERY_INSTANCE and isinstance(event, Reply):
            outcome = replace(outcome, event=(event := event.model_copy(update={"shard": str(self._shard)})))
        # After a change of shards our old streams still expire here, but another instance speaks for them.
        if self._outbox and not private and self._shard.owns(event.stream):
            self.pending.outbox.append(OutboxMessage(event.stream, event.type, event.to_json()))
            if isinstance(event, ClusteringEvent):
                self.pending.outbox.append(
                    OutboxMessage(event.stream, "quality", QualityMessage.of(event).to_json())
                )
        self.pending.outcomes.append(outcome)

    def request(self, control: PeopleControl) -> None:
        """Of every instance, this one too."""
        if self._outbox:
            self.pending.outbox.append(OutboxMessage(PEOPLE, "control", control.to_json()))

    def erase_by(self, deadline: float) -> None:
        """Have the database's files wiped of what was deleted, by this time in epoch seconds."""
        self.pending.erase_by = min(self.pending.erase_by, deadline)

    def purge(self, stream: str) -> None:
        """A voice was forgotten: withdraw the clusterings that tell of it, and wipe its traces at once."""
        pending = self.pending
        pending.outbox = [
            each for each in pending.outbox if (each.stream, each.kind) != (stream, "clustering")
        ]
        pending.purged.add(stream)
        pending.erase_again |= any(each.stream in (stream, DAEMON) for each in pending.outbox)
        self.erase_by(0)

    def flush(self) -> None:
        """Write what there is, so that a query finds it. Those who wait are told at the next commit."""
        try:
            self._database.commit(self.pending)
        except sqlite3.OperationalError as error:
            raise InputError(f"the state cannot be written ({error}): free some disk space") from error
        vars(self.pending).update(vars(Batch()))

    def commit(self) -> Pending:
        self._database.commit(self.pending)
        done, self.pending = self.pending, Pending()
        return done


@dataclass(frozen=True)
class StreamStore:
    """A stream's records as they will be after the next commit."""

    work: UnitOfWork
    database: Database
    stream: str

    def read(self, without: Collection[str] = ()) -> dict[RecordKey, bytes]:
        records = {**self.database.records(self.stream, without), **self._pending}
        return {key: value for key, value in records.items() if value is not None and key[0] not in without}

    def fetch(self, kind: str, keys: Collection[str]) -> dict[str, bytes]:
        records, pending = self.database.fetch(self.stream, kind, keys), self._pending
        if pending:
            records |= {key: value for key in keys if (value := pending.get((kind, key)))}
        if missing := len(keys) - len(records):
            raise sqlite3.DatabaseError(f"{missing} records of stream {self.stream!r} are missing")
        return records

    @property
    def _pending(self) -> Changes:
        return self.work.pending.changes.get(self.stream, {})
