"""Whether audio is like what the estimator was trained on. Where it is not, the estimate means little."""

from dataclasses import dataclass

import numpy as np

from streamclust.arrays import Flags, Floats
from streamclust.backend.window import FOREIGN_MAHALANOBIS, Window

# The more voices agree on a shift, the odder it is, so its limit depends on how many there are.
VOICES = np.array([1, 2, 4, 8, 16, 32])
_MOST_OUTLIERS = 0.3
_MOST_AS_ONE_VOICE = 0.9  # times the distance that one voice may have
_ORDINARY_SHARE = 0.6  # of the limit
_FOREIGN_RANGE = (FOREIGN_MAHALANOBIS, 1.1)
_FOREIGN_DOUBT, _BORDERLINE_DOUBT = 0.06, 0.1


@dataclass(frozen=True, eq=False)
class OutOfDomainDetector:
    lowest: Floats  # of each of a segment's conditions
    highest: Floats
    most_mahalanobis: Floats  # of a window's mean, at each of VOICES
    levels: Floats  # the lowest and highest within-speaker variance of a window

    def outliers(self, window: Window) -> Flags:
        strange: Flags = np.any(
            (window.conditions < self.lowest) | (window.conditions > self.highest), axis=1
        )
        return strange

    def rejects(self, window: Window) -> bool:
        adaptation = window.adaptation
        return bool(
            too_many_outliers(self.outliers(window).mean())
            or self._share_of_limit(window) > 1
            # Several people under one label are no odder than one, so this test asks nothing of the labels.
            or adaptation.one_voice_mahalanobis > _MOST_AS_ONE_VOICE * self.most_mahalanobis[0]
            or not self.levels[0] <= adaptation.level <= self.levels[1]
        )

    def doubt(self, window: Window) -> float:
        """The share to take off `k_low`. Real systems lie further out than most simulated ones, and
        have errors that those lack."""
        mahalanobis, of_limit = window.adaptation.mahalanobis, self._share_of_limit(window)
        foreign = np.interp(mahalanobis, _FOREIGN_RANGE, [0, _FOREIGN_DOUBT])
        return float(max(foreign, np.interp(of_limit, [_ORDINARY_SHARE, 1], [0, _BORDERLINE_DOUBT])))

    def _share_of_limit(self, window: Window) -> float:
        return window.adaptation.mahalanobis / float(
            np.interp(window.adaptation.voices, VOICES, self.most_mahalanobis)
        )


def too_many_outliers(share: Floats) -> Flags:
    return share > _MOST_OUTLIERS
