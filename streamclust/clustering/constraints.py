"""A user's corrections as constraints on every method's labellings.

A pinned turn stays with its speaker, and two corrected speakers never share a cluster. A cluster that is
mended to keep those rules then draws the turns that are like it, so one correction mends several.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from streamclust.arrays import Flags, Indices
from streamclust.backend.scorer import Scorer
from streamclust.clustering.agglomerative import SAME_VOICE
from streamclust.clustering.search import Proposals
from streamclust.labels import compact

_ROUNDS = 3  # in which turns may follow
# Log odds by which a mended cluster must beat a turn's own. Without it, one turn that a user has moved
# against its voice would take that whole voice along.
_LEAD = 2.0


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
    labels, homes, mended = proposed.copy(), set(), set()
    sizes = np.bincount(speakers[corrected])
    for speaker in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        own = speakers == speaker
        moved = own & pinned
        if (home := int(np.bincount(labels[own]).argmax())) in homes:
            moved |= own & (labels == home)
            home = int(labels.max()) + 1
        homes.add(home)
        if (labels[moved] != home).any():
            labels[moved] = home
            mended.add(home)
    return compact(followed(scorer, labels, list(mended), pinned)) if mended else proposed


def followed(
    scorer: Scorer, labels: Indices, mended: list[int], fixed: Flags, least: float = SAME_VOICE
) -> Indices:
    """Turns go to or from the clusters that were mended, where the linkage finds that likelier."""
    for _ in range(_ROUNDS):
        clusters, numbers = np.unique(labels, return_inverse=True)
        candidates, chances, at_home = scorer.match_turns(numbers)
        best = clusters[candidates[np.arange(len(labels)), chances.argmax(axis=1)]]
        odds = special.logit(np.clip([chances.max(axis=1), (chances * at_home).sum(axis=1)], 0.02, 0.98))
        concerned = (np.isin(best, mended) & (odds[0] - odds[1] > _LEAD)) | np.isin(labels, mended)
        labels = np.where(concerned & ~fixed & (chances.max(axis=1) > least), best, labels)
    return labels
