"""A user's corrections as constraints on every method's labellings.

A pinned turn stays with its speaker, and two corrected speakers never share a cluster. Whatever is split
off to keep those rules then draws the turns that are like it, so one correction mends several.
"""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Flags, Indices
from streamclust.backend.scorer import Scorer
from streamclust.clustering.agglomerative import SAME_VOICE
from streamclust.clustering.search import Proposals
from streamclust.labels import compact

_ROUNDS = 3  # in which turns may follow


class Constraints(NamedTuple):
    """One entry for each turn."""

    speakers: Indices  # as they stand
    corrected: Flags  # its speaker is one that a correction concerned
    pinned: Flags


def constrained(proposals: Proposals, constraints: Constraints) -> Proposals:
    try:
        proposal = next(proposals)
        while True:
            labels = constrain(proposal.scorer, proposal.labels, constraints)
            proposal = proposals.send((yield proposal._replace(labels=labels)))
    except StopIteration:
        return


def constrain(scorer: Scorer, proposed: Indices, constraints: Constraints) -> Indices:
    speakers, corrected, pinned = constraints
    labels, homes = proposed.copy(), set()
    split_off: dict[int, int] = {}  # each new cluster, and the one that it is to end in

    def split(turns: Flags, into: int | None = None) -> int:
        labels[turns] = cluster = int(proposed.max()) + 1 + len(split_off)
        split_off[cluster] = cluster if into is None else into
        return cluster

    sizes = np.bincount(speakers[corrected])
    for speaker in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        own = speakers == speaker
        if (home := int(np.bincount(labels[own]).argmax())) in homes:
            home = split(own & (labels == home))
        homes.add(home)
        for elsewhere in set(labels[own & pinned].tolist()) - {home}:
            split(own & pinned & (labels == elsewhere), into=home)
    if not split_off:
        return proposed
    for _ in range(_ROUNDS):
        labels = _followed(scorer, labels, list(split_off), pinned)
    return compact(np.array([split_off.get(label, label) for label in labels.tolist()]))


def _followed(scorer: Scorer, labels: Indices, split_off: list[int], pinned: Flags) -> Indices:
    """Turns go to or from the new clusters, where the linkage finds that likelier."""
    clusters, numbers = np.unique(labels, return_inverse=True)
    candidates, chances, _ = scorer.match_turns(numbers)
    best = clusters[candidates[np.arange(len(labels)), chances.argmax(axis=1)]]
    concerned = np.isin(best, split_off) | np.isin(labels, split_off)
    return np.where(concerned & ~pinned & (chances.max(axis=1) > SAME_VOICE), best, labels)
