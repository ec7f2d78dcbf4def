"""Fitting the linkage, the arrival classifier and the estimator, on speakers that PLDA has not met."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats
from streamclust.backend.linkage import Linkage
from streamclust.backend.plda import Plda
from streamclust.embedding.voiceprint import CONDITIONS
from streamclust.errors import TrainingError
from streamclust.model.backend import Backend
from streamclust.perceptron import Perceptron
from streamclust.quality.estimator import Estimator
from streamclust.quality.familiarity import VOICES, Familiarity
from streamclust.quality.features import window_features
from streamclust.speakers.assigner import ArrivalClassifier
from streamclust.training.listening import Talkgroup
from streamclust.training.regression import Loss, fit_logistic, fit_perceptron, quantile_loss, squared_error
from streamclust.training.rehearsal import Example, Lessons

_BELOW_K_LOW = 0.08  # a little under the promised tenth, as other speakers are never quite like these
_ODD_IMPORTANCE = 0.15  # of a talkgroup that is not ordinary: nothing there is called usable
_PULL = 5e-5  # of a regression's weights to zero
_PULL_TO_PRIOR = 0.2  # and to those of a model that is being refitted, for each speaker
_MARGIN = 1.15  # around the windows seen in training
_FAMILIAR_SHARE = 0.98  # of those windows, by the oddness of their mean

Taught = Sequence[tuple[Talkgroup, Lessons]]


def blank_backend(plda: Plda) -> Backend:
    """For the first rehearsal, which asks none of its classifiers."""
    blank, wide = Perceptron((), ()), np.array([-np.inf, np.inf])
    familiarity = Familiarity(wide[:1], wide[1:], np.full(len(VOICES), 1e9), wide)
    return Backend(plda, Linkage(blank), ArrivalClassifier(blank), Estimator(*[blank] * 5), familiarity)


def fit_linkage(taught: Taught, rng: Generator) -> Linkage:
    pairs = _stacked([rows for _, each in taught for rows in each.pairs])
    steps = min(STEPS, 1000 + len(pairs) // 40)
    return Linkage(fit_perceptron(pairs[:, :-1], pairs[:, -1:], HIDDEN, steps, rng, decay=DECAY))


STEPS, HIDDEN, DECAY = 16000, [48, 24], 1.5e-3


def fit_arrival(taught: Taught, rng: Generator) -> ArrivalClassifier:
    arrivals = _stacked([row for talkgroup, each in taught if talkgroup.ordinary for row in each.arrivals])
    steps = min(4000, 500 + len(arrivals) // 20)
    return ArrivalClassifier(fit_perceptron(arrivals[:, :-2], arrivals[:, -2:], [24], steps, rng, decay=1e-3))


def fit_estimator(taught: Taught, rng: Generator, prior: Estimator | None = None) -> Estimator:
    """With a `prior`, its perceptron stands and its regressions move only as far as the speakers warrant."""
    examples = [
        example if talkgroup.ordinary else replace(example, importance=example.importance * _ODD_IMPORTANCE)
        for talkgroup, each in taught
        for example in each.clusterings
    ]
    if not examples:
        raise TrainingError("the speakers for the estimator have too little speech")
    speakers = len({voice.speaker for talkgroup, _ in taught for voice in talkgroup.voices})
    clusters, pull = (
        (prior.clusters, _PULL_TO_PRIOR / speakers) if prior else (_fit_clusters(examples, rng), _PULL)
    )
    features = np.array(
        [
            window_features(each.layout, each.sizes, *clusters(each.cluster_features).T[:2])
            for each in examples
        ]
    )
    importance = np.array([each.importance for each in examples])
    acp, asp, k = np.array([each.truth for each in examples]).T

    def regress(targets: Floats, loss: Loss, name: str) -> Perceptron:
        return fit_logistic(features, targets, importance, loss, pull, getattr(prior, name, None))

    return Estimator(
        clusters,
        regress(k, squared_error, "k"),
        regress(acp, squared_error, "acp"),
        regress(asp, squared_error, "asp"),
        regress(k, quantile_loss(_BELOW_K_LOW), "k_low"),
    )


def _stacked(rows: list[Floats]) -> Floats:
    if not rows:
        raise TrainingError("the speakers for the estimator have too little speech")
    return np.vstack(rows, dtype=np.float32)


def _fit_clusters(examples: list[Example], rng: Generator) -> Perceptron:
    features = np.vstack([each.cluster_features for each in examples])
    truth = np.vstack([each.cluster_truth for each in examples])
    # A cluster matters to K by its share of its window; the root leaves small ones enough to be learnt.
    importance = np.concatenate(
        [each.importance * (each.sizes / each.sizes.sum()) ** 0.7 for each in examples]
    )
    drawn = rng.choice(len(features), 400_000, p=importance / importance.sum())
    # Trained for longer, it learns the quirks of each simulated system, and does worse on others.
    return fit_perceptron(features[drawn], truth[drawn], [32], 2000, rng, decay=1e-3)


def fit_familiarity(taught: Taught, prior: Familiarity | None = None) -> Familiarity:
    ordinary = [pair for pair in taught if pair[0].ordinary]
    stored = [each.vector[-CONDITIONS:] for talkgroup, _ in ordinary for each in talkgroup.voiceprints]
    lowest, highest = np.quantile(np.array(stored, np.float32), [0.002, 0.998], axis=0)
    level, oddness, voices = np.array([each for _, taught in ordinary for each in taught.adaptations]).T
    levels = np.quantile(level, [0.002, 0.998]) * np.array([1 / _MARGIN, _MARGIN])
    nearest = np.abs(np.log(voices[:, None] / VOICES)).argmin(axis=1)
    limits = [
        np.quantile(np.append(oddness[nearest == place], 0), _FAMILIAR_SHARE) for place in range(len(VOICES))
    ]
    most_oddness = np.maximum.accumulate(limits)
    if prior:
        lowest, highest = np.minimum(lowest, prior.lowest), np.maximum(highest, prior.highest)
        levels = np.array([min(levels[0], prior.levels[0]), max(levels[1], prior.levels[1])])
        most_oddness = np.maximum(most_oddness * _MARGIN, prior.most_oddness)
    return Familiarity(lowest, highest, most_oddness, levels)
