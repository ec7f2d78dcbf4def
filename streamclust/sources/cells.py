"""Text and times in the cells of a CSV file."""

import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal

from streamclust.errors import InputError

_NEEDS_GUARD = re.compile(r"^[-+=@'\s]|\s$")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d{3}")  # 1,234 could be either
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d):([0-5]\d(\.\d+)?)")
_YEAR_FIRST = re.compile(r"^(\d{4})[-/](\d\d?)[-/](\d\d?)[ T](\d\d?):")  # spreadsheets drop leading zeros
_SERIAL_DAYS = (36_526, 73_051)  # a spreadsheet's numbers for the dates from 2000 to 2100
MAX_EPOCH_SECONDS = 10**11  # the year 5138; as milliseconds, 1973


def guarded(text: str) -> str:
    """With an apostrophe in front wherever a spreadsheet would see a formula, or a reader would trim."""
    return f"'{text}" if _NEEDS_GUARD.search(text) else text


def guarded_row(row: Mapping[str, object]) -> dict[str, object]:
    return {column: guarded(cell) if isinstance(cell, str) else cell for column, cell in row.items()}


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.search(cell[1:]) else cell.strip()


def check_seconds(seconds: float | Decimal | None, text: str | None = None) -> None:
    """`text` is the time as it was written."""
    if seconds is not None and abs(float(seconds)) >= MAX_EPOCH_SECONDS:
        raise InputError(f"time {text or seconds!r} is too large: give seconds, not milliseconds")


def parse_time(text: str) -> float:
    """Seconds, from a number, H:MM:SS or ISO 8601 (local time unless it names a zone). Nothing is guessed."""
    number = text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
    if _NUMBER.fullmatch(number):
        seconds = Decimal(number)
        check_seconds(seconds, text)
        if int(seconds.as_tuple().exponent) > 0:
            raise InputError(f"time {text!r} has lost digits: format the column as a number and save again")
        return float(seconds)
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
    iso = _YEAR_FIRST.sub(lambda date: "{}-{:0>2}-{:0>2}T{:0>2}:".format(*date.groups()), text)
    try:
        return datetime.fromisoformat(iso).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"time {text!r} is neither plain seconds (1800000042.1) nor a date like 2027-01-15 08:00:42"
        ) from None


def look_like_serial_dates(cells: list[str]) -> bool:
    """Whether valid times may count days, as a spreadsheet's dates do once they lose their format."""
    fine = any(re.fullmatch(r"\d{5}[.,]\d{4,}", cell) for cell in cells)
    return fine and all(_SERIAL_DAYS[0] <= parse_time(cell) <= _SERIAL_DAYS[1] for cell in cells)
