"""Turning one extractor's voiceprints into another's, when their audio is long gone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

import numpy as np
from scipy import fft

from streamclust.arrays import Floats, Samples
from streamclust.audio.decode import decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.tdnn import Affine
from streamclust.embedding.voiceprint import Layout, Voiceprint, size_of
from streamclust.errors import ModelError, NoSpeechError
from streamclust.model.archive import fingerprint_of

_VARIANTS = 6  # of each recording
_LONGEST_SECONDS = 4  # of a variant
_SPEED_RANGE = 0.25  # as a log, either way; another speed is another voice
_COLOURING = 0.5  # nepers: the deviation of the gain at each of a few frequencies
_NOISE_DB = (15, 45)  # below the speech
_FEWEST_VARIANTS = 100  # in which both extractors find speech
_RIDGE = 0.03  # for each variant
# A regression errs alike on all of a voice's segments, so their pool is worth no more than one short one.
# If it counted in full, PLDA would be sure that the same person, heard anew, is somebody else.
_REGRESSED_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Conversion:
    """It is affine, so a pooled voiceprint becomes the pool of what its segments would have become."""

    source: Layout
    target: Layout
    mapping: Affine
    route: Literal["copied", "imputed", "regressed"]  # the least exact that any block takes
    keeps_halves: bool

    @classmethod
    def between(cls, old: Extractor, new: Extractor, recordings: Sequence[Path] = ()) -> Self:
        """Shared blocks are copied, the TDNN's is imputed if it can be, and others are regressed.

        Only that last step hears the `recordings`, with both extractors.
        """
        sources, targets = old.layout, new.layout
        weights = np.zeros((size_of(sources), size_of(targets)), np.float32)
        bias = np.zeros(size_of(targets), np.float32)
        shared = {name for name in sources.keys() & targets if sources[name].maker == targets[name].maker}
        for name in shared:
            weights[sources[name].columns, targets[name].columns] = 1
        missing = [name for name in targets if name not in shared]
        if not missing:
            return cls(sources, targets, Affine(weights, bias), "copied", keeps_halves="tdnn" in shared)
        if "tdnn" in missing and "ivector" in shared and new.imputation:
            missing.remove("tdnn")
            inputs = np.concatenate([sources["ivector"].columns, sources["conditions"].columns])
            weights[inputs[:, None], targets["tdnn"].columns] = new.imputation.weights
            bias[targets["tdnn"].columns] = new.imputation.bias
        if missing:
            columns = np.concatenate([targets[name].columns for name in missing])
            fitted = _regression(*_embedded_by_both(old, new, recordings))
            weights[:, columns], bias[columns] = fitted.weights[:, columns], fitted.bias[columns]
        return cls(
            sources, targets, Affine(weights, bias), "regressed" if missing else "imputed", keeps_halves=False
        )

    def __call__(self, voiceprint: Voiceprint) -> Voiceprint:
        vector = self.mapping(voiceprint.vector.astype(np.float32)).astype(np.float16)
        if self.route == "regressed":
            return Voiceprint(self.target, vector, min(voiceprint.speech_seconds, _REGRESSED_SECONDS))
        return replace(
            voiceprint,
            layout=self.target,
            vector=vector,
            halves=voiceprint.halves if self.keeps_halves else 0.0,
        )


@lru_cache(maxsize=2)  # a program may restore many streams
def before_tdnn(extractor: Extractor, fingerprint: str) -> Extractor | None:
    """The extractor without its TDNN, if that has the fingerprint. So had the first release's default."""
    earlier = replace(extractor, tdnn=None, imputation=None)
    return earlier if fingerprint_of(earlier) == fingerprint else None


def _regression(old: Floats, new: Floats) -> Affine:
    """Ridge regression on standardised inputs."""
    mean, deviation = old.mean(axis=0), old.std(axis=0) + 1e-3
    inputs = (old - mean) / deviation
    gram = inputs.T @ inputs + _RIDGE * len(inputs) * np.eye(inputs.shape[1])
    weights = np.linalg.solve(gram, inputs.T @ new) / deviation[:, None]
    return Affine(weights, new.mean(axis=0) - mean @ weights)


def _embedded_by_both(old: Extractor, new: Extractor, recordings: Sequence[Path]) -> tuple[Floats, Floats]:
    pairs = []
    for samples in _variants(recordings):
        with suppress(NoSpeechError):
            pairs.append((old.embed(samples).vector, new.embed(samples).vector))
    if len(pairs) < _FEWEST_VARIANTS:
        raise ModelError(
            "the voiceprints cannot be carried over: one of the two models finds no speech in the sample"
        )
    olds, news = zip(*pairs, strict=True)
    return np.array(olds, np.float64), np.array(news, np.float64)


def _variants(recordings: Sequence[Path]) -> Iterator[Samples]:
    """Each recording at other speeds, with other colourings and noise: more voices, on more radios."""
    rng = np.random.default_rng(0)
    for path in recordings:
        samples = decode(path.read_bytes())[: _LONGEST_SECONDS * SAMPLE_RATE]
        spectrum = fft.rfft(samples, size := fft.next_fast_len(len(samples)))
        for _ in range(_VARIANTS):
            gains = np.interp(np.linspace(0, 7, len(spectrum)), np.arange(8), rng.normal(0, _COLOURING, 8))
            length = fft.next_fast_len(round(size * np.exp(rng.uniform(-_SPEED_RANGE, _SPEED_RANGE))))
            variant = fft.irfft(spectrum * np.exp(gains), length)
            variant += rng.normal(0, variant.std() * 10 ** (-rng.uniform(*_NOISE_DB) / 20), length)
            yield (variant / (2 * np.abs(variant).max())).astype(np.float32)
