"""Passwords and tokens. They are never options, since every user can read a command line."""

import os
from pathlib import Path

from streamclust.errors import InputError


def read_secret(file: Path | None, variable: str) -> str | None:
    """From the file if one is named, without its line end, or else from the environment."""
    if file is None:
        return os.environ.get(variable) or None
    try:
        return file.read_text(encoding="utf-8-sig").rstrip("\n")
    except UnicodeDecodeError:
        raise InputError(f"{file} must be UTF-8 text") from None
