"""Frozen dataclasses of arrays, as a JSON outline beside named arrays. Nothing is pickled."""

import dataclasses
import types
import typing
from collections.abc import Mapping
from typing import Any

import numpy as np

Blobs = dict[str, Any]  # arrays and bytes, by dotted path


def take_apart(value: Any, path: str, blobs: Blobs) -> Any:
    """Return the outline of `value`, and put its arrays and bytes into `blobs`."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {name: take_apart(getattr(value, name), f"{path}.{name}", blobs) for name in names}
    if isinstance(value, tuple):
        return [take_apart(item, f"{path}.{index}", blobs) for index, item in enumerate(value)]
    if isinstance(value, np.ndarray | bytes):
        blobs[path] = value
        return {"stored": path}
    return value


def put_together(kind: Any, outline: Any, blobs: Mapping[str, Any]) -> Any:
    """The reverse. `kind` and its annotations say what is built; the file never does."""
    if isinstance(outline, list):
        return tuple(put_together(typing.get_args(kind)[0], item, blobs) for item in outline)
    if not isinstance(outline, dict):
        return outline
    if "stored" in outline:
        return blobs[outline["stored"]]
    if isinstance(kind, types.UnionType):  # something or None
        kind = typing.get_args(kind)[0]
    kinds = typing.get_type_hints(kind)
    return kind(**{name: put_together(kinds[name], part, blobs) for name, part in outline.items()})
