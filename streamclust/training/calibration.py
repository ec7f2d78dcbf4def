"""Fitting the linkage, the arrival classifier and the estimator, on speakers that PLDA has not met."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats
from streamclust.backend.linkage import Linkage
from streamclust.backend.plda import Plda
from streamclust.backend.verifier import Verifier
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.voiceprint import CONDITIONS
from streamclust.errors import TrainingError
from streamclust.mlp import Mlp
from streamclust.model.backend import Backend
from streamclust.quality.estimator import Estimator
from streamclust.quality.features import window_features
from streamclust.quality.out_of_domain import VOICES, OutOfDomainDetector
from streamclust.speakers.assigner import ArrivalClassifier
from streamclust.training.embedded import EmbeddedTraffic
from streamclust.training.regression import (
    Loss,
    averaged,
    fit_logistic,
    fit_mlp,
    quantile_loss,
    squared_error,
)
from streamclust.training.stream_simulation import Example, StreamSimulation, TrainingExamples
from streamclust.training.verifier import fit_verifier
from streamclust.training.workers import Workers

_TEMPER = 0.8  # see StreamSimulation
_BELOW_K_LOW = 0.05  # well under the promised tenth, as real traffic has errors that no simulation has
_OUT_OF_DOMAIN_IMPORTANCE = 0.15  # of a talkgroup that is not ordinary: nothing there is called usable
_PULL = 5e-5  # of a regression's weights to zero
_PULL_TO_PRIOR = 0.2  # and to those of a model that is being refitted, for each speaker
_MARGIN = 1.15  # around the windows seen in training
_IN_DOMAIN_SHARE = 0.98  # of those windows, by the Mahalanobis distance of their mean

Simulated = Sequence[tuple[EmbeddedTraffic, TrainingExamples]]


def fit_backend(
    extractor: Extractor,
    plda: Plda,
    plain: Plda | None,
    embedded: Sequence[EmbeddedTraffic],
    enrolments: Sequence[EmbeddedTraffic],
    sessions: int,
    rng: Generator,
    workers: Workers,
    prior: Backend | None = None,
) -> Backend:
    """Simulate streams in rounds, so that each classifier learns from the errors that it will really meet.

    With a `prior`, its classifiers stand and its regressions move only as far as the speakers warrant.
    """
    if not embedded:
        raise TrainingError("no speech was found in the audio of the speakers for the estimator")
    verifier = fit_verifier(
        plda, embedded, enrolments, 2 * sessions, rng.spawn(1)[0], prior.verifier if prior else None
    )

    def simulate(backend: Backend | None, count: int, temper: float = _TEMPER, every: int = 1) -> Simulated:
        chosen, playing = embedded[::every], backend or _blank_backend(plda, verifier)
        seeds = rng.integers(2**32, size=len(chosen)).tolist()
        jobs = (
            StreamSimulation(extractor, playing, bool(backend), plain, each, max(1, count), seed, temper)
            for each, seed in zip(chosen, seeds, strict=True)
        )
        return list(
            zip(
                chosen,
                workers.map("Simulating streams", StreamSimulation.play, jobs, len(chosen)),
                strict=True,
            )
        )

    def learn(simulated: Simulated, linkage: Linkage | None = None) -> Backend:
        linkage = linkage or fit_linkage(simulated, rng)
        return Backend(
            plda,
            linkage,
            fit_arrival(simulated, rng),
            fit_estimator(simulated, rng),
            fit_out_of_domain(simulated),
            verifier,
        )

    if prior:
        simulated = simulate(prior := replace(prior, plda=plda, verifier=verifier), sessions // 2, temper=0)
        estimator = fit_estimator(simulated, rng, prior.estimator)
        return replace(
            prior, estimator=estimator, out_of_domain=fit_out_of_domain(simulated, prior.out_of_domain)
        )
    backend = learn(simulate(learn(simulate(None, 1, every=3)), 1))
    earlier = simulate(backend, sessions // 2)
    later = simulate(learn(earlier), sessions)
    backend = learn(later, fit_linkage([*earlier, *later], rng))
    # The other classifiers read the linkage's scores, so they are fitted once more to the one that stays.
    return learn(simulate(backend, sessions, _TEMPER / 3), backend.linkage)


def _blank_backend(plda: Plda, verifier: Verifier) -> Backend:
    """For the first round, which asks none of its classifiers."""
    blank, wide = Mlp((), ()), np.array([-np.inf, np.inf])
    out_of_domain = OutOfDomainDetector(wide[:1], wide[1:], np.full(len(VOICES), 1e9), wide)
    classifiers = Linkage(blank), ArrivalClassifier(blank), Estimator(*[blank] * 5)
    return Backend(plda, *classifiers, out_of_domain, verifier)


def fit_linkage(simulated: Simulated, rng: Generator) -> Linkage:
    pairs = _stacked([rows for _, each in simulated for rows in each.pairs])
    steps = min(12000, 1000 + len(pairs) // 40)
    return Linkage(_committee(pairs[:, :-1], pairs[:, -1:], [40, 20], steps, 2, rng))


def fit_arrival(simulated: Simulated, rng: Generator) -> ArrivalClassifier:
    arrivals = _stacked([row for traffic, each in simulated if traffic.in_domain for row in each.arrivals])
    steps = min(4000, 500 + len(arrivals) // 20)
    return ArrivalClassifier(_committee(arrivals[:, :-2], arrivals[:, -2:], [16], steps, 3, rng))


def fit_estimator(simulated: Simulated, rng: Generator, prior: Estimator | None = None) -> Estimator:
    """With a `prior`, its classifier stands and its regressions move only as far as the speakers warrant."""
    examples = [
        example
        if traffic.in_domain
        else replace(example, importance=example.importance * _OUT_OF_DOMAIN_IMPORTANCE)
        for traffic, each in simulated
        for example in each.clusterings
    ]
    if not examples:
        raise TrainingError("the speakers for the estimator have too little speech")
    speakers = len({voice.speaker for traffic, _ in simulated for voice in traffic.voices})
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

    def regress(targets: Floats, loss: Loss, name: str) -> Mlp:
        return fit_logistic(features, targets, importance, loss, pull, getattr(prior, name, None))

    return Estimator(
        clusters,
        regress(k, squared_error, "k"),
        regress(acp, squared_error, "acp"),
        regress(asp, squared_error, "asp"),
        regress(k, quantile_loss(_BELOW_K_LOW), "k_low"),
    )


def _committee(
    inputs: Floats, targets: Floats, hidden: list[int], steps: int, members: int, rng: Generator
) -> Mlp:
    # With less decay they learn to recognise each simulated session, and lump voices on real radio.
    return averaged([fit_mlp(inputs, targets, hidden, steps, rng, decay=1e-3) for _ in range(members)])


def _stacked(rows: list[Floats]) -> Floats:
    if not rows:
        raise TrainingError("the speakers for the estimator have too little speech")
    return np.vstack(rows, dtype=np.float32)


def _fit_clusters(examples: list[Example], rng: Generator) -> Mlp:
    features = np.vstack([each.cluster_features for each in examples])
    truth = np.vstack([each.cluster_truth for each in examples])
    # A cluster matters to K by its share of its window; the power leaves small ones enough to be learnt.
    importance = np.concatenate(
        [each.importance * (each.sizes / each.sizes.sum()) ** 0.7 for each in examples]
    )
    drawn = rng.choice(len(features), 400_000, p=importance / importance.sum())
    # Trained for longer, it learns the quirks of each simulated system, and does worse on others.
    return _committee(features[drawn], truth[drawn], [32], 3000, 4, rng)


def fit_out_of_domain(simulated: Simulated, prior: OutOfDomainDetector | None = None) -> OutOfDomainDetector:
    in_domain = [pair for pair in simulated if pair[0].in_domain]
    stored = [each.vector[-CONDITIONS:] for traffic, _ in in_domain for each in traffic.voiceprints]
    lowest, highest = np.quantile(np.array(stored, np.float32), [0.002, 0.998], axis=0)
    level, mahalanobis, voices = np.array(
        [each for _, simulated in in_domain for each in simulated.adaptations]
    ).T
    levels = np.quantile(level, [0.002, 0.998]) * np.array([1 / _MARGIN, _MARGIN])
    nearest = np.abs(np.log(voices[:, None] / VOICES)).argmin(axis=1)
    limits = [
        np.quantile(np.append(mahalanobis[nearest == place], 0), _IN_DOMAIN_SHARE)
        for place in range(len(VOICES))
    ]
    most_mahalanobis = np.maximum.accumulate(limits)
    if prior:
        lowest, highest = np.minimum(lowest, prior.lowest), np.maximum(highest, prior.highest)
        levels = np.array([min(levels[0], prior.levels[0]), max(levels[1], prior.levels[1])])
        most_mahalanobis = np.maximum(most_mahalanobis * _MARGIN, prior.most_mahalanobis)
    return OutOfDomainDetector(lowest, highest, most_mahalanobis, levels)
