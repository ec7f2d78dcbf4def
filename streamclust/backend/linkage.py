"""The probability that a piece, which is one turn or several, has the voice of a cluster.

It works on mean cosines, not on summed likelihoods: twenty repeats of a call sign share their error, and
must not count as twenty times the evidence. A classifier weighs those beside the lengths of the turns,
the nearest rival, the links between the two, and what the window shows of its channel.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Flags, Floats, Indices
from streamclust.backend.context import SHORTLIST_BONUS, Link
from streamclust.backend.window import (
    MOST_TURNS,
    Column,
    directions_of,
    mean_cosine,
    products,
    summary,
)
from streamclust.mlp import Mlp

CANDIDATES = 4  # clusters that a piece is weighed against
_ABSENT = -2.0  # the cosine of a cluster that is not there


class Groups(NamedTuple):
    """One row for each piece or cluster."""

    tallies: Floats
    radio_pairs: Floats  # ordered pairs of its turns, each with itself too, that share a radio id


class Contacts(NamedTuple):
    """What ties pieces to clusters beside the voice. A piece's own turns are left out."""

    pieces: Indices  # one for each link, as are the next two
    clusters: Indices
    kinds: Indices
    radio_pairs: Floats  # (pieces, clusters)


class Comparison(NamedTuple):
    """Each piece against its likeliest clusters. Its home, less the piece itself, is always among them."""

    candidates: Indices  # (pieces, at most CANDIDATES)
    valid: Flags  # false for a home that holds nothing else
    features: Floats  # (pieces, candidates, features)


@dataclass(frozen=True, eq=False)
class Linkage:
    classifier: Mlp

    def probabilities(
        self, comparison: Comparison, pieces: Indices | None = None, clusters: Indices | None = None
    ) -> Floats:
        """The labels are for training, which keeps each comparison with its truth."""
        return self.classifier(comparison.features)[..., 0] * comparison.valid


def compare(
    pieces: Groups, clusters: Groups, contacts: Contacts, shared: Floats, homes: Indices | None = None
) -> Comparison:
    """`shared` holds the window's features. A turn that has just arrived has no home."""
    rows, own, whole = np.arange(len(pieces.tallies)), summary(pieces.tallies), summary(clusters.tallies)
    own_sums, sums = (directions_of(each.tallies)[:, 0] for each in (pieces, clusters))
    own_lengths = _lengths(own)[:, 0]
    cosines = own_sums @ sums.T / (own_lengths[:, None] * _lengths(whole)[:, 0])
    if homes is not None:
        remainders = clusters.tallies[homes] - pieces.tallies
        rest = summary(remainders)
        fit = np.vecdot(own_sums, directions_of(remainders)[:, 0]) / (own_lengths * _lengths(rest)[:, 0])
        cosines[rows, homes] = np.where(rest[:, Column.COUNT] > 0.5, fit, _ABSENT)
    candidates = _shortlist(cosines, contacts, homes)
    at_home = candidates == (-1 if homes is None else homes[:, None])
    near = cosines[rows[:, None], candidates]
    valid = near > _ABSENT

    own, other = own[:, None], whole[candidates]
    across = products(pieces.tallies[:, None], clusters.tallies[candidates])
    on_radio, other_pairs = contacts.radio_pairs[rows[:, None], candidates], clusters.radio_pairs[candidates]
    if homes is not None:  # a home that is not valid stays whole, which keeps its features finite
        left = at_home & valid
        other[left] = rest[left.any(axis=1)]
        across -= left[..., None] * own[..., len(Column) :]
        other_pairs = other_pairs - left * (2 * on_radio + pieces.radio_pairs[:, None])
    sizes, other_sizes = own[..., Column.COUNT], other[..., Column.COUNT]
    total = clusters.tallies[:, Column.COUNT].sum()

    with_anybody = contacts.radio_pairs.sum(axis=1, keepdims=True)
    columns = at_home, np.full_like(near, homes is None), _lag(np.maximum(near, -0.5))
    groups = _group_features(
        np.concatenate([own, other], axis=1),
        np.concatenate([pieces.radio_pairs[:, None], other_pairs], axis=1),
    )
    blocks = [
        _voice_features(own, other, across),
        groups[:, :1],
        groups[:, 1:],
        *(
            each[..., None]
            for each in (*columns, *_radio_features(own, other, on_radio, with_anybody, total))
        ),
        _link_features(contacts, candidates, sizes, other_sizes, total, shared[-len(Link) :]),
        shared,
    ]
    features, start = np.empty((*near.shape, sum(block.shape[-1] for block in blocks)), np.float32), 0
    for block in blocks:
        features[..., start : (start := start + block.shape[-1])] = block
    return Comparison(candidates, valid, features)


