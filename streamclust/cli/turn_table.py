"""Turns as CSV."""

import csv
from typing import TextIO

from streamclust.sources.cells import guarded_row
from streamclust.stream.events import Source, TurnEvent

_COLUMNS = [name for name in TurnEvent.model_fields if name not in ("type", "schema_version", "source")]


class TurnTable:
    def __init__(self, file: TextIO, *first_columns: str) -> None:
        self._writer = csv.DictWriter(
            file, [*first_columns, *_COLUMNS, *Source.model_fields], extrasaction="ignore"
        )
        self._writer.writeheader()

    def write(self, turn: TurnEvent, **more: str | None) -> None:
        row = dict(turn) | dict(turn.source) | more | {"usable": str(turn.usable).lower()}
        self._writer.writerow(guarded_row(row))
