"""What a stream needs in order to label, stored apart so that it can go on without reading its window.

These records only repeat the others. If they are missing or do not fit, the window is read whole.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from pydantic import ConfigDict, with_config

from streamclust.audio.signature import SignatureIndex
from streamclust.model.model import Model
from streamclust.speakers.assigner import OnlineAssigner
from streamclust.speakers.snapshot import AssignerSnapshot
from streamclust.stream.labeller import Labeller
from streamclust.stream.state import StreamState
from streamclust.table import Changes, RecordKey, codec

INDEX, RECENT, ASSIGNER = ("outline", "index"), ("outline", "recent"), ("outline", "assigner")
SEGMENT_KINDS = ("turn", "receipt")  # of the records that can stay in the store
_INDEX_EVERY = 64  # arrivals: an index is large, and the turns since are read at a start


class Store(Protocol):
    """One stream's records, with every change that was taken from it. It may raise StateError."""

    def read(self, without: Collection[str] = ()) -> Mapping[RecordKey, bytes]:
        """All but those of some kinds."""

    def fetch(self, kind: str, keys: Collection[str]) -> Mapping[str, bytes]: ...


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True)
class _Index:
    """Ids, oldest first."""

    turns: list[str]
    others: list[str]
    signatures: bytes


@dataclass(frozen=True)
class _Recent:
    """The ids since the index. Segments leave oldest first, so the counts say which have gone."""

    state: tuple[int, int]  # the arrivals and the revision that it describes
    turns: list[str]
    others: list[str]
    other_count: int
    sizes: Counter[str]


@dataclass(frozen=True)
class _Assigner:
    model: str  # its fingerprint
    arrivals: int
    snapshot: AssignerSnapshot


class Outline:
    def __init__(self, state: StreamState, labeller: Labeller, model: Model, store: Store) -> None:
        self._state, self._labeller, self._model = state, labeller, model
        for table in state.window, state.others:
            table.attach(partial(store.fetch, table.kind), model.extractor.layout)
        self._erasures: int | None = None  # by the time of the stored index
        self._stored: OnlineAssigner | None = None
        self._recent: _Recent | None = None  # as it is stored

    def resume(self, records: Mapping[RecordKey, bytes]) -> bool:
        """Give a state that has all but its segments their ids. False, and nothing changes, if it cannot."""
        state, window = self._state, self._state.window
        if not {INDEX, RECENT} <= records.keys():
            return False
        recent: _Recent = codec(_Recent).validate_json(records[RECENT])
        if recent.state != self._now:
            return False
        index: _Index = codec(_Index).validate_json(records[INDEX])
        window.resume(index.turns, recent.turns, recent.sizes.total())
        state.others.resume(index.others, recent.others, recent.other_count)
        window.sizes, window.signatures = recent.sizes.copy(), SignatureIndex(index.turns, index.signatures)
        for id in index.turns[: len(index.turns) + len(recent.turns) - len(window)]:
            window.signatures.remove(id)
        window.bring(recent.turns)
        for id in recent.turns:
            window.signatures.add(id, window[id].digest, window[id].signature)
        self._erasures, self._recent = state.erasures, recent
        if ASSIGNER in records:
            stored: _Assigner = codec(_Assigner).validate_json(records[ASSIGNER])
            if stored.model == self._model.fingerprint:
                self._stored = self._labeller.resume(stored.snapshot, stored.arrivals)
        return True

    def take_changes(self) -> Changes:
        state, window, others, changes = self._state, self._state.window, self._state.others, Changes()
        if not state.progress.arrivals:
            return changes
        # An erased voice must leave no trace in the index either.
        if self._erasures != state.erasures or any(
            table.added >= min(_INDEX_EVERY, len(table) + 1) for table in (window, others)
        ):
            index = _Index(list(window), list(others), window.signatures.packed)
            changes[INDEX], self._erasures = codec(_Index).dump_json(index), state.erasures
            window.added = others.added = 0
        if changes or self._stored is not self._labeller.ready_assigner:
            assigner = self._stored = self._labeller.ready_assigner
            snapshot = assigner.snapshot() if assigner else None
            stored = snapshot and _Assigner(self._model.fingerprint, state.progress.arrivals, snapshot)
            changes[ASSIGNER] = codec(_Assigner).dump_json(stored) if stored else None
        recent = _Recent(self._now, window.newest(), others.newest(), len(others), window.sizes.copy())
        if recent != self._recent:
            changes[RECENT], self._recent = codec(_Recent).dump_json(recent), recent
        return changes

    @property
    def _now(self) -> tuple[int, int]:
        return self._state.progress.arrivals, self._state.revision
