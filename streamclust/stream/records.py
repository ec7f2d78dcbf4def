"""A stream's memory as small JSON records, for whoever wants to store it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter

from streamclust.errors import StateError
from streamclust.stream.events import ClusteringEvent
from streamclust.stream.memory import Memory
from streamclust.stream.rows import RECORD_FORMAT, Progress
from streamclust.stream.table import Changes, RecordKey, codec

PROGRESS = ("stream", "counters")
RETIRED = ("stream", "retired")
CLUSTERING = ("stream", "clustering")


@contextmanager
def reading(stream: str) -> Iterator[None]:
    """Turns what a damaged record raises into StateError."""
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise StateError(
            f"the stored state of stream {stream!r} is damaged ({type(error).__name__}): "
            "restore it from a backup, or start with an empty state"
        ) from error


def read_progress(stream: str, records: Mapping[RecordKey, bytes]) -> Progress:
    """Raise StateError if the records are damaged or of a later format."""
    with reading(stream):
        if (format := json.loads(records[PROGRESS])["format"]) > RECORD_FORMAT:
            raise StateError(
                f"stream {stream!r} is stored in format {format}, and this release reads "
                f"up to format {RECORD_FORMAT}: upgrade streamclust"
            )
        progress: Progress = codec(Progress).validate_json(records[PROGRESS])
    return progress


class Records:
    """Knows what the store holds of one memory."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._migrated: Mapping[RecordKey, bytes] = {}
        self._mark_stored()

    def take_changes(self) -> Changes:
        memory = self._memory
        changes: Changes = dict(self._migrated)
        changes |= (
            memory.window.take_changes() | memory.receipts.take_changes() | memory.voices.take_changes()
        )
        if memory.retired is not self._retired:
            changes[RETIRED] = json.dumps(memory.retired).encode()
        if memory.clustering and memory.clustering is not self._clustering:
            changes[CLUSTERING] = memory.clustering.to_json().encode()
        if changes or memory.progress != self._progress:
            changes[PROGRESS] = codec(Progress).dump_json(memory.progress)
        self._mark_stored()
        return changes

    def load(
        self, stream: str, stored: Mapping[RecordKey, bytes], migrated: Mapping[RecordKey, bytes]
    ) -> None:
        """Fill an empty memory. `migrated` replaces some of the records, and is among the next changes."""
        records = {**stored, **migrated}
        self._memory.progress = read_progress(stream, records)
        with reading(stream):
            self._read(records)
        self._mark_stored()
        self._migrated = migrated

    def _read(self, records: Mapping[RecordKey, bytes]) -> None:
        memory = self._memory
        memory.voices.load(records, order=lambda voice: int(voice.id[1:]))
        memory.window.load(records, order=attrgetter("sequence"))
        memory.receipts.load(records, order=attrgetter("sequence"))
        if RETIRED in records:
            memory.retired = codec(dict[str, str | None]).validate_json(records[RETIRED])
        if CLUSTERING in records:
            memory.clustering = ClusteringEvent.model_validate_json(records[CLUSTERING])
        for id in memory.window.sizes:
            memory.voices.shown(id)  # fails if a voice's record is missing

    def _mark_stored(self) -> None:
        memory = self._memory
        self._progress, self._retired = replace(memory.progress), memory.retired
        self._clustering = memory.clustering
        self._migrated = {}
