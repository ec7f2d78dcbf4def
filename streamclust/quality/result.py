"""A clustering with what the estimator makes of it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # the command line reads the default below, and must start without numpy
    from streamclust.arrays import Floats, Indices
    from streamclust.backend.scorer import Scorer

DEFAULT_MIN_K = 0.8
OUT_OF_DOMAIN = "the audio is unlike anything that the model was trained on"


def rounded_down(bound: float) -> str:
    """A lower bound as it is shown, so that it is never seen to reach a gate that it misses."""
    return f"{math.floor(round(100 * bound, 6)) / 100:.2f}"


class Candidate(NamedTuple):
    """One of the clusterings that were weighed."""

    method: str
    clusters: int
    k: float


@dataclass(frozen=True, eq=False)
class ClusteringSummary:
    labels: Indices  # from 0, with no gaps
    method: str
    k: float
    acp: float
    asp: float
    k_low: float
    usable: bool
    reason: str | None
    purity: Floats  # one for each cluster
    speaker_reasons: tuple[str | None, ...]  # likewise: why it is not usable
    candidates: tuple[Candidate, ...] = ()


@dataclass(frozen=True, eq=False)
class ClusteringResult(ClusteringSummary):
    scorer: Scorer = field(kw_only=True)  # under which it was found

    def summary(self) -> ClusteringSummary:
        """Without the scorer, which holds the whole window."""
        return ClusteringSummary(*(getattr(self, each.name) for each in fields(ClusteringSummary)))
