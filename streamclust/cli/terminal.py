"""Writing to a terminal, without letting users' text act on it."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_COLOURS = ("blue", "cyan", "magenta", "green", "yellow", "red")


def printable(text: object) -> str:
    """One line, with escapes and other control characters spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def complain(problem: object) -> None:
    print(f"streamclust: {printable(problem)}", file=sys.stderr)


def plain_console(stderr: bool = False) -> "Console":
    """A console that reads no markup or emoji codes in what it is given, and breaks no line."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def speaker_style(speaker: str | None) -> str:
    if not speaker or not speaker[1:].isdecimal():
        return "dim"
    return f"bold {_COLOURS[int(speaker[1:]) % len(_COLOURS)]}"


def speaker_count(count: int) -> str:
    return f"{count} speaker{'' if count == 1 else 's'}"
