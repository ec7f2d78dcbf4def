"""PLDA that knows how far each segment can be trusted, and adapts to a window's own channel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from streamclust.arrays import Floats, Indices
from streamclust.embedding.space import Evidence, Space, stepped
from streamclust.embedding.voiceprint import CONDITIONS, Voiceprint

_PRIOR_SEGMENTS = 20  # what training's within-speaker level counts for beside a window's
_LOWEST_LEVEL = 0.4
_USUAL_ODDNESS = 1.0
_MOST_SEGMENTS = 60  # that one cluster counts for, in the within-speaker covariance
_FEW_VOICES = 10  # up to which its shape stays that of training


@dataclass(frozen=True, eq=False)
class Plda:
    mean: Floats  # (embedding,)
    transform: Floats  # (embedding, dimensions): into the space
    between: Floats  # (dimensions,)
    systems: Floats  # (dimensions, dimensions): covariance of the shift that a radio system gives every voice
    gain: Floats  # over `reliability_cues`: log of how much of the voice a segment's vector shows
    precision: Floats  # likewise: log of its weight

    def evidence(self, voiceprints: Sequence[Voiceprint]) -> Evidence:
        stored = np.array([each.vector for each in voiceprints], np.float32)
        segments = np.array([each.segments for each in voiceprints], np.float32)
        seconds = np.array([each.speech_seconds for each in voiceprints], np.float32)
        stored = stored.reshape(len(segments), len(self.mean) + CONDITIONS)
        return self.evidence_of(stored, seconds / segments, segments)

    def evidence_of(self, stored: Floats, seconds: Floats, segments: Floats | float = 1.0) -> Evidence:
        cues = reliability_cues(stored, seconds)
        gains, weights = (np.exp((cues @ each).clip(-3, 1.5)) for each in (self.gain, self.precision))
        vectors = (stored[:, :-CONDITIONS] - self.mean) @ self.transform / gains[:, None]
        return stepped(Evidence(vectors * (weights * segments)[:, None], weights * segments))

    def adapt(self, segments: Evidence, labels: Indices) -> "Adaptation":
        """Fit the mean and the within-speaker covariance to a window, as far as its rough labels bear out.

        One or two ordinary voices move the mean only in directions where systems differ and voices do not.
        """
        if not len(labels):
            identity = np.eye(len(self.between), dtype=np.float32)
            return Adaptation(np.zeros_like(self.between), identity, Space(self.between), 1.0, 1.0, 1.0, 0.0)
        groups, sizes = segments.grouped(labels), np.bincount(labels)
        # Small clusters are often scraps of a large one, so they count for less than a voice.
        credit = (sizes / (sizes + 2)).astype(np.float32)
        average = credit @ groups.vectors / credit.sum()
        doubt = (self.between + np.mean(1 / groups.weights)) / credit.sum()
        precision = np.linalg.inv(self.systems + np.diag(doubt))
        oddness = float(average @ precision @ average) / len(average)
        # A mean too odd for the systems of training has been moved by a channel, in any direction.
        unknown = max(0, oddness - _USUAL_ODDNESS) * len(average) / float(precision.trace())
        systems = self.systems + unknown * np.eye(len(average), dtype=np.float32)
        shift = systems @ np.linalg.solve(systems + np.diag(doubt), average)
        remoteness = float(np.mean(average**2 / (self.between + self.systems.diagonal())))

        residuals = (segments.vectors - groups.vectors[labels]) * np.sqrt(segments.weights)[:, None]
        level, shape = _within(residuals, labels, float(credit.sum()))
        # What all vectors share takes up their fixed length, and shrinks every difference alike.
        spreads, axes = linalg.eigh(np.diag(self.between * min(1, level)), level * shape, check_finite=False)
        space = Space(np.maximum(spreads, 1e-4))
        return Adaptation(shift, axes, space, level, oddness, remoteness, float(credit.sum()))


def _within(residuals: Floats, labels: Indices, voices: float) -> tuple[float, Floats]:
    """A level, and the identity widened along those axes where residuals spread more than chance explains.

    Following the sample covariance in full makes every chance split of a speaker look real. And two
    people under one label look like a wide voice, so only what many clusters share is believed.
    """
    dimensions = residuals.shape[1]
    identity = np.eye(dimensions, dtype=np.float32)
    sizes = np.bincount(labels)
    say = np.minimum(1, _MOST_SEGMENTS / sizes).astype(np.float32)
    freedom = float(say @ (sizes - 1))
    if freedom < 1:
        return 1.0, identity
    spreads, axes = np.linalg.eigh((residuals.T * say[labels]) @ residuals / freedom)
    level = max(_LOWEST_LEVEL, float(1 + (spreads.mean() - 1) * freedom / (freedom + _PRIOR_SEGMENTS)))
    chance = (1 + (dimensions / freedom) ** 0.5) ** 2  # the Marchenko-Pastur edge
    excess = np.maximum(spreads / level - chance, 0) * freedom / (freedom + dimensions)
    trust = min(1, max(0, voices - _FEW_VOICES) / (2 * _FEW_VOICES))
    return level, identity + (axes * excess * trust) @ axes.T


@dataclass(frozen=True, eq=False)
class Adaptation:
    shift: Floats
    axes: Floats
    space: Space
    level: float  # within-speaker variance, against that of training
    oddness: float  # of the window's mean: about 1 for a system like those of training
    remoteness: float  # the same, were all its segments one voice
    voices: float  # that the mean rests on

    @property
    def cues(self) -> Floats:
        return np.log([self.level, self.oddness + 0.1, self.remoteness + 0.1])

    def apply(self, evidence: Evidence) -> Evidence:
        return Evidence(
            (evidence.sums - evidence.weights[:, None] * self.shift) @ self.axes, evidence.weights
        )


def reliability_cues(stored: Floats, seconds: Floats) -> Floats:
    # Past these lengths training has too few examples to say more.
    length = np.log(seconds.clip(0.2, 10))
    return np.column_stack([np.ones_like(length), length, length**2, stored[:, -CONDITIONS:]])
