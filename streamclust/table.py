"""Rows by id, which know what has changed since they were last stored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, ValuesView
from functools import cache
from itertools import islice
from typing import Any, TypeAlias, TypeVar

from pydantic import TypeAdapter

Row = TypeVar("Row")
RecordKey: TypeAlias = tuple[str, str]  # kind, key
Changes: TypeAlias = dict[RecordKey, bytes | None]  # None deletes
LEFT: Any = object()  # in place of a row that is only in the store


@cache
def codec(row_type: Any) -> TypeAdapter[Any]:
    """Turns a row into JSON and back."""
    return TypeAdapter(row_type)


def parsed(row_type: type[Row], rows: Iterable[Row | bytes], context: object) -> list[Row]:
    """With each record turned into its row. Validators get `context`."""
    parse = codec(row_type).validator.validate_json  # type: ignore[arg-type]
    return [parse(row, context=context) if isinstance(row, bytes) else row for row in rows]


class Table(Mapping[str, Row]):
    """Keeps the order of first insertion.

    A row that came and went between two calls of take_changes leaves nothing behind, so a table that
    is never stored does not grow.
    """

    def __init__(self, kind: str, row_type: type[Row]) -> None:
        self.kind = kind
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

    def __contains__(self, key: object) -> bool:
        return key in self._rows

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
        return self[next(iter(self._rows))]

    def take_changes(self) -> Changes:
        changed, self._changed = self._changed, {}
        dump = codec(self._row_type).dump_json
        return {(self.kind, key): dump(self._rows[key]) if key in self._rows else None for key in changed}

    def load(self, records: Mapping[RecordKey, bytes], order: Callable[[Row], Any], context: object) -> None:
        """Take in this table's records, sorted by the key function `order`. Validators get `context`."""
        parse = codec(self._row_type).validate_json
        rows = {
            key: parse(record, context=context)
            for (kind, key), record in records.items()
            if kind == self.kind
        }
        for key in sorted(rows, key=lambda key: order(rows[key])):
            self.put(key, rows[key])
        self._changed.clear()


class LazyTable(Table[Row]):
    """Once it is attached to a store, rows can be left there until they are asked for."""

    def __init__(self, kind: str, row_type: type[Row]) -> None:
        super().__init__(kind, row_type)
        self.left = 0  # rows that are not in memory
        self.added = 0  # keys, since whoever counts them set this to 0

    def attach(self, fetch: Callable[[list[str]], Mapping[str, bytes]], context: object) -> None:
        self._fetch, self._context = fetch, context

    def resume(self, earlier: Sequence[str], added: Sequence[str], count: int) -> None:
        """Know the last `count` of these keys, and leave their rows in the store."""
        keys = [*earlier, *added]
        self._rows = dict.fromkeys(keys[len(keys) - count :], LEFT)
        self.left, self.added = count, len(added)

    def __getitem__(self, key: str) -> Row:
        if self._rows[key] is LEFT:
            self.bring([key])
        return self._rows[key]

    def values(self) -> ValuesView[Row]:
        self.bring(self._rows)
        return self._rows.values()

    def several(self, keys: Iterable[str]) -> list[Row]:
        """Their rows, read from the store in one go."""
        self.bring(keys := list(keys))
        return [self._rows[key] for key in keys]

    def put(self, key: str, row: Row) -> None:
        self.added += key not in self._rows
        self.left -= self._rows.get(key) is LEFT
        super().put(key, row)

    def pop(self, key: str) -> Row:
        self.bring([key])
        return super().pop(key)

    @property
    def in_memory(self) -> int:
        return len(self) - self.left

    def newest(self) -> list[str]:
        """The keys that were added, oldest first."""
        return list(islice(reversed(self._rows), self.added))[::-1]

    def bring(self, keys: Iterable[str]) -> None:
        if self.left and (wanted := [key for key in keys if self._rows[key] is LEFT]):
            records = self._fetch(wanted)
            rows: list[Row] = parsed(self._row_type, [records[key] for key in wanted], self._context)
            self._rows.update(zip(wanted, rows, strict=True))
            self.left -= len(wanted)

    def snapshot(self, packed: bool) -> list[Row | bytes]:
        """The rows, with its record for each that is not in memory or, if `packed`, that the store has."""
        wanted = self._stored() if packed else [key for key, row in self._rows.items() if row is LEFT]
        records: Mapping[str, Row | bytes] = self._fetch(wanted) if wanted else {}
        return [records.get(key, row) for key, row in self._rows.items()]

    def shed(self) -> None:
        """Leave to the store the rows that it has."""
        stored = self._stored()
        self.left = len(stored)
        self._rows.update(dict.fromkeys(stored, LEFT))

    def _stored(self) -> list[str]:
        return [key for key in self._rows if key not in self._changed]
