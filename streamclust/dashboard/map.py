"""Where each turn lies on the map of the voices."""

from collections.abc import Sequence

import numpy as np

from streamclust.arrays import Floats, quiet_products
from streamclust.backend.context import EmbeddedTurn
from streamclust.backend.plda import Plda
from streamclust.backend.window import Window
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.labels import numbered


@quiet_products
def places(plda: Plda, voiceprints: Sequence[Voiceprint], speakers: Sequence[str]) -> Floats:
    """On the plane in which these voiceprints lie furthest apart."""
    window = Window.of(plda, [EmbeddedTurn(each) for each in voiceprints], numbered(speakers))
    voices = window.space.posterior(window.segments)[0]
    voices -= voices.mean(axis=0)
    found: Floats = voices @ np.linalg.eigh(voices.T @ voices)[1][:, :-3:-1]
    # An axis has no sign of its own; the first voiceprint fixes it, so that the picture holds still.
    return found * np.where(found[0] < 0, -1, 1)
