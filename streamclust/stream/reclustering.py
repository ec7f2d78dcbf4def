"""One re-clustering, cut loose from its stream so that it can run in another thread or process."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from operator import attrgetter

import numpy as np

from streamclust.arrays import Indices
from streamclust.backend.context import EmbeddedTurn
from streamclust.backend.scorer import Scorer
from streamclust.backend.window import Window
from streamclust.clustering.constraints import Constraints, constrained
from streamclust.clustering.search import Start
from streamclust.clustering.searches import SEARCHES
from streamclust.embedding.voiceprint import Layout
from streamclust.labels import numbered
from streamclust.model.backend import Backend
from streamclust.quality.result import ClusteringResult, ClusteringSummary
from streamclust.speakers.assigner import OnlineAssigner, tempered_belonging
from streamclust.speakers.gallery import SpeakerRecord
from streamclust.speakers.naming import Watchlist
from streamclust.speakers.tracking import Match, match_ids
from streamclust.stream.claims import Claims, Standing
from streamclust.stream.rows import Answer, AnsweredPair, Turn, TurnSummary, answered_pairs, obeyed
from streamclust.stream.settings import StreamSettings
from streamclust.table import parsed

_WIDE_SEARCH_EVERY = 3  # re-clusterings


@dataclass(frozen=True)
class Job:
    backend: Backend
    layout: Layout
    settings: StreamSettings
    rows: Sequence[Turn | bytes]  # the window, in which a turn may still be as it is stored
    sheds: int  # of the window, by then
    speakers: Mapping[str, SpeakerRecord]
    curated: frozenset[str]
    answered: Sequence[Answer]
    people: Watchlist
    people_changed: bool  # since the revision that it starts from
    revision: int  # that one
    arrivals: int
    number: int  # of re-clusterings before it

    @cached_property
    def turns(self) -> Sequence[Turn]:
        return parsed(Turn, self.rows, self.layout)

    @cached_property
    def embedded(self) -> Sequence[EmbeddedTurn]:
        return [turn.embedded for turn in self.turns]

    @cached_property
    def pairs(self) -> Sequence[AnsweredPair]:
        return answered_pairs(self.answered, self.turns)

    @cached_property
    def answers(self) -> Sequence[AnsweredPair]:
        return obeyed(self.pairs, self.shown)

    def run(self) -> "JobResult":
        """Touches nothing that the stream may change meanwhile."""
        if not self.turns:
            return self.assess_as_is(self.settings.method)
        previous = numbered([turn.speaker for turn in self.turns])
        start, rng = (
            Start(previous, self.number % _WIDE_SEARCH_EVERY == 0),
            np.random.default_rng(self.number),
        )
        proposals = SEARCHES[self.settings.method](self._scorer(previous), start, rng)
        selector = self.backend.selector(self.settings.min_k)
        return self._identified(selector.choose(constrained(proposals, self._constraints())))

    def assess_as_is(self, method: str) -> "JobResult":
        """Estimate the quality of the labels as they stand, which `method` had made."""
        match = Match({turn.id: turn.speaker for turn in self.turns})
        if not self.turns:
            return self._result(match, None, self._claims(None).standings(match, None))
        scorer = self._scorer(shown := self._shown(match))
        clustering = self._assess(scorer, shown, method)
        return self._verified(match, clustering, {id for id, each in self.speakers.items() if each.called})

    def shown(self, id: str) -> str:
        """The id under which a speaker, or a stand-in, is published."""
        return (self.speakers[id].merged_into or id) if id in self.speakers else id

    def _identified(self, clustering: ClusteringResult) -> "JobResult":
        same_voice = partial(self.backend.plda.same_voice, clustering.scorer.window.adaptation)
        names, labels = self._claims(clustering).names, clustering.labels.tolist()
        match = match_ids(self.turns, labels, self.speakers, self.curated, same_voice, names)
        self._keep_answers(match)
        return self._verified(match, self._as_published(match, clustering))

    def _keep_answers(self, match: Match) -> None:
        """Two turns that would be parted or joined against a user's answer stay with their speakers."""
        for _ in self.answers:  # putting one pair back can break another
            broken = [
                pair
                for *pair, same in self.answers
                if same != (len({self.shown(match.labels[turn.id]) for turn in pair}) == 1)
            ]
            if not broken:
                return
            for turn in chain(*broken):
                match.labels[turn.id] = match.merged.get(turn.speaker, turn.speaker)

    def _verified(
        self, match: Match, clustering: ClusteringResult, settled: Collection[str] = ()
    ) -> "JobResult":
        """The turns of `settled` speakers have been looked at before."""
        claims = self._claims(clustering)
        standings = claims.standings(match, clustering)
        if claims.set_doubtful_aside(match, clustering.scorer, standings, settled):
            self._keep_answers(match)
            verified = {id for id, standing in standings.items() if standing.verified}
            clustering = self._as_published(match, clustering)
            standings = claims.standings(match, clustering, only=verified)
        return self._result(match, clustering, standings)

    def _as_published(self, match: Match, clustering: ClusteringResult) -> ClusteringResult:
        """Where names or merges overrule the clustering, the estimate must be of what is published."""
        if np.array_equal(shown := self._shown(match), clustering.labels):
            return clustering
        overruled = self._assess(clustering.scorer, shown, clustering.method)
        return replace(overruled, candidates=clustering.candidates)

    def _scorer(self, rough_labels: Indices) -> Scorer:
        return self.backend.scorer(self.embedded, rough_labels)

    def _assess(self, scorer: Scorer, labels: Indices, method: str) -> ClusteringResult:
        return self.backend.selector(self.settings.min_k).assess(scorer, labels, method)

    def _constraints(self) -> Constraints:
        corrected = [self.speakers[turn.speaker].corrected for turn in self.turns]
        pinned = [turn.pinned for turn in self.turns]
        return Constraints(
            numbered(turn.speaker for turn in self.turns), np.array(corrected), np.array(pinned)
        )

    def _claims(self, clustering: ClusteringResult | None) -> Claims:
        backend = self.backend
        scores = backend.scores(clustering.scorer.window.adaptation if clustering else backend.plda.unadapted)
        return Claims(
            self.turns, self.speakers, self.people, self.people_changed, scores, self.settings.min_match
        )

    def _shown(self, match: Match) -> Indices:
        shown = {id: self.shown(id) for id in set(match.labels.values())}
        return numbered(shown[match.labels[turn.id]] for turn in self.turns)

    def _result(
        self, match: Match, clustering: ClusteringResult | None, standings: Mapping[str, Standing]
    ) -> "JobResult":
        labels = [match.labels[turn.id] for turn in self.turns]
        speakers = [speaker for speaker in self.speakers.values() if speaker.id not in match.merged]
        window = clustering.scorer.window if clustering else None
        assigner = build_assigner(self.backend, self.embedded, labels, speakers, window)
        belonging = tempered_belonging(clustering.scorer, numbered(labels)).tolist() if clustering else []
        ids, summarise = [turn.id for turn in self.turns], attrgetter(*TurnSummary._fields)
        read = (turn for turn, row in zip(self.turns, self.rows, strict=True) if turn is not row)
        return JobResult(
            self,
            match,
            clustering.summary() if clustering else None,
            assigner,
            standings,
            clusters=dict(zip(ids, clustering.labels.tolist() if clustering else (), strict=True)),
            belonging=dict(zip(ids, belonging, strict=True)),
            summaries=list(map(summarise, read)),
        )


@dataclass(frozen=True)
class JobResult:
    """It can be applied without reading the window, and is small enough to come from another process."""

    job: Job
    match: Match
    clustering: ClusteringSummary | None  # None for an empty window
    assigner: OnlineAssigner
    standings: Mapping[str, Standing]  # of the speakers who were judged
    clusters: Mapping[str, int] = field(repr=False)  # by turn
    belonging: Mapping[str, float] = field(repr=False)  # the chance that each turn has its speaker's voice
    # Of the turns that the job had as they are stored. Plain tuples are several times quicker to pickle.
    summaries: Sequence[tuple[object, ...]] = field(repr=False)


def build_assigner(
    backend: Backend,
    turns: Sequence[EmbeddedTurn],
    labels: Sequence[str],
    speakers: Sequence[SpeakerRecord],
    window: Window | None = None,
) -> OnlineAssigner:
    present = set(labels)
    absent = {
        speaker.id: speaker.voiceprint
        for speaker in speakers
        if speaker.voiceprint and not speaker.dormant and speaker.id not in present
    }
    return OnlineAssigner(backend.plda, backend.linkage, backend.arrival, turns, labels, absent, window)
