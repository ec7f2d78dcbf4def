"""Evidence beyond the voice: which turns are linked by turn-taking, time or a radio id.

A link says nothing by itself. How far each kind can be believed is read off the window, from how much more
alike linked turns sound than any two do, and the linkage classifier weighs the two together.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Floats, Indices
from streamclust.embedding.voiceprint import Voiceprint

REACH = 6  # turns back, past which only a radio id links
_REPLY_SECONDS = 8.0  # of silence before an answer
_EXCHANGE_SECONDS = 40.0
_INCIDENT_SECONDS = 300.0


class EmbeddedTurn(NamedTuple):
    """All that the back end knows of a turn."""

    voiceprint: Voiceprint
    time: float | None = None  # of its start
    duration: float = 0.0
    radio_id: str | None = None


class Link(IntEnum):
    NEXT = 0  # the very next turn: mostly the other party
    REPLY = 1  # two turns on: mostly the same voice again
    INCIDENT = 2  # any other turn close by
    RADIO_SOON = 3  # a radio's next use within minutes, too soon for it to have changed hands
    RADIO_LATER = 4


class Links(NamedTuple):
    earlier: Indices
    later: Indices
    kinds: Indices


def radio_numbers(turns: Sequence[EmbeddedTurn]) -> Indices:
    """From 1 by first appearance, and 0 for a turn without a radio id."""
    numbers: dict[str | None, int] = {None: 0}
    return np.array([numbers.setdefault(turn.radio_id, len(numbers)) for turn in turns], int)


def find_links(turns: Sequence[EmbeddedTurn], radios: Indices) -> Links:
    """Turns without times are linked by their order alone."""
    starts = np.array([turn.time for turn in turns], float)
    ends = starts + [turn.duration for turn in turns]
    by_radio = np.argsort(radios, kind="stable")
    again = np.flatnonzero((radios[by_radio[1:]] == radios[by_radio[:-1]]) & (radios[by_radio[1:]] > 0))
    later, lags = np.nonzero(np.arange(len(turns))[:, None] > np.arange(REACH))
    earlier = np.concatenate([later - lags - 1, by_radio[again]])
    later = np.concatenate([later, by_radio[again + 1]])
    kinds = np.concatenate([np.minimum(lags, Link.INCIDENT), np.full(len(again), Link.RADIO_SOON)])
    gaps = np.maximum(starts[later] - ends[earlier], starts[earlier] - ends[later])  # NaN without times
    kinds += gaps > np.array([_REPLY_SECONDS, _EXCHANGE_SECONDS, np.inf, _INCIDENT_SECONDS])[kinds]
    kinds[: len(lags)][(lags == 0) & (kinds[: len(lags)] > 0)] = Link.INCIDENT
    kept = (kinds > Link.INCIDENT) | ~(gaps > _INCIDENT_SECONDS)
    return Links(earlier[kept], later[kept], kinds[kept])


def likeness(gains: Floats, groups: Indices, count: int) -> Floats:
    """(count, 2): each group of links' mean gain in cosine, shrunk where they are few, and their log count."""
    sizes = np.bincount(groups, minlength=count)
    return np.column_stack([np.bincount(groups, gains, count) / (sizes + 2), np.log1p(sizes.clip(max=100))])
