"""What an assigner has worked out of a window, in a form that can be stored."""

import base64
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from streamclust.arrays import Floats
from streamclust.backend.context import Moment


def _pack(array: Floats) -> tuple[str, str, tuple[int, ...]]:
    return base64.b64encode(array.tobytes()).decode(), array.dtype.str, array.shape


def _unpack(packed: Any) -> Floats:
    text, kind, shape = packed
    return np.frombuffer(base64.b64decode(text), kind).reshape(shape).copy()


StoredFloats: TypeAlias = Annotated[Floats, PlainValidator(_unpack), PlainSerializer(_pack)]


@dataclass(slots=True)
class Radio:
    users: Counter[str] = field(default_factory=Counter)  # turns of each speaker
    last: list[tuple[Moment, str]] = field(default_factory=list)  # its latest turn, unless that speaker went
    position: int = 0  # of that turn
    trust: tuple[float, float] = (0, 0)  # as the latest clustering found it


@dataclass(frozen=True)
class AssignerSnapshot:
    speakers: list[str]
    absent: list[str]
    tallies: StoredFloats
    radio_pairs: StoredFloats
    radios: dict[str, Radio]
    recent: list[tuple[Moment, str]]
    count: int
    features: StoredFloats
    heeds_ids: bool
    temperature: float
    # The adaptation, in the order of its fields.
    shift: StoredFloats
    between: StoredFloats
    figures: tuple[float, float, float, float]
