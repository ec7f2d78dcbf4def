"""Whether audio is like what the estimator was trained on. Where it is not, the estimate means little."""

from dataclasses import dataclass

import numpy as np

from streamclust.arrays import Flags, Floats
from streamclust.backend.window import Window

# The more voices agree on a shift, the odder it is, so its limit depends on how many there are.
VOICES = np.array([1, 2, 4, 8, 16, 32])
_MOST_STRANGE_SHARE = 0.3
_MOST_REMOTENESS = 0.9  # times the oddness that one voice may have
_ORDINARY_ODDNESS = 0.6  # share of the limit
_FOREIGN_ODDNESS = (0.7, 1.1)
_FOREIGN_DOUBT, _NEARLY_STRANGE_DOUBT = 0.06, 0.1


@dataclass(frozen=True, eq=False)
class Familiarity:
    lowest: Floats  # of each of a segment's conditions
    highest: Floats
    most_oddness: Floats  # of a window's mean, at each of VOICES
    levels: Floats  # the lowest and highest within-speaker variance of a window

    def strange_segments(self, window: Window) -> Flags:
        strange: Flags = np.any(
            (window.conditions < self.lowest) | (window.conditions > self.highest), axis=1
        )
        return strange

    def is_strange(self, window: Window) -> bool:
        adaptation = window.adaptation
        return bool(
            mostly_strange(self.strange_segments(window).mean())
            or self._oddness(window) > 1
            # Several people under one label are no odder than one, so this test asks nothing of the labels.
            or adaptation.remoteness > _MOST_REMOTENESS * self.most_oddness[0]
            or not self.levels[0] <= adaptation.level <= self.levels[1]
        )

    def doubt(self, window: Window) -> float:
        """The share to take off `k_low`. Real systems lie further out than most simulated ones, and
        have errors that those lack."""
        oddness, of_limit = window.adaptation.oddness, self._oddness(window)
        foreign = np.interp(oddness, _FOREIGN_ODDNESS, [0, _FOREIGN_DOUBT])
        return float(max(foreign, np.interp(of_limit, [_ORDINARY_ODDNESS, 1], [0, _NEARLY_STRANGE_DOUBT])))

    def _oddness(self, window: Window) -> float:
        """As a share of the limit."""
        return window.adaptation.oddness / float(
            np.interp(window.adaptation.voices, VOICES, self.most_oddness)
        )


def mostly_strange(share: Floats) -> Flags:
    return share > _MOST_STRANGE_SHARE
