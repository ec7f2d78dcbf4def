"""One re-clustering, cut loose from its stream so that it can run in another thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from streamclust.clustering.labels import numbered
from streamclust.model.model import Model
from streamclust.quality.verdict import Verdict
from streamclust.speakers.assigner import OnlineAssigner
from streamclust.stream.matching import Match, match_ids
from streamclust.stream.rows import Turn, Voice
from streamclust.stream.selection import assess, cluster_window
from streamclust.stream.settings import StreamSettings


@dataclass(frozen=True)
class Job:
    model: Model
    settings: StreamSettings
    turns: Sequence[Turn]
    voices: Mapping[str, Voice]
    curated: frozenset[str]
    revision: int  # the one that it starts from
    arrivals: int
    number: int  # of re-clusterings before it

    def run(self) -> "Result":
        """Touches nothing that the stream may change meanwhile."""
        if not self.turns:
            return self.judge_as_is()
        backend, settings = self.model.backend, self.settings
        turns = [turn.embedded for turn in self.turns]
        previous = numbered([turn.speaker for turn in self.turns])
        verdict = cluster_window(backend, turns, previous, settings.method, settings.min_k, self.number)
        labels = verdict.labels.tolist()

        space = cache(lambda: build_assigner(self.model, self.turns, [*map(str, labels)], []))  # often unused
        match = match_ids(
            self.turns,
            labels,
            self.voices,
            self.curated,
            lambda these, those: space().same_voice(these, those),
        )
        shown = self._shown(match)
        if not np.array_equal(numbered(shown), numbered(labels)):
            # Names or merges overruled the clustering, and the estimate must be of what is published.
            overruled = assess(backend, turns, numbered(shown), settings.min_k)
            verdict = replace(overruled, method=verdict.method, candidates=verdict.candidates)
        return self._result(match, verdict)

    def judge_as_is(self, method: str | None = None) -> "Result":
        """Estimate the quality of the labels as they stand, which `method` had made."""
        match = Match({turn.id: turn.speaker for turn in self.turns})
        if not self.turns:
            return self._result(match, None)
        turns = [turn.embedded for turn in self.turns]
        verdict = assess(self.model.backend, turns, numbered(self._shown(match)), self.settings.min_k)
        return self._result(match, replace(verdict, method=method or self.settings.method))

    def _shown(self, match: Match) -> list[str]:
        merged_into = {id: voice.merged_into for id, voice in self.voices.items()}
        return [merged_into.get(id) or id for id in (match.speakers[turn.id] for turn in self.turns)]

    def _result(self, match: Match, verdict: Verdict | None) -> "Result":
        speakers = [match.speakers[turn.id] for turn in self.turns]
        voices = [voice for voice in self.voices.values() if voice.id not in match.merged]
        return Result(self, match, verdict, build_assigner(self.model, self.turns, speakers, voices))


@dataclass(frozen=True)
class Result:
    job: Job
    match: Match
    verdict: Verdict | None  # None for an empty window
    assigner: OnlineAssigner


def build_assigner(
    model: Model, turns: Sequence[Turn], speakers: Sequence[str], voices: Sequence[Voice]
) -> OnlineAssigner:
    present = set(speakers)
    absent = {voice.id: voice.voiceprint for voice in voices if voice.voiceprint and voice.id not in present}
    backend, embedded = model.backend, [turn.embedded for turn in turns]
    return OnlineAssigner(backend.plda, backend.linkage, backend.arrival, embedded, speakers, absent)
