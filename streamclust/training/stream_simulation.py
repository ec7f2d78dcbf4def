"""Sessions played through the real engine with the truth at hand, for its classifiers to learn from."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import special

from streamclust.arrays import Floats, Indices
from streamclust.backend.linkage import Comparison, Linkage
from streamclust.backend.plda import Plda
from streamclust.backend.scorer import Scorer, homes_of
from streamclust.clustering.method import Method
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.geometry import sum_by_cluster
from streamclust.labels import by_first_appearance, numbered
from streamclust.model.backend import Backend
from streamclust.model.conversion import Conversion
from streamclust.model.model import Model
from streamclust.quality.estimator import ONE_VOICE_SHARE, Estimate, Estimator
from streamclust.quality.purity import Purities, contingency, purities
from streamclust.speakers.assigner import ArrivalClassifier, arrival_features
from streamclust.stream.engine import Stream
from streamclust.stream.frontend import EmbeddedSegment
from streamclust.stream.segment import Segment
from streamclust.stream.settings import StreamSettings
from streamclust.training.embedded import EmbeddedTraffic
from streamclust.training.scripts import Script, draw_script

_GROWTH = 0.25  # between re-clusterings; slower than a real stream's, as neighbours teach the same
_SMALL_WINDOW_SHARE = 0.2  # of sessions, so that voices leave the window and return
_WITHOUT_TDNN_SHARE = 0.14
_PAIRS_KEPT = 24  # of one comparison
_RIVAL_IMPORTANCE = 0.4
_SPOILT_SHARE = 0.3  # of clusterings, also shown with errors that only a user or another method would make
_METHOD_SHARES = {
    Method.AUTO: 0.89,
    Method.VB: 0.03,
    Method.MEAN_SHIFT_PLDA: 0.03,
    Method.MEAN_SHIFT_COSINE: 0.02,
    Method.MEAN_SHIFT_EUCLIDEAN: 0.01,
    Method.VQ: 0.02,
}


@dataclass(frozen=True)
class Example:
    """One clustering of one window."""

    cluster_features: Floats
    cluster_truth: Floats  # purity, coverage and whether it is one voice
    sizes: Indices
    layout: Floats
    truth: Purities
    importance: float


@dataclass
class TrainingExamples:
    pairs: list[Floats] = field(default_factory=list)  # features, then: the share of pairs of one voice
    arrivals: list[Floats] = field(default_factory=list)  # features, then: the match was right; it was new
    clusterings: list[Example] = field(default_factory=list)
    adaptations: list[tuple[float, float, float]] = field(default_factory=list)  # level, distance, voices


@dataclass
class _Truth:
    """What the engine is not told, as it stands at each moment of a session."""

    examples: TrainingExamples
    rng: Generator
    trained: bool  # if not, the classifiers are blanks, and a rule on the cosine stands in
    reluctance: float = 1.0  # on the odds of every join
    window: Indices = field(default_factory=lambda: np.zeros(0, int))  # the voice of each of its turns
    arriving: int = 0
    heard: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))  # by speaker id


@dataclass(frozen=True, eq=False)
class _Linkage(Linkage):
    truth: _Truth

    def probabilities(
        self, comparison: Comparison, pieces: Indices | None = None, clusters: Indices | None = None
    ) -> Floats:
        if self.truth.trained:
            chances = super().probabilities(comparison)
            chances = chances / (chances + (1 - chances) * self.truth.reluctance + 1e-9)
        else:
            chances = special.expit(12 * (comparison.features[..., 0] - 0.3)) * comparison.valid
        if pieces is not None and clusters is not None and comparison.valid.any():
            self._keep(comparison, chances, pieces, clusters)
        return chances

    def _keep(self, comparison: Comparison, chances: Floats, pieces: Indices, clusters: Indices) -> None:
        """Mostly the doubtful pairs and the large ones, on which K hangs."""
        rows, slots = np.nonzero(comparison.valid)
        partners, doubt = comparison.candidates[rows, slots], (chances * (1 - chances))[rows, slots]
        odds = (0.04 + doubt) * np.bincount(pieces)[rows] ** 0.7 * np.bincount(clusters)[partners] ** 0.3
        kept = np.argsort(self.truth.rng.exponential(size=len(odds)) / odds)[:_PAIRS_KEPT]
        rows, slots, partners = rows[kept], slots[kept], partners[kept]
        voices = np.eye(self.truth.window.max() + 1, dtype=np.float32)[self.truth.window]
        own, other = (sum_by_cluster(voices, each) for each in (pieces, clusters))
        homes = homes_of(pieces, clusters)
        rest = other[partners] - own[rows] * (partners == homes[rows])[:, None]
        alike = np.vecdot(own[rows], rest) / (own[rows].sum(axis=1) * rest.sum(axis=1))
        self.truth.examples.pairs.append(
            np.column_stack([comparison.features[rows, slots], alike]).astype("f2")
        )


@dataclass(frozen=True, eq=False)
class _Arrival(ArrivalClassifier):
    truth: _Truth

    def weigh(self, comparison: Comparison, chances: Floats, speakers: Sequence[str], away: bool) -> Floats:
        truth, voice = self.truth, self.truth.arriving
        owners = {id: max(counts, key=counts.__getitem__) for id, counts in truth.heard.items()}
        outcome = [owners[speakers[int(chances.argmax())]] == voice, voice not in owners.values()]
        truth.examples.arrivals.append(
            np.append(arrival_features(comparison, chances, away), outcome).astype("f2")
        )
        alike = [truth.heard[id][voice] / truth.heard[id].total() for id in speakers]
        kept = truth.rng.random(len(speakers)) < (0.2 + 2 * chances * (1 - chances)) * 40 / (
            20 + len(truth.window)
        )
        truth.examples.pairs.append(np.column_stack([comparison.features[0], alike])[kept].astype("f2"))
        if truth.trained:
            return super().weigh(comparison, chances, speakers, away)
        return np.array([chances.max(), 1 - chances.max()])


@dataclass(frozen=True, eq=False)
class _Estimator(Estimator):
    truth: _Truth

    def estimate(self, scorer: Scorer, labels: Indices) -> Estimate:
        adaptation = scorer.window.adaptation
        self.truth.examples.adaptations.append((adaptation.level, adaptation.mahalanobis, adaptation.voices))
        return super().estimate(scorer, labels)

    def weigh(self, clusters: Floats, layout: Floats, labels: Indices) -> Estimate:
        table = contingency(labels, self.truth.window)  # its rows go by first appearance, as the labels do
        sizes, true = table.sum(axis=1), purities(labels, self.truth.window)
        purity, coverage = (
            (table**2).sum(axis=1) / sizes**2,
            (table**2 / table.sum(axis=0)).sum(axis=1) / sizes,
        )
        targets = np.column_stack([purity, coverage, table.max(axis=1) >= ONE_VOICE_SHARE * sizes])
        example = Example(
            clusters, targets.astype("f4"), np.bincount(labels), layout, true, _RIVAL_IMPORTANCE
        )
        self.truth.examples.clusterings.append(example)
        if self.truth.trained:
            return super().weigh(clusters, layout, labels)
        return Estimate(true.k, true.acp, true.asp, true.k, purity, targets[:, 2])


@dataclass(frozen=True)
class StreamSimulation:
    extractor: Extractor
    backend: Backend
    trained: bool
    plain: Plda | None  # for the i-vector alone, where the extractor also has a network
    traffic: EmbeddedTraffic
    sessions: int
    seed: int
    # The spread of a session's log odds of joining. A linkage that met only one habit of splitting or
    # lumping would learn to make up for it, and the next round would swing back.
    temper: float = 0.0

    def play(self) -> TrainingExamples:
        rng, examples = np.random.default_rng(self.seed), TrainingExamples()
        for _ in range(self.sessions):
            truth, backend = _Truth(examples, rng, self.trained, rng.lognormal(0, self.temper)), self.backend
            script, kept = draw_script(self.traffic, rng), len(examples.adaptations)
            if as_upgraded := self.plain and rng.random() < _WITHOUT_TDNN_SHARE:
                script, backend = self._without_tdnn(script, rng)
            recording = replace(
                backend,
                linkage=_Linkage(backend.linkage.classifier, truth),
                arrival=_Arrival(backend.arrival.mlp, truth),
                estimator=_Estimator(**vars(backend.estimator), truth=truth),
            )
            method = list(_METHOD_SHARES)[rng.choice(len(_METHOD_SHARES), p=list(_METHOD_SHARES.values()))]
            size = (
                round(np.exp(rng.uniform(1.8, 4.5)))
                if rng.random() < _SMALL_WINDOW_SHARE
                else StreamSettings.window
            )
            settings = StreamSettings(method, size, growth=_GROWTH)
            stream = Stream(model=Model(self.extractor, recording, Path(), "", ""), settings=settings)
            _play(stream, script, truth)
            if as_upgraded:
                del examples.adaptations[kept:]
        return examples

    def _without_tdnn(self, script: Script, rng: Generator) -> tuple[Script, Backend]:
        """The classifiers also serve models that have only an i-vector, and streams upgraded from one."""
        earlier = replace(self.extractor, tdnn=None, imputation=None)
        stripped, imputed = (
            Conversion.between(self.extractor, earlier),
            Conversion.between(earlier, self.extractor),
        )
        turns = [turn._replace(voiceprint=stripped(turn.voiceprint)) for turn in script.turns]
        if self.plain and rng.random() < 0.4:
            return script._replace(turns=turns), replace(self.backend, plda=self.plain)
        count = int(len(turns) * rng.uniform(0.2, 0.9))
        carried = [turn._replace(voiceprint=imputed(turn.voiceprint)) for turn in turns[:count]]
        return script._replace(turns=carried + script.turns[count:]), self.backend


def _play(stream: Stream, script: Script, truth: _Truth) -> None:
    for number, (turn, voice) in enumerate(zip(script.turns, script.voices.tolist(), strict=True)):
        truth.arriving = voice
        segment = Segment(b"%d" % number, str(number), turn.time, turn.radio_id)
        label = stream.add(EmbeddedSegment(segment, turn.duration, turn.voiceprint))
        truth.heard[label.speaker or ""][voice] += 1
        if stream.due:
            _recluster(stream, script.voices, truth)


def _recluster(stream: Stream, voices: Indices, truth: _Truth) -> None:
    job, clusterings = stream.plan(), truth.examples.clusterings
    truth.window, before = voices[[int(turn.id) for turn in job.turns]], len(clusterings)
    event = stream.apply(job.run())
    assert event
    heard: dict[str, Counter[int]] = defaultdict(Counter)
    for id, speaker in event.labels.items():
        heard[speaker][int(voices[int(id)])] += 1
    truth.heard = defaultdict(
        Counter, {each.speaker: truth.heard[each.speaker] for each in stream.speakers()} | heard
    )

    labels = numbered(event.labels.values())
    published = [each for each in clusterings[before:] if np.array_equal(each.sizes, np.bincount(labels))][-1]
    rivals = [each for each in clusterings[before:] if each is not published]
    clusterings[before:] = [
        replace(published, importance=min(1, len(labels) / 20)),
        *rivals[:: 1 + len(rivals) // 3],
    ]
    if truth.rng.random() < _SPOILT_SHARE:
        kept = len(truth.examples.pairs)
        backend, spoilt = stream.model.backend, _spoilt(labels, truth.rng)
        backend.estimator.estimate(backend.scorer(job.embedded, spoilt), spoilt)
        del truth.examples.pairs[kept:]  # the linkage would learn that a wide cluster takes anybody


def _spoilt(labels: Indices, rng: Generator) -> Indices:
    """With clusters merged, or some turns set apart or swapped, or cut by time alone."""
    heirs, chosen = np.arange(labels.max() + 1), rng.random(len(labels)) < rng.uniform(0, 1.5)
    for _ in range(int((3 * len(heirs)) ** rng.random())):
        heirs[heirs == rng.choice(heirs)] = rng.choice(heirs)
    apart = np.where(chosen, len(heirs) + np.arange(len(labels)), labels)
    swapped = np.where(chosen, rng.permutation(labels), labels)
    kinds = [heirs[labels], heirs[labels], 0 * labels, apart, swapped, np.sort(labels)]
    return by_first_appearance(kinds[rng.integers(len(kinds))])
