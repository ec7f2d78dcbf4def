"""One re-clustering, cut loose from its stream so that it can run in another thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from streamclust.backend.window import Window
from streamclust.clustering.search import Start
from streamclust.clustering.searches import SEARCHES
from streamclust.labels import numbered
from streamclust.model.model import Model
from streamclust.quality.result import ClusteringResult
from streamclust.speakers.assigner import OnlineAssigner
from streamclust.speakers.gallery import SpeakerRecord
from streamclust.speakers.tracking import Match, match_ids
from streamclust.stream.rows import Turn
from streamclust.stream.settings import StreamSettings

_WIDE_SEARCH_EVERY = 3  # re-clusterings


@dataclass(frozen=True)
class Job:
    model: Model
    settings: StreamSettings
    turns: Sequence[Turn]
    speakers: Mapping[str, SpeakerRecord]
    curated: frozenset[str]
    revision: int  # the one that it starts from
    arrivals: int
    number: int  # of re-clusterings before it

    def run(self) -> "JobResult":
        """Touches nothing that the stream may change meanwhile."""
        if not self.turns:
            return self.assess_as_is()
        backend, settings = self.model.backend, self.settings
        turns = [turn.embedded for turn in self.turns]
        previous = numbered([turn.speaker for turn in self.turns])
        start, rng = (
            Start(previous, self.number % _WIDE_SEARCH_EVERY == 0),
            np.random.default_rng(self.number),
        )
        proposals = SEARCHES[settings.method](backend.scorer(turns, previous), start, rng)
        selector = backend.selector(settings.min_k)
        clustering = selector.choose(proposals)
        same_voice = partial(backend.plda.same_voice, clustering.scorer.window.adaptation)
        match = match_ids(self.turns, clustering.labels.tolist(), self.speakers, self.curated, same_voice)
        if not np.array_equal(shown := numbered(self._shown(match)), clustering.labels):
            # Names or merges overruled the clustering, and the estimate must be of what is published.
            overruled = selector.assess(clustering.scorer, shown, clustering.method)
            clustering = replace(overruled, candidates=clustering.candidates)
        return self._result(match, clustering)

    def assess_as_is(self, method: str | None = None) -> "JobResult":
        """Estimate the quality of the labels as they stand, which `method` had made."""
        match, backend = Match({turn.id: turn.speaker for turn in self.turns}), self.model.backend
        if not self.turns:
            return self._result(match, None)
        shown = numbered(self._shown(match))
        scorer = backend.scorer([turn.embedded for turn in self.turns], shown)
        selector = backend.selector(self.settings.min_k)
        return self._result(match, selector.assess(scorer, shown, method or self.settings.method))

    def _shown(self, match: Match) -> list[str]:
        merged_into = {id: speaker.merged_into for id, speaker in self.speakers.items()}
        return [merged_into.get(id) or id for id in (match.labels[turn.id] for turn in self.turns)]

    def _result(self, match: Match, clustering: ClusteringResult | None) -> "JobResult":
        labels = [match.labels[turn.id] for turn in self.turns]
        speakers = [speaker for speaker in self.speakers.values() if speaker.id not in match.merged]
        window = clustering.scorer.window if clustering else None
        return JobResult(
            self, match, clustering, build_assigner(self.model, self.turns, labels, speakers, window)
        )


@dataclass(frozen=True)
class JobResult:
    job: Job
    match: Match
    clustering: ClusteringResult | None  # None for an empty window
    assigner: OnlineAssigner


def build_assigner(
    model: Model,
    turns: Sequence[Turn],
    labels: Sequence[str],
    speakers: Sequence[SpeakerRecord],
    window: Window | None = None,
) -> OnlineAssigner:
    present = set(labels)
    absent = {
        speaker.id: speaker.voiceprint
        for speaker in speakers
        if speaker.voiceprint and speaker.id not in present
    }
    backend, embedded = model.backend, [turn.embedded for turn in turns]
    return OnlineAssigner(backend.plda, backend.linkage, backend.arrival, embedded, labels, absent, window)
