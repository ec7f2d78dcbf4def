"""What a clustering method is given, and what it gives back."""

from collections.abc import Callable, Generator
from contextlib import suppress
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from streamclust.arrays import Indices
from streamclust.backend.scorer import Scorer
from streamclust.clustering.method import Method

Item = TypeVar("Item")


class Start(NamedTuple):
    labels: Indices  # as they stand: from 0, with no gaps
    wide: bool  # it is time to look far from them


class Proposal(NamedTuple):
    method: Method
    labels: Indices
    scorer: Scorer  # under which they were found


# A method yields labellings. It is sent the estimated K of each, which it may use to choose the next.
Proposals: TypeAlias = Generator[Proposal, float, None]
Search: TypeAlias = Callable[[Scorer, Start, np.random.Generator], Proposals]


def run_search(search: Generator[Item, float, None], estimate: Callable[[Item], float]) -> None:
    with suppress(StopIteration):
        item = next(search)
        while True:
            item = search.send(estimate(item))
