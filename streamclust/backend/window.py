"""The turns that are clustered together, in a space adapted to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from streamclust.arrays import Floats, Indices
from streamclust.backend.context import (
    EmbeddedTurn,
    Link,
    Links,
    find_links,
    ids_are_telling,
    link_strengths,
    radio_numbers,
    radio_records,
)
from streamclust.backend.plda import Adaptation, Plda
from streamclust.backend.two_covariance import SufficientStats, TwoCovariancePlda
from streamclust.embedding.voiceprint import CONDITIONS, Voiceprint

MOST_TURNS = 400  # that a count tells the classifiers of: training has few larger windows
_MOST_WEIGHT = 4.0  # of one turn
_LONG_SECONDS = 1.5  # of speech, for a turn's halves to be a fair sample of one voice
FOREIGN_MAHALANOBIS = 0.7  # of a window's mean: simulated systems mostly lie within it, and real ones beyond


class Column(IntEnum):
    """A turn's tally: sums of these rows say all that is asked of a group of turns.

    After them comes the turn's weighted direction twice: from the
    middle of the window's voices, and from that of training.
    """

    COUNT = 0
    WEIGHT = 1
    WEIGHT_SQUARED = 2
    POSITION = 3
    SECONDS = 4
    LOG_SECONDS = 5
    NO_HALVES = 6
    NOISE = 7  # log of how far its halves lie apart, against how far it lies from the window's middle
    LOG_REACH = 8  # how far that is
    HAS_RADIO = 9
    RADIO_LIKENESS = 10  # how alike the turns of its radio sound
    RADIO_USES = 11


def directions_of(tallies: Floats) -> Floats:
    """(..., 2, dimensions)."""
    return tallies[..., len(Column) :].reshape(*tallies.shape[:-1], 2, -1)


def tally(
    plda: Plda, adaptation: Adaptation, voiceprints: Sequence[Voiceprint], stats: SufficientStats
) -> Floats:
    """Without the columns that the context gives."""
    vectors = stats.vectors
    views = np.stack([vectors - adaptation.shift, vectors], axis=1) * plda.space.axis_scales
    squares = np.vecdot(views, views) + 1e-6
    seconds, halves = np.array([(each.speech_seconds, each.halves) for each in voiceprints], np.float32).T
    weights = np.minimum(stats.weights, _MOST_WEIGHT)
    rows = np.zeros((len(vectors), len(Column) + views[0].size), np.float32)
    rows[:, : Column.HAS_RADIO] = np.transpose(
        [
            *(weights**power for power in range(3)),
            np.zeros_like(weights),
            seconds,
            np.log(seconds.clip(0.2, 10)),
            halves == 0,
            np.log(halves * squares[:, 1] / squares[:, 0] + 1e-3).clip(max=2) * (halves > 0),
            np.log(squares[:, 0] / squares[:, 1]).clip(-4),
        ]
    )
    rows[:, len(Column) :] = (views * (weights[:, None] / np.sqrt(squares))[..., None]).reshape(len(rows), -1)
    return rows


def products(these: Floats, those: Floats) -> Floats:
    """(..., 3): of two tallies' directions in each view, and in the later half of the first view alone.

    With the default model that half is the network's, which the classifiers can then trust apart.
    """
    one, other = directions_of(these), directions_of(those)
    later = np.s_[..., :1, one.shape[-1] // 2 :]
    return np.concatenate([np.vecdot(one, other), np.vecdot(one[later], other[later])], axis=-1)


def summary(tallies: Floats) -> Floats:
    """With the directions' squares in their place. It is all that is asked of a group by itself."""
    return np.concatenate([tallies[..., : len(Column)], products(tallies, tallies)], axis=-1)


def mean_cosine(summaries: Floats) -> Floats:
    """(..., 2): between any two of a group's turns in each view, and 0 for a group of one."""
    own = summaries[..., Column.WEIGHT_SQUARED, None]
    pairs = summaries[..., Column.WEIGHT, None] ** 2 - own
    cosines: Floats = (summaries[..., len(Column) : len(Column) + 2] - own) / np.maximum(pairs, 1e-3)
    return cosines * (summaries[..., Column.COUNT, None] > 1.5)


@dataclass(frozen=True, eq=False)
class Window:
    adaptation: Adaptation
    segments: SufficientStats
    tallies: Floats
    directions: Floats  # the paper's normalised i-vectors
    conditions: Floats
    radios: Indices  # all 0 unless it heeds them
    heeds_ids: bool
    links: Links
    features: Floats  # what the window shows of its channel and, last, the strength of each kind of link

    @classmethod
    def of(cls, plda: Plda, turns: Sequence[EmbeddedTurn], rough_labels: Indices) -> Self:
        voiceprints = [turn.voiceprint for turn in turns]
        stats = plda.stats(voiceprints)
        adaptation = plda.adapt(stats, rough_labels)
        tallies, radios = tally(plda, adaptation, voiceprints, stats), radio_numbers(turns)
        directions = directions_of(tallies)[:, 0] / tallies[:, Column.WEIGHT, None]
        links, total = find_links(turns, radios), tallies.sum(axis=0)

        usual = mean_cosine(summary(total))
        cosines = np.vecdot(directions[links.earlier], directions[links.later])
        if not (heeds_ids := ids_are_telling(cosines - usual[0], links, radios)):
            kept = links.kinds <= Link.INCIDENT
            links, cosines, radios = Links(*(each[kept] for each in links)), cosines[kept], 0 * radios
        tallies[:, Column.POSITION] = np.arange(len(turns))
        tallies[:, Column.HAS_RADIO] = radios > 0
        tallies[:, Column.RADIO_LIKENESS : Column.RADIO_USES + 1] = radio_records(
            cosines - usual[0], links, radios
        )

        long = tallies[(tallies[:, Column.SECONDS] >= _LONG_SECONDS) & (tallies[:, Column.NO_HALVES] == 0)]
        # None of these says how the window is split now: a lump would then vouch for itself.
        features = [
            np.log(min(len(turns), MOST_TURNS)),
            *adaptation.features,
            usual[1],
            *total[Column.LOG_SECONDS : Column.HAS_RADIO] / len(turns),
            long[:, Column.NOISE].sum() / (len(long) + 1),
            np.mean(radios > 0),
            *link_strengths(directions, links, cosines),
        ]
        conditions = np.array([each.vector[-CONDITIONS:] for each in voiceprints], np.float32)
        heard = adaptation.apply(stats), tallies, directions, conditions
        return cls(adaptation, *heard, radios, heeds_ids, links, np.array(features, np.float32))

    def __len__(self) -> int:
        return len(self.tallies)

    @property
    def space(self) -> TwoCovariancePlda:
        return self.adaptation.space

    @property
    def seconds(self) -> Floats:
        """Of speech."""
        return self.tallies[:, Column.SECONDS]
