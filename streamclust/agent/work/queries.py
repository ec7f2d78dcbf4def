"""Answers questions about all of an instance's streams."""

from functools import partial

from streamclust.agent.counters import Counters
from streamclust.agent.messages import DaemonControl, Reply, StreamHealth
from streamclust.agent.settings import AgentSettings
from streamclust.agent.state.database import Database
from streamclust.agent.topics import DAEMON
from streamclust.agent.work.unit_of_work import UnitOfWork
from streamclust.stream.events import ClusteringEvent
from streamclust.stream.records import CLUSTERING, PROGRESS, read_progress


class Queries:
    def __init__(
        self, settings: AgentSettings, database: Database, work: UnitOfWork, counters: Counters
    ) -> None:
        self._settings, self._database, self._work, self._counters = settings, database, work, counters

    def answer(self, control: DaemonControl) -> Reply:
        self._work.flush()
        reply, history = (
            partial(Reply, stream=DAEMON, request_id=control.request_id, ok=True),
            self._database.history,
        )
        if control.action == "history":
            turns = history.search(control)
            files = [history.file_of(turn.stream, turn.sequence) for turn in turns if control.recordings]
            return reply(turns=turns, recordings=[str(each.path) if each else None for each in files] or None)
        if control.action == "streams":
            names = sorted({*self._database.streams(), *self._counters.rejections.copy()})
            return reply(streams=[self._health(name) for name in names if self._settings.shard.owns(name)])
        state = self._settings.state
        return reply(
            state=str(state.absolute()) if state else None,
            http=self._counters.http,
            instance=self._counters.instance,
        )

    def clustering(self, name: str) -> ClusteringEvent | None:
        try:
            return ClusteringEvent.model_validate_json(self._database.record(name, CLUSTERING) or b"")
        except ValueError:  # there is none yet, or the agent is about to say what is wrong with it
            return None

    def _health(self, name: str) -> StreamHealth:
        record, clustering = self._database.record(name, PROGRESS), self.clustering(name)
        rejected, problem = self._counters.rejections.get(name, (0, None))
        speakers = clustering.speakers if clustering else []
        return StreamHealth(
            stream=name,
            segments=read_progress(name, {PROGRESS: record}).arrivals if record else 0,
            last_time=self._database.history.last_time(name),
            speakers=len(speakers),
            usable_speakers=sum(each.usable for each in speakers),
            k=clustering.quality.k if clustering else None,
            usable=bool(clustering and clustering.quality.usable),
            reason=clustering.quality.reason if clustering else "it has not been clustered yet",
            rejected=rejected,
            problem=problem,
        )
