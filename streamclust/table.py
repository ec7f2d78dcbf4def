"""Rows by id, which know what has changed since they were last stored."""

from collections.abc import Callable, Iterator, Mapping, ValuesView
from functools import cache
from typing import Any, TypeAlias, TypeVar

from pydantic import TypeAdapter

Row = TypeVar("Row")
RecordKey: TypeAlias = tuple[str, str]  # kind, key
Changes: TypeAlias = dict[RecordKey, bytes | None]  # None deletes


@cache
def codec(row_type: Any) -> TypeAdapter[Any]:
    """Turns a row into JSON and back."""
    return TypeAdapter(row_type)


class Table(Mapping[str, Row]):
    """Keeps the order of first insertion.

    A row that came and went between two calls of take_changes leaves nothing behind, so a table that
    is never stored does not grow.
    """

    def __init__(self, kind: str, row_type: type[Row]) -> None:
        self._kind = kind
        self._row_type: type = row_type
        self._rows: dict[str, Row] = {}
        self._changed: dict[str, bool] = {}  # whether the store holds an earlier version
        self.on_put: Callable[[Row], None] | None = None

    def __getitem__(self, key: str) -> Row:
        return self._rows[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def values(self) -> ValuesView[Row]:
        return self._rows.values()

    def put(self, key: str, row: Row) -> None:
        self._changed.setdefault(key, key in self._rows)
        self._rows[key] = row
        if self.on_put:
            self.on_put(row)

    def pop(self, key: str) -> Row:
        row = self._rows.pop(key)
        if not self._changed.setdefault(key, True):
            del self._changed[key]
        return row

    def oldest(self) -> Row:
        return next(iter(self._rows.values()))

    def take_changes(self) -> Changes:
        changed, self._changed = self._changed, {}
        dump = codec(self._row_type).dump_json
        return {(self._kind, key): dump(self._rows[key]) if key in self._rows else None for key in changed}

    def load(self, records: Mapping[RecordKey, bytes], order: Callable[[Row], int], context: object) -> None:
        """Take in this table's records, sorted by the key function `order`. Validators get `context`."""
        parse = codec(self._row_type).validate_json
        rows = {
            key: parse(record, context=context)
            for (kind, key), record in records.items()
            if kind == self._kind
        }
        for key in sorted(rows, key=lambda key: order(rows[key])):
            self.put(key, rows[key])
        self._changed.clear()
