"""A model's parts as a JSON outline beside named arrays, by the schema. Nothing is pickled."""

import dataclasses
import hashlib
import json
import types
import typing
from collections.abc import Mapping
from typing import Any

import numpy as np

from streamclust.embedding.extractor import Extractor
from streamclust.model.schema import SCHEMA

Blobs = dict[str, Any]  # arrays and bytes, by dotted path


def take_apart(value: Any, path: str, blobs: Blobs) -> Any:
    """Return the outline of `value`, and put its arrays and bytes into `blobs`.

    An absent part is left out, so that a new optional one changes no fingerprint.
    """
    if dataclasses.is_dataclass(value):
        keys = {name: key for key, name in SCHEMA[type(value)].items()}
        parts = {keys[field.name]: getattr(value, field.name) for field in dataclasses.fields(value)}
        # The fingerprints of format 1 count these two even when they are absent.
        outline = dict.fromkeys(["network", "network_whitening"] if isinstance(value, Extractor) else [])
        return outline | {
            key: take_apart(part, f"{path}.{key}", blobs) for key, part in parts.items() if part is not None
        }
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
    return kind(**read_fields(kind, outline, blobs))


def read_fields(kind: type, outline: Mapping[str, Any], blobs: Mapping[str, Any]) -> dict[str, Any]:
    """Those fields of `kind` that the outline holds."""
    kinds = typing.get_type_hints(kind)
    held = {name: outline[key] for key, name in SCHEMA[kind].items() if key in outline}
    return {name: put_together(kinds[name], part, blobs) for name, part in held.items()}


def digest_of(outlines: Mapping[str, Any], blobs: Blobs) -> str:
    """SHA-256 of the settings and values, so that how they are laid out in files does not matter."""
    digest = hashlib.sha256()
    for part, outline in outlines.items():
        digest.update(json.dumps(outline, sort_keys=True).encode())
        for path in sorted(path for path in blobs if path.startswith(part)):
            digest.update(blobs[path] if isinstance(blobs[path], bytes) else blobs[path].tobytes())
    return digest.hexdigest()


def fingerprint_of(extractor_or_parts: Any) -> str:
    """Of an extractor, it is the one that its model's folder has."""
    blobs: Blobs = {}
    return digest_of({"extractor": take_apart(extractor_or_parts, "extractor", blobs)}, blobs)