def _shortlist(cosines: Floats, contacts: Contacts, homes: Indices | None) -> Indices:
    if cosines.shape[1] <= CANDIDATES:
        return np.tile(np.arange(cosines.shape[1]), (len(cosines), 1))
    merit, rows = cosines.copy(), np.arange(len(cosines))
    bonus = SHORTLIST_BONUS[contacts.kinds]
    linked = contacts.pieces * cosines.shape[1] + contacts.clusters  # `at` is quick only in one dimension
    np.maximum.at(merit.ravel(), linked, cosines.take(linked) + bonus)
    if homes is not None:
        merit[rows, homes] = np.where(cosines[rows, homes] > _ABSENT, 9, -9)
    candidates = np.empty((len(merit), CANDIDATES), int)
    for best in candidates.T:  # several times quicker than a partition
        best[:] = merit.argmax(axis=1)
        merit[rows, best] = -np.inf
    return candidates


def _lengths(summaries: Floats) -> Floats:
    lengths: Floats = np.sqrt(summaries[..., len(Column) :] + 1e-9)
    return lengths


def _voice_features(own: Floats, other: Floats, dots: Floats) -> Floats:
    """For each product: the mean cosine across the two, and that of their centres. Then turns apart."""
    across = dots / (own[..., Column.WEIGHT, None] * other[..., Column.WEIGHT, None])
    centres = dots / (_lengths(own) * _lengths(other))
    apart = np.abs(np.subtract(*(each[..., Column.POSITION, None] / each[..., :1] for each in (own, other))))
    return np.concatenate([across, centres, np.log1p(apart.clip(max=MOST_TURNS / 2))], axis=-1)


def _group_features(summaries: Floats, radio_pairs: Floats) -> Floats:
    counts, with_radio = summaries[..., :1], summaries[..., Column.HAS_RADIO, None]
    return np.concatenate(
        [
            np.log(counts.clip(max=MOST_TURNS / 2)),
            1 / counts,
            np.log(summaries[..., Column.SECONDS, None].clip(0.2, 60)),
            mean_cosine(summaries),
            summaries[..., Column.LOG_SECONDS : Column.RADIO_LIKENESS] / counts,
            summaries[..., Column.RADIO_LIKENESS : Column.RADIO_USES + 1] / np.maximum(with_radio, 1),
            radio_pairs[..., None] / np.maximum(with_radio, 1) ** 2,
        ],
        axis=-1,
    )


def _lag(near: Floats) -> Floats:
    """How far each candidate lies behind the best other one. A lead counts for little: with no rival in
    sight, a stranger is still a stranger."""
    ranked = np.sort(near, axis=1)
    best, second = ranked[:, -1:], ranked[:, -2:-1] if near.shape[1] > 1 else -0.5
    rivals: Floats = np.where(near == best, second, best)
    return np.maximum(rivals - near, -0.05)


def _radio_features(
    own: Floats, other: Floats, pairs: Floats, all_pairs: Floats, total: float
) -> list[Floats]:
    """How often the two share a radio id, and how often the piece shares one with anybody."""
    possible = own[..., Column.HAS_RADIO] * other[..., Column.HAS_RADIO]
    share = pairs / np.maximum(possible, 1)
    return [
        share,
        np.log1p(pairs.clip(max=30)),
        np.log1p((possible - pairs).clip(0, 30)),
        pairs / (all_pairs + 0.5),
        all_pairs / (np.maximum(own[..., Column.HAS_RADIO], 1) * total),
        np.log1p((all_pairs - pairs).clip(0, 30)),
    ]


def _link_features(
    contacts: Contacts,
    candidates: Indices,
    sizes: Floats,
    other_sizes: Floats,
    total: float,
    link_strengths: Floats,
) -> Floats:
    """Links of each kind between the two beyond chance, as a ratio and a share, times their strength."""
    pieces, others = candidates.shape  # the slot after the candidates' is for all other clusters
    slots = np.full(contacts.radio_pairs.shape, others, np.int8)
    slots[np.arange(pieces)[:, None], candidates] = np.arange(others)
    cells = (contacts.pieces * (others + 1) + slots[contacts.pieces, contacts.clusters]) * len(Link)
    every = np.bincount(cells + contacts.kinds, minlength=pieces * (others + 1) * len(Link))
    every = every.reshape(pieces, others + 1, -1)
    counts, by_chance = every[:, :-1], every.sum(axis=1, keepdims=True) * (other_sizes / total)[..., None]
    ratios = np.log((counts + 0.5) / (by_chance + 0.5)).clip(-2, 2)
    shares = (counts - by_chance) / np.minimum(sizes, other_sizes)[..., None]
    strengths = link_strengths.clip(-0.3, 0.3)
    return np.concatenate([ratios * strengths, shares.clip(-2, 2) * strengths], axis=-1)
