"""Gathers what the work has changed and produced, until the next commit."""

from dataclasses import dataclass, field

from streamclust.agent.messages import QualityMessage
from streamclust.agent.settings import Shard
from streamclust.agent.state.database import Batch, Database, OutboxMessage
from streamclust.agent.work.delivery import Delivery, Outcome
from streamclust.stream.engine import Stream
from streamclust.stream.events import ClusteringEvent
from streamclust.table import RecordKey


@dataclass
class Pending(Batch):
    """A batch, and those who are told once it is committed."""

    outcomes: list[Outcome] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)


class UnitOfWork:
    def __init__(self, database: Database, shard: Shard, outbox: bool) -> None:
        self._database, self._shard, self._outbox = database, shard, outbox
        self.pending = Pending()

    def records(self, stream: str) -> dict[RecordKey, bytes]:
        """As they will be after the next commit."""
        records = {**self._database.records(stream), **self.pending.changes.get(stream, {})}
        return {key: value for key, value in records.items() if value is not None}

    def has_receipt(self, receipt: str) -> bool:
        return receipt in self.pending.receipts or self._database.has_receipt(receipt)

    def keep(self, stream: Stream) -> None:
        self.pending.changes.setdefault(stream.name, {}).update(stream.take_changes())

    def emit(self, outcome: Outcome, private: bool = False) -> None:
        event = outcome.event
        # After a change of shards our old streams still expire here, but another instance speaks for them.
        if self._outbox and not private and self._shard.owns(event.stream):
            self.pending.outbox.append(OutboxMessage(event.stream, event.type, event.to_json()))
            if isinstance(event, ClusteringEvent):
                self.pending.outbox.append(
                    OutboxMessage(event.stream, "quality", QualityMessage.of(event).to_json())
                )
        self.pending.outcomes.append(outcome)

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
        pending.erase_again |= any(each.stream == stream for each in pending.outbox)
        self.erase_by(0)

    def commit(self) -> Pending:
        self._database.commit(self.pending)
        done, self.pending = self.pending, Pending()
        return done
