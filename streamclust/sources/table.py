"""The rows of a session.csv, as programs, people and spreadsheets save it."""

import csv
import difflib
import io
import re
from collections.abc import Iterator
from pathlib import Path

from streamclust.errors import InputError
from streamclust.sources.cells import unguarded

TABLE_FILE = "session.csv"
COLUMNS = ("file", "id", "time", "stream", "radio_id", "speaker")
_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 20


def read_table(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells by column. Empty cells and empty rows are left out."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from error
    lines = io.StringIO(text).readlines()
    titles, delimiter = _find_header(path, lines)
    # Strict, or a quote that is never closed would silently swallow the rows after it.
    reader = csv.reader(lines[titles:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = _checked_header([column_name(cell) for cell in next(reader)])
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"more cells than columns: put quotes around a value that holds {delimiter!r}"
                )
            row = {name: unguarded(cell) for name, cell in zip(header, cells, strict=False) if name}
            if any(row.values()):
                yield titles + reader.line_num, {name: cell for name, cell in row.items() if cell}
    except csv.Error as error:
        raise InputError(f"{path}, line {titles + reader.line_num}: check the quotes ({error})") from error
    except InputError as error:
        raise InputError(f"{path}, line {titles + reader.line_num}: {error}") from error


def column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """How many lines stand above the header, and the delimiter under which it has a `file` column."""
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            if "file" in (column_name(cell.strip().strip('"')) for cell in line.split(delimiter)):
                return number, delimiter
    raise InputError(
        f"{path} has no header with a column named 'file' (the others are {', '.join(COLUMNS[1:])})"
    )


def _checked_header(header: list[str]) -> list[str]:
    others = [name for name in header if name not in COLUMNS]
    for name in COLUMNS:
        if header.count(name) > 1:
            raise InputError(f"two columns are named {name!r}")
        # Passing over a misspelt column would silently merge streams or drop the truth.
        if name not in header and (near := difflib.get_close_matches(name, others, 1, cutoff=0.8)):
            raise InputError(
                f"rename the column {near[0]!r}: to {name!r} if that is meant, else to be unlike it"
            )
    return header
