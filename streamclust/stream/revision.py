"""Taking a re-clustering's result into a stream that has moved on meanwhile."""

from dataclasses import replace

from streamclust.stream.events import ClusteringEvent
from streamclust.stream.reclustering import JobResult
from streamclust.stream.reports import clustering_event
from streamclust.stream.rows import TurnSummary
from streamclust.stream.state import StreamState


def revise(stream: str, state: StreamState, result: JobResult) -> ClusteringEvent:
    """Relabel the window, bring the result's assigner up to date, and announce the new revision.

    Turns that have left the window keep the label that they left with. Turns that came late follow their
    id if it ends, and wait for the next clustering to be judged and listed.
    """
    job, match, assigner = result.job, result.match, result.assigner
    state.window.learn(map(TurnSummary._make, result.summaries), job.sheds)
    stayed = [turn for turn in state.window.summaries() if turn.sequence <= job.arrivals]
    late = state.window.after(job.arrivals)

    # Stand-ins get real ids only now, as labelling has gone on issuing them.
    ids = {id: id for id in state.speakers}
    for stand_in in (match.labels[turn.id] for turn in stayed):
        if stand_in not in ids:
            ids[stand_in] = state.issue()
    known = {*match.labels.values(), *job.speakers}
    assigner.rename({id: ids.get(id) for id in known if ids.get(id) != id})

    moved = {id: ids[heir] for id, heir in match.moved.items() if id in state.speakers and heir in ids}
    labels = {turn.id: id for turn in stayed if (id := ids[match.labels[turn.id]]) != turn.speaker}
    for turn in late:
        labels[turn.id] = moved.get(turn.speaker, turn.speaker)
        assigner.add(labels[turn.id], turn.embedded)
    state.relabel(labels, {id: heir for id, heir in moved.items() if id in match.merged})
    assigner.rename(dict.fromkeys(state.trim_gallery()))
    for id, standing in result.standings.items():
        if ids.get(id) in state.speakers:
            state.judge(ids[id], *standing)

    event = state.clustering = clustering_event(stream, state, result)
    state.progress.clustered, state.progress.people = job.arrivals, job.people.digest
    fresh = range(state.progress.reported + 1, state.progress.reclustered + 1)
    for turn in state.window.several(t.id for t in stayed if t.id in event.changed or t.sequence in fresh):
        belonging = 1.0 if turn.pinned else result.belonging[turn.id]
        told = replace(turn, announced=event.labels[turn.id], belonging=belonging, revised=event.revision)
        state.window.put(turn.id, told)
    state.report_reclustered()
    return event
