"""PLDA that knows how far each segment can be trusted, and adapts to a window's own channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamclust.arrays import Floats, Indices
from streamclust.backend.two_covariance import SufficientStats, TwoCovariancePlda, stepped
from streamclust.embedding.voiceprint import CONDITIONS, Voiceprint

_PRIOR_SEGMENTS = 20  # what training's within-speaker level counts for beside a window's
_LOWEST_LEVEL = 0.4
_USUAL_MAHALANOBIS = 1.0
_MOST_SEGMENTS = 60  # that one cluster counts for, in the within-speaker level
_USUAL_NOISE = 0.3  # the variance of a cluster's centre around its voice
_FLEET_SHARE = 0.15  # of the variance between voices, that those of one talkgroup have in common
_CHANNEL_WEIGHT, _WHITENING_RIDGE = 3.0, 0.3


@dataclass(frozen=True, eq=False)
class Plda:
    mean: Floats  # (embedding,)
    transform: Floats  # (embedding, dimensions): into the space
    between: Floats  # (dimensions,)
    systems: Floats  # (dimensions, dimensions): covariance of the shift that a radio system gives every voice
    gain: Floats  # over `reliability_cues`: log of how much of the voice a segment's vector shows
    precision: Floats  # likewise: log of its weight

    def stats(self, voiceprints: Sequence[Voiceprint]) -> SufficientStats:
        stored = np.array([each.vector for each in voiceprints], np.float32)
        segments = np.array([each.segments for each in voiceprints], np.float32)
        seconds = np.array([each.speech_seconds for each in voiceprints], np.float32)
        stored = stored.reshape(len(segments), len(self.mean) + CONDITIONS)
        return self.stats_of(stored, seconds / segments, segments)

    def stats_of(self, stored: Floats, seconds: Floats, segments: Floats | float = 1.0) -> SufficientStats:
        cues = reliability_cues(stored, seconds)
        gains, weights = (np.exp((cues @ each).clip(-3, 1.5)) for each in (self.gain, self.precision))
        vectors = (stored[:, :-CONDITIONS] - self.mean) @ self.transform / gains[:, None]
        return stepped(SufficientStats(vectors * (weights * segments)[:, None], weights * segments))

    @cached_property
    def space(self) -> TwoCovariancePlda:
        return TwoCovariancePlda(self.between)

    @cached_property
    def whitening(self) -> Floats:
        """For pooled voices, in which even the faint axes show. It plays down what a channel can move."""
        spread = np.diag(self.between) + _CHANNEL_WEIGHT * self.systems
        ridged = spread / spread.diagonal().mean() + _WHITENING_RIDGE * np.eye(len(spread))
        return np.linalg.cholesky(np.linalg.inv(ridged)).astype(np.float32)

    @property
    def unadapted(self) -> "Adaptation":
        return Adaptation(np.zeros_like(self.between), self.space, 1.0, 1.0, 1.0, 0.0)

    def adapt(self, segments: SufficientStats, labels: Indices) -> "Adaptation":
        """Find the middle of a window's voices and their width, as far as its rough labels bear out.

        One or two ordinary voices move the middle only in directions where systems differ and voices do not.
        """
        groups, sizes = segments.grouped(labels), np.bincount(labels)
        # Small clusters are often scraps of a large one, so they count for less than a voice. Large ones may
        # be lumps, which a middle far from them would keep together, so they count for more.
        credit = (sizes / (sizes + 2) * np.maximum(1, np.sqrt(sizes.clip(max=100)) / 3)).astype(np.float32)
        average = credit @ groups.vectors / credit.sum()
        shift, mahalanobis = self._shift(average, float(credit.sum()))
        one_voice_mahalanobis = float(np.mean(average**2 / (self.between + self.systems.diagonal())))

        residuals = segments.vectors - groups.vectors[labels]
        say = np.minimum(1, _MOST_SEGMENTS / sizes)
        scatter = (say[labels] * segments.weights) @ np.vecdot(residuals, residuals) / len(average)
        level = max(_LOWEST_LEVEL, float((scatter + _PRIOR_SEGMENTS) / (say @ (sizes - 1) + _PRIOR_SEGMENTS)))
        # What all vectors share takes up their fixed length, and shrinks every difference alike.
        space = TwoCovariancePlda(self.between * min(1, level) / level)
        return Adaptation(shift, space, level, mahalanobis, one_voice_mahalanobis, float(credit.sum()))

    def same_voice(
        self, adaptation: "Adaptation", these: Sequence[Voiceprint], those: Sequence[Voiceprint]
    ) -> Floats:
        """Log likelihood ratios of one voice to two, for all pairs of pooled voiceprints."""
        return adaptation.space.voice_ratios(*(adaptation.apply(self.stats(each)) for each in (these, those)))

    def _shift(self, average: Floats, voices: float) -> tuple[Floats, float]:
        """The posterior mean of what a system and its fleet give every voice, and how odd the average is."""
        spreads, axes, to_space = self._system_axes
        along, doubt = average @ axes, 1 / voices
        mahalanobis = float(np.mean(along**2 / (spreads + doubt)))
        # A mean too odd for the systems of training has been moved by a channel, in any direction.
        spreads = spreads + max(0, mahalanobis - _USUAL_MAHALANOBIS) / np.mean(1 / (spreads + doubt))
        return ((along * spreads / (spreads + doubt)) @ to_space).astype(np.float32), mahalanobis

    @cached_property
    def _system_axes(self) -> tuple[Floats, Floats, Floats]:
        """Axes along which one short-heard voice has unit variance, and systems have these."""
        scales = np.sqrt(self.between + _USUAL_NOISE)
        systems = self.systems + _FLEET_SHARE * np.diag(self.between)
        spreads, axes = np.linalg.eigh(systems / np.outer(scales, scales))
        return spreads, axes / scales[:, None], axes.T * scales


@dataclass(frozen=True, eq=False)
class Adaptation:
    shift: Floats
    space: TwoCovariancePlda
    level: float  # within-speaker variance, against that of training
    mahalanobis: float  # of the window's mean: about 1 for a system like those of training
    one_voice_mahalanobis: float  # the same, were all its segments one voice
    voices: float  # that the mean rests on

    @property
    def features(self) -> Floats:
        return np.log([self.mahalanobis + 0.1, self.one_voice_mahalanobis + 0.1])

    def apply(self, stats: SufficientStats) -> SufficientStats:
        return SufficientStats(
            (stats.sums - stats.weights[:, None] * self.shift) / self.level**0.5, stats.weights
        )


def reliability_cues(stored: Floats, seconds: Floats) -> Floats:
    # Past these lengths training has too few examples to say more.
    length = np.log(seconds.clip(0.2, 10))
    return np.column_stack([np.ones_like(length), length, length**2, stored[:, -CONDITIONS:]])
