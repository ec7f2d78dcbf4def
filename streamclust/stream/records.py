"""A stream's state as small JSON records, for whoever wants to store it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter

from streamclust.embedding.voiceprint import Layout
from streamclust.errors import StateError
from streamclust.stream.events import ClusteringEvent
from streamclust.stream.outline import Outline
from streamclust.stream.rows import RECORD_FORMAT, Progress
from streamclust.stream.state import StreamState
from streamclust.table import Changes, RecordKey, codec

PROGRESS = ("stream", "counters")
RETIRED = ("stream", "retired")
CLUSTERING = ("stream", "clustering")


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns what a damaged record raises into StateError."""
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise StateError(
            f"the stored state of {what} is damaged ({type(error).__name__}): "
            "restore it from a backup, or start with an empty state"
        ) from error


def read_progress(stream: str, records: Mapping[RecordKey, bytes]) -> Progress:
    """Raise StateError if the records are damaged or of a later format."""
    with reading(f"stream {stream!r}"):
        if (format := json.loads(records[PROGRESS])["format"]) > RECORD_FORMAT:
            raise StateError(
                f"stream {stream!r} is stored in format {format}, and this release reads "
                f"up to format {RECORD_FORMAT}: upgrade streamclust"
            )
        progress: Progress = codec(Progress).validate_json(records[PROGRESS])
    return progress


class Records:
    """Knows what the store holds of one stream."""

    def __init__(self, state: StreamState, layout: Layout) -> None:
        self._state, self._layout = state, layout
        self.outline: Outline | None = None
        self._migrated: Mapping[RecordKey, bytes] = {}
        self._mark_stored()

    def take_changes(self) -> Changes:
        state = self._state
        changes: Changes = dict(self._migrated)
        for table in state.window, state.others, state.speakers, state.undo, state.answers:
            changes |= table.take_changes()
        if state.retired is not self._retired:
            changes[RETIRED] = json.dumps(state.retired).encode()
        if state.clustering and state.clustering is not self._clustering:
            changes[CLUSTERING] = state.clustering.to_json().encode()
        if changes or state.progress != self._progress:
            changes[PROGRESS] = codec(Progress).dump_json(state.progress)
        self._mark_stored()
        return changes | (self.outline.take_changes() if self.outline else {})

    def resume(self, stream: str, records: Mapping[RecordKey, bytes]) -> bool:
        """Fill an empty state from all records but the segments'. False if it needs those too."""
        self.load(stream, records, {})
        with reading(f"stream {stream!r}"):
            return bool(self.outline and self.outline.resume(records))

    def load(
        self, stream: str, stored: Mapping[RecordKey, bytes], migrated: Mapping[RecordKey, bytes]
    ) -> None:
        """Fill an empty state. `migrated` replaces some of the records, and is among the next changes."""
        records = {**stored, **migrated}
        self._state.progress = read_progress(stream, records)
        with reading(f"stream {stream!r}"):
            self._read(records)
        self._mark_stored()
        self._migrated = migrated

    def _read(self, records: Mapping[RecordKey, bytes]) -> None:
        state = self._state
        state.speakers.load(records, order=lambda speaker: int(speaker.id[1:]), context=self._layout)
        state.window.load(records, order=attrgetter("sequence"), context=self._layout)
        # A smaller window can push an original out at its duplicate's sequence, and it must outlast that.
        state.others.load(records, lambda each: (each.sequence, not each.duplicate_of), self._layout)
        state.undo.load(records, order=attrgetter("revision"), context=None)
        state.answers.load(records, order=attrgetter("revision"), context=None)
        if RETIRED in records:
            state.retired = codec(dict[str, str | None]).validate_json(records[RETIRED])
        if CLUSTERING in records:
            state.clustering = ClusteringEvent.model_validate_json(records[CLUSTERING])
        for id in state.window.sizes:
            state.speakers.shown(id)  # fails if a speaker's record is missing

    def _mark_stored(self) -> None:
        state = self._state
        self._progress, self._retired = replace(state.progress), state.retired
        self._clustering = state.clustering
        self._migrated = {}
