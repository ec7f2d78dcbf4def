"""Evidence beyond the voice: which turns are linked by turn-taking, time or a radio id.

A link says nothing by itself. How far each kind can be believed is read off the window, from how much more
alike linked turns sound than any two do, and its links count in proportion. Useless radio ids are dropped.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Floats, Indices
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.labels import numbered

REACH = 6  # turns back, past which only a radio id links
_REPLY_SECONDS = 8.0  # of silence before an answer
_EXCHANGE_SECONDS = 40.0
_INCIDENT_SECONDS = 300.0
_USUAL_GAINS = np.array([-0.03, 0.06, 0.0, 0.2, 0.2])  # by kind of link, on a dispatch channel
_PRIOR_LINKS = 4  # that those count for
SHORTLIST_BONUS = np.array([0, 0.1, 0, 0.3, 0.2], np.float32)  # by kind: on a linked cluster's cosine
_ALIKE = 0.3  # a cosine
_CHANCE_PAIRS = 600
_LEAST_RADIO_GAIN = 0.07
_FEWEST_RECURRING = 0.13  # share of the radio ids


class EmbeddedTurn(NamedTuple):
    """All that the back end knows of a turn."""

    voiceprint: Voiceprint
    time: float | None = None  # of its start
    duration: float = 0.0
    radio_id: str | None = None

    @property
    def moment(self) -> "Moment":
        return Moment(self.time, self.duration, self.radio_id)


class Moment(NamedTuple):
    """A turn without its voice, which is enough for its links."""

    time: float | None
    duration: float
    radio_id: str | None


class Link(IntEnum):
    """Those after INCIDENT rest on radio ids, and are dropped when the ids are."""

    NEXT = 0  # the very next turn: mostly the other party
    REPLY = 1  # two turns on: mostly the same voice again
    INCIDENT = 2  # any other turn close by
    RADIO_SOON = 3  # a radio's next use within minutes, too soon for it to have changed hands
    RADIO_LATER = 4


class Links(NamedTuple):
    earlier: Indices
    later: Indices
    kinds: Indices


def radio_numbers(turns: Sequence[EmbeddedTurn | Moment]) -> Indices:
    """From 1 by first appearance, and 0 for a turn without a radio id."""
    return numbered([None, *(turn.radio_id for turn in turns)])[1:]


def find_links(turns: Sequence[EmbeddedTurn | Moment], radios: Indices) -> Links:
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


def link_strengths(directions: Floats, links: Links, cosines: Floats) -> Floats:
    """For each kind of link, how much more its turns sound like one voice than any two do.

    Only cosines high enough for one voice count, as men and women may take turns too. A young window
    gets the usual strengths.
    """
    count = len(directions)
    ones, steps = np.random.default_rng(0).integers(
        [[0], [1]], [[count], [max(2, count)]], (2, _CHANCE_PAIRS)
    )
    unlinked = np.vecdot(directions[ones], directions[(ones + steps) % count])
    linked, by_chance = (2 * np.maximum(each - _ALIKE, 0) for each in (cosines, unlinked))
    gains = np.bincount(links.kinds, linked - by_chance.mean(), len(Link))
    counts = np.bincount(links.kinds, minlength=len(Link))
    shrunk: Floats = (gains + _PRIOR_LINKS * _USUAL_GAINS) / (counts + _PRIOR_LINKS)
    return shrunk


def ids_are_telling(gains: Floats, links: Links, radios: Indices) -> bool:
    """Not if a radio's turns sound no more alike than any, as when all have one id, or if no id recurs."""
    by_radio = gains[links.kinds > Link.INCIDENT]
    gain = (by_radio.sum() + 2 * _USUAL_GAINS[Link.RADIO_LATER]) / (len(by_radio) + 2)
    recurring = (len(by_radio) + 1) / (np.count_nonzero(radios) + 1)
    return bool(
        gain > _LEAST_RADIO_GAIN
        and recurring > _FEWEST_RECURRING
        and (radios.max() != 1 or len(by_radio) < 2)
    )


def radio_records(gains: Floats, links: Links, radios: Indices) -> Floats:
    """For each turn: how alike its radio's turns sound, shrunk where they are few, and their log count."""
    by_radio = links.kinds > Link.INCIDENT
    which, count = radios[links.later[by_radio]], radios.max() + 1
    uses = np.bincount(which, minlength=count)
    likeness = np.bincount(which, gains[by_radio], count) / (uses + 2)
    return np.column_stack([likeness, np.log1p(uses.clip(max=100))])[radios]
