"""Fitting the quality estimator and the other calibrations, on speakers that PLDA has not met."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats
from streamclust.embedding.plda import Plda
from streamclust.embedding.voiceprint import CONDITIONS
from streamclust.errors import TrainingError
from streamclust.perceptron import Perceptron
from streamclust.quality.cues import window_cues
from streamclust.quality.estimator import Estimator
from streamclust.quality.familiarity import VOICES, Familiarity
from streamclust.quality.judge import Judge
from streamclust.training.listening import Talkgroup
from streamclust.training.regression import Loss, fit_logistic, fit_perceptron, quantile_loss, squared_error
from streamclust.training.rehearsal import Example, Lessons, Rehearsal
from streamclust.training.workers import Workers

_BELOW_K_LOW = 0.09  # a little under the promised tenth, as other speakers are never quite like these
_ODD_IMPORTANCE = 0.15  # of a talkgroup that is not ordinary: nothing there is called usable
_PULL = 5e-5  # of a regression's weights to zero
_PULL_TO_PRIOR = 0.2  # and to those of a model that is being refitted, for each speaker
_MARGIN = 1.15  # around the windows seen in training
_FAMILIAR_SHARE = 0.98  # of those windows, by the oddness of their mean


def fit_judge(
    plda: Plda,
    talkgroups: Sequence[Talkgroup],
    sessions: int,
    rng: Generator,
    workers: Workers,
    prior: Judge | None = None,
) -> Judge:
    """Rehearse twice, so that the last lessons are of clusterings that an estimator chose.

    With a `prior`, its perceptrons stand and its regressions move only as far as the speakers warrant.
    """
    if not talkgroups:
        raise TrainingError("no speech was found in the audio of the speakers for the estimator")

    def rehearse(judge: Judge | None, count: int) -> list[Lessons]:
        seeds = rng.integers(2**32, size=len(talkgroups)).tolist()
        jobs = (
            Rehearsal(plda, judge, each, count, seed) for each, seed in zip(talkgroups, seeds, strict=True)
        )
        title = "Rehearsing streams" if judge else "Clustering for a first estimator"
        return workers.map(title, Rehearsal.play, jobs, len(talkgroups))

    first = prior or _learn(plda, talkgroups, rehearse(None, max(1, sessions // 6)), rng)
    return _learn(plda, talkgroups, rehearse(first, sessions), rng, prior)


def _learn(
    plda: Plda,
    talkgroups: Sequence[Talkgroup],
    lessons: list[Lessons],
    rng: Generator,
    prior: Judge | None = None,
) -> Judge:
    taught = list(zip(talkgroups, lessons, strict=True))
    ordinary = [pair for pair in taught if pair[0].ordinary]
    examples = [
        example if talkgroup.ordinary else replace(example, importance=example.importance * _ODD_IMPORTANCE)
        for talkgroup, each in taught
        for example in each.clusterings
    ]
    arrivals = np.array([arrival for _, each in ordinary for arrival in each.arrivals], np.float32)
    if not examples:
        raise TrainingError("the speakers for the estimator have too little speech")
    if prior:
        speakers = len({voice.speaker for talkgroup in talkgroups for voice in talkgroup.voices})
        estimator = _fit_estimator(
            prior.estimator.clusters, examples, _PULL_TO_PRIOR / speakers, prior.estimator
        )
        familiarity = _familiarity(ordinary, prior.familiarity)
        return Judge(plda, estimator, familiarity, prior.arrival, prior.kinship)
    estimator = _fit_estimator(_fit_clusters(examples, rng), examples, _PULL, None)
    arrival = fit_perceptron(arrivals[:, :-2], arrivals[:, -2:], [32, 16], 12000, rng, decay=1e-4)
    return Judge(plda, estimator, _familiarity(ordinary, None), arrival, _fit_kinship(lessons, rng))


def _fit_kinship(lessons: list[Lessons], rng: Generator) -> Perceptron:
    rounds = [pairs for each in lessons for pairs in each.pairs]
    if not rounds:
        raise TrainingError("the speakers for the estimator have too little speech")
    # One pair matters more to a window of few clusters.
    importance = np.concatenate([np.full(len(pairs), len(pairs) ** -0.5) for pairs in rounds])
    drawn = np.vstack(rounds)[rng.choice(len(importance), 200_000, p=importance / importance.sum())]
    return fit_perceptron(drawn[:, :-1], drawn[:, -1:], [24], 4000, rng, decay=5e-4)


def _fit_clusters(examples: list[Example], rng: Generator) -> Perceptron:
    cues, truth = (
        np.vstack([e.cluster_cues for e in examples]),
        np.vstack([e.cluster_truth for e in examples]),
    )
    # A cluster matters to K by its share of its window; the root leaves small ones enough to be learnt.
    importance = np.concatenate(
        [each.importance * np.sqrt(each.sizes / each.sizes.sum()) for each in examples]
    )
    drawn = rng.choice(len(cues), 400_000, p=importance / importance.sum())
    # Trained for longer, it learns the quirks of each simulated system, and does worse on others.
    return fit_perceptron(cues[drawn], truth[drawn], [32], 2000, rng, decay=5e-4)


def _fit_estimator(
    clusters: Perceptron, examples: list[Example], pull: float, prior: Estimator | None
) -> Estimator:
    cues = np.array(
        [window_cues(each.layout, each.sizes, *clusters(each.cluster_cues).T[:2]) for each in examples]
    )
    importance = np.array([each.importance for each in examples])
    acp, asp, k = np.array([each.truth for each in examples]).T

    def regress(targets: Floats, loss: Loss, name: str) -> Perceptron:
        return fit_logistic(cues, targets, importance, loss, pull, getattr(prior, name, None))

    return Estimator(
        clusters,
        regress(k, squared_error, "k"),
        regress(acp, squared_error, "acp"),
        regress(asp, squared_error, "asp"),
        regress(k, quantile_loss(_BELOW_K_LOW), "k_low"),
    )


def _familiarity(ordinary: list[tuple[Talkgroup, Lessons]], prior: Familiarity | None) -> Familiarity:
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
