"""Taking a re-clustering's result into a stream that has moved on meanwhile."""

from dataclasses import replace

from streamclust.stream.events import ClusteringEvent
from streamclust.stream.job import Result
from streamclust.stream.memory import Memory
from streamclust.stream.reports import clustering_event


def revise(stream: str, memory: Memory, result: Result) -> ClusteringEvent:
    """Relabel the window, bring the result's assigner up to date, and announce the new revision.

    Turns that have left the window keep the label that they left with. Turns that came late follow their
    id if it ends, and wait for the next clustering to be judged and listed.
    """
    job, match, assigner = result.job, result.match, result.assigner
    stayed = [
        turn for turn in job.turns if (now := memory.window.get(turn.id)) and now.sequence == turn.sequence
    ]
    late = memory.window.after(job.arrivals)

    # Stand-ins get real ids only now, as labelling has gone on issuing them.
    ids = {id: id for id in memory.voices}
    for stand_in in (match.speakers[turn.id] for turn in stayed):
        if stand_in not in ids:
            ids[stand_in] = memory.issue()
    known = {*match.speakers.values(), *job.voices}
    assigner.rename({id: ids.get(id) for id in known if ids.get(id) != id})

    moved = {id: ids[heir] for id, heir in match.moved.items() if id in memory.voices and heir in ids}
    speakers = {turn.id: ids[match.speakers[turn.id]] for turn in stayed}
    for turn in late:
        speakers[turn.id] = moved.get(turn.speaker, turn.speaker)
        assigner.add(speakers[turn.id], turn.embedded)
    memory.relabel(speakers, {id: heir for id, heir in moved.items() if id in match.merged})
    assigner.rename(dict.fromkeys(memory.trim_gallery()))

    event = memory.clustering = clustering_event(stream, memory, result, [turn.id for turn in stayed])
    memory.progress.clustered = job.arrivals
    for id, speaker in event.changed.items():
        memory.window.put(id, replace(memory.window[id], announced=speaker))
    return event
