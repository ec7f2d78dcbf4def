"""Speaker verification: the evidence that a voice on the air is one that was enrolled, on any channel.

An enrolment may come from this very talkgroup, and share its sound, or from a quiet room. A classifier
weighs the cosines under both readings, beside how much was heard and how odd the channel is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamclust.arrays import Floats, quiet_products
from streamclust.backend.plda import Adaptation, Plda
from streamclust.embedding.geometry import unit_length
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.mlp import Mlp

_MOST_SECONDS, _MOST_VOICES = 60, 30  # past which training has too few examples to say more


@dataclass(frozen=True, eq=False)
class Verifier:
    mlp: Mlp  # its log odds are for equal priors

    @quiet_products
    def scores(
        self, plda: Plda, adaptation: Adaptation, heard: Sequence[Voiceprint], enrolled: Sequence[Voiceprint]
    ) -> Floats:
        """(heard, enrolled): log likelihood ratios of that person to anyone else. Both may be pooled."""
        return self.mlp.log_odds(verifier_features(plda, adaptation, heard, enrolled))[..., 0]


def verifier_features(
    plda: Plda, adaptation: Adaptation, heard: Sequence[Voiceprint], enrolled: Sequence[Voiceprint]
) -> Floats:
    """(heard, enrolled, features)."""
    (these, own), (those, other) = (_views(plda, adaptation, each) for each in (heard, enrolled))
    # As they are; both without the channel; and only the voice on the air without it.
    cosines = [
        one[a] @ two[b].T for one, two in zip(these, those, strict=True) for a, b in ((0, 0), (1, 1), (1, 0))
    ]
    channel = [*adaptation.features, np.log1p(min(adaptation.voices, _MOST_VOICES))]
    columns = np.broadcast_arrays(*cosines, *own[..., None], *other, *channel)
    return np.stack(columns, axis=-1, dtype=np.float32)


def _views(
    plda: Plda, adaptation: Adaptation, voiceprints: Sequence[Voiceprint]
) -> tuple[list[Floats], Floats]:
    """Directions in three spaces, each with and without the channel; and what is known of each alone."""
    vectors = plda.stats(voiceprints).vectors
    both = np.stack([vectors, vectors - adaptation.shift])
    scaled, whitened = both * plda.space.axis_scales, both @ plda.whitening
    seconds, segments = np.array([(each.speech_seconds, each.segments) for each in voiceprints]).T
    lengths = [np.log(np.mean(each**2, axis=-1) + 1e-4) for each in (scaled, whitened)]
    # With the default model, the later half is the network's.
    spaces = scaled, scaled[..., scaled.shape[-1] // 2 :], whitened
    alone = np.vstack([np.log(seconds.clip(0.2, _MOST_SECONDS)), 1 / segments, *lengths])
    return [unit_length(each) for each in spaces], alone
