"""Keeps users' text from acting on a terminal."""


def printable(text: object) -> str:
    """One line, with escapes and other control characters spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
