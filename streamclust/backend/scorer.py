"""One window's scores. It is all that a clustering method or the estimator knows of the turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from streamclust.arrays import Flags, Floats, Indices
from streamclust.backend.context import EmbeddedTurn
from streamclust.backend.linkage import Comparison, Contacts, Groups, Linkage, compare
from streamclust.backend.plda import Plda
from streamclust.backend.window import Window
from streamclust.embedding.geometry import sum_by_cluster


class Matches(NamedTuple):
    candidates: Indices
    probabilities: Floats  # that the two are one voice
    at_home: Flags


@dataclass(frozen=True, eq=False)
class Scorer:
    plda: Plda
    linkage: Linkage
    turns: Sequence[EmbeddedTurn]
    window: Window
    _turn_matches: dict[bytes, Matches] = field(default_factory=dict)  # of the latest labelling

    @classmethod
    def of(cls, plda: Plda, linkage: Linkage, turns: Sequence[EmbeddedTurn], rough_labels: Indices) -> Self:
        return cls(plda, linkage, turns, Window.of(plda, turns, rough_labels))

    def as_one_voice(self) -> Self:
        """Adapted to the same turns as if one person had spoken them all."""
        return self.of(self.plda, self.linkage, self.turns, np.zeros(len(self.turns), int))

    def match(self, pieces: Indices, clusters: Indices) -> Matches:
        """Both label the window's turns from 0 with no gaps, and each piece lies within one cluster."""
        homes = homes_of(pieces, clusters)
        comparison = _compare_in_window(self.window, pieces, clusters, homes)
        chances = self.linkage.probabilities(comparison, pieces, clusters)
        return Matches(comparison.candidates, chances, comparison.candidates == homes[:, None])

    def match_turns(self, labels: Indices) -> Matches:
        """Each turn as a piece of its own. The estimator and then the stream ask this of one labelling."""
        if (key := labels.tobytes()) not in self._turn_matches:
            self._turn_matches.clear()
            self._turn_matches[key] = self.match(np.arange(len(labels)), labels)
        return self._turn_matches[key]

    def belonging(self, labels: Indices) -> Floats:
        """The chance that each turn has the voice of its cluster or, if it is alone, of no other."""
        _, chances, at_home = self.match_turns(labels)
        alone = np.bincount(labels)[labels] == 1
        own: Floats = np.where(alone, 1 - (chances * ~at_home).max(axis=1), (chances * at_home).sum(axis=1))
        return own


def homes_of(pieces: Indices, clusters: Indices) -> Indices:
    """The cluster that holds each piece."""
    homes = np.zeros(pieces.max() + 1, int)
    homes[pieces] = clusters
    return homes


def _compare_in_window(window: Window, pieces: Indices, clusters: Indices, homes: Indices) -> Comparison:
    count, radios = int(clusters.max()) + 1, window.radios
    own_pairs, cluster_pairs = np.zeros(len(homes), np.float32), np.zeros(count, np.float32)
    shared = np.zeros((len(homes), count), np.float32)
    if radios.any():
        uses = np.bincount(radios * count + clusters, radios > 0, (radios.max() + 1) * count)
        table = uses.reshape(-1, count).astype(np.float32)
        keys, repeats = np.unique(radios * len(homes) + pieces, return_counts=True)
        own_pairs[:] = np.bincount(keys % len(homes), repeats**2 * (keys >= len(homes)), len(homes))
        shared, cluster_pairs = sum_by_cluster(table[radios], pieces), np.sum(table**2, axis=0)
        shared[np.arange(len(homes)), homes] -= own_pairs
    earlier, later, kinds = window.links
    apart = np.tile(pieces[earlier] != pieces[later], 2)
    ends, other_ends = np.concatenate([earlier, later])[apart], np.concatenate([later, earlier])[apart]
    tallies = sum_by_cluster(window.tallies, clusters)
    return compare(
        Groups(tallies if pieces is clusters else sum_by_cluster(window.tallies, pieces), own_pairs),
        Groups(tallies, cluster_pairs),
        Contacts(pieces[ends], clusters[other_ends], np.tile(kinds, 2)[apart], shared),
        window.features,
        homes,
    )
