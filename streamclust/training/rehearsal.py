"""Streams played out with the truth at hand, to collect the examples that the estimator learns from."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats, Indices, quiet_products
from streamclust.clustering.kinship import Pairs
from streamclust.clustering.labels import by_first_appearance, members, numbered
from streamclust.clustering.method import Method
from streamclust.clustering.window import Window
from streamclust.embedding.geometry import membership
from streamclust.embedding.plda import Plda
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.quality.cues import cluster_cues, layout_cues
from streamclust.quality.estimator import ONE_VOICE_SHARE, Estimate
from streamclust.quality.judge import Judge
from streamclust.quality.purity import Purities, contingency, purities
from streamclust.quality.roster import Lineup
from streamclust.quality.selection import choose
from streamclust.training.listening import Talkgroup

_GROWTH = 1.2  # between re-clusterings; slower than a real stream's, as neighbours teach the same
_RIVAL_IMPORTANCE = 0.15
_SPOILT_SHARE = 0.15  # of clusterings, also shown with merges that only a user would make
_METHOD_SHARES = {
    Method.AUTO: 0.64,
    Method.MEAN_SHIFT_PLDA: 0.1,
    Method.MEAN_SHIFT_COSINE: 0.08,
    Method.MEAN_SHIFT_EUCLIDEAN: 0.06,
    Method.VQ: 0.12,
}


@dataclass(frozen=True)
class Example:
    """One clustering of one window."""

    cluster_cues: Floats
    cluster_truth: Floats  # purity, coverage and whether it is one voice
    sizes: Indices
    layout: Floats
    truth: Purities
    importance: float


@dataclass
class Lessons:
    clusterings: list[Example] = field(default_factory=list)
    arrivals: list[Floats] = field(default_factory=list)  # cues, then: the match was right; the voice was new
    pairs: list[Floats] = field(default_factory=list)  # rows of cues, then: the two clusters were one voice
    adaptations: list[tuple[float, float, float]] = field(default_factory=list)  # level, oddness and voices


@dataclass(frozen=True)
class Rehearsal:
    """With no judge yet, the truth stands in for one, and PLDA alone labels arrivals."""

    plda: Plda
    judge: Judge | None
    talkgroup: Talkgroup
    sessions: int
    seed: int

    @quiet_products
    def play(self) -> Lessons:
        rng, lessons = np.random.default_rng(self.seed), Lessons()
        voices = numbered(self.talkgroup.voices)
        for _ in range(self.sessions):
            order = _draw_session(voices, rng)
            method = list(_METHOD_SHARES)[rng.choice(len(_METHOD_SHARES), p=list(_METHOD_SHARES.values()))]
            if method is Method.AUTO and not self.judge:
                method = Method.VB  # chosen by the truth, it would look better than it ever will
            voiceprints = [self.talkgroup.voiceprints[index] for index in order]
            self._play(voiceprints, voices[order], method, rng, lessons)
        return lessons

    def _play(
        self, voiceprints: list[Voiceprint], truth: Indices, method: Method, rng: Generator, lessons: Lessons
    ) -> None:
        def knowing(window: Window, labels: Indices) -> Estimate:
            acp, asp, k = purities(labels, truth[: len(labels)])
            return Estimate(k, acp, asp, k, np.zeros(0), np.zeros(0))

        def kinship(pairs: Pairs) -> Floats:
            table = membership(pairs.labels) @ membership(truth[: len(pairs.labels)]).T
            main_voice = table.argmax(axis=1)
            same = (main_voice[pairs.smaller] == main_voice[pairs.larger]).astype(np.float32)
            lessons.pairs.append(np.column_stack([pairs.cues, same]))
            return self.judge.kinship(pairs.cues)[:, 0] if self.judge else same

        estimate = self.judge.estimator.estimate if self.judge else knowing
        labels, revision = np.zeros(1, int), 0
        while len(labels) < len(truth):
            count = min(len(truth), int(len(labels) * _GROWTH) + 2)
            previous = self._arrive(voiceprints[:count], truth, labels, lessons)
            window = Window.of(self.plda, voiceprints[:count], previous)
            best, proposals = choose(estimate, kinship, window, previous, method, revision := revision + 1)
            labels = best.labels
            adaptation = window.adaptation
            lessons.adaptations.append((adaptation.level, adaptation.oddness, adaptation.voices))
            lessons.clusterings.append(_example(window, labels, truth[:count], min(1, count / 20)))
            rivals = [each.labels for each in proposals if not np.array_equal(each.labels, labels)]
            for index in rng.permutation(len(rivals))[:3]:
                lessons.clusterings.append(_example(window, rivals[index], truth[:count], _RIVAL_IMPORTANCE))
            if labels.any() and rng.random() < _SPOILT_SHARE:
                spoilt = _with_wrong_merges(labels, rng)
                window = Window.of(self.plda, voiceprints[:count], spoilt)
                lessons.clusterings.append(_example(window, spoilt, truth[:count], _RIVAL_IMPORTANCE))

    def _arrive(
        self, voiceprints: list[Voiceprint], truth: Indices, known: Indices, lessons: Lessons
    ) -> Indices:
        """Label the segments after the known ones, one at a time."""
        lineup = Lineup(self.plda, voiceprints[: len(known)], [str(label) for label in known])
        heard = np.zeros((known.max() + 1 + len(voiceprints) - len(known), truth.max() + 1), int)
        np.add.at(heard, (known, truth[: len(known)]), 1)
        labels = known.tolist()
        for voiceprint, voice in zip(voiceprints[len(known) :], truth[len(known) :], strict=False):
            name, cues = lineup.likeliest(voiceprint)
            fresh = max(labels) + 1
            owners = heard[:fresh].argmax(axis=1)
            lessons.arrivals.append(np.append(cues, [owners[int(name)] == voice, voice not in owners]))
            is_known = self.judge.arrival(cues).argmax() == 0 if self.judge else cues[1] > 0
            labels.append(int(name) if is_known else fresh)
            lineup.add(str(labels[-1]), voiceprint)
            heard[labels[-1], voice] += 1
        return np.array(labels)


def _draw_session(voices: Indices, rng: Generator) -> Indices:
    """From one speaker to all of them, with their shares as they come, or evened out, or one turn each."""
    groups = members(voices)
    people = len(groups) if rng.random() < 0.1 else int((len(groups) + 1) ** rng.random())
    # A small group is drawn from those who talk most, or it would hardly make a window.
    talkers = np.argsort([-len(group) * rng.lognormal(0, 1) for group in groups])[:people]
    most = rng.choice([1, 3, 12, len(voices)], p=[0.05, 0.07, 0.13, 0.75]) if people > 6 else len(voices)
    return rng.permutation(np.concatenate([rng.permutation(groups[talker])[:most] for talker in talkers]))


def _with_wrong_merges(labels: Indices, rng: Generator) -> Indices:
    heirs = np.arange(labels.max() + 1)
    for _ in range(int(len(heirs) ** rng.random())):
        heirs[rng.integers(len(heirs))] = rng.choice(heirs)
    return by_first_appearance(heirs[labels])


def _example(window: Window, labels: Indices, truth: Indices, importance: float) -> Example:
    table = contingency(labels, truth)  # its rows are in the labels' order, as those go by first appearance
    sizes = table.sum(axis=1)
    purity, coverage = (table**2).sum(axis=1) / sizes**2, (table**2 / table.sum(axis=0)).sum(axis=1) / sizes
    one_voice = table.max(axis=1) >= ONE_VOICE_SHARE * sizes
    return Example(
        cluster_cues(window, labels),
        np.column_stack([purity, coverage, one_voice]).astype(np.float32),
        np.bincount(labels),
        layout_cues(window, labels),
        purities(labels, truth),
        importance,
    )
