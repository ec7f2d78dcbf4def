"""Taking back the last merge, assignment, answer or naming."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from streamclust.errors import SpeakerError
from streamclust.speakers.gallery import SpeakerRecord
from streamclust.stream.rows import Curation, Turn, Undo
from streamclust.stream.state import StreamState

MAX_UNDO = 20  # actions in one stream


def remember(
    state: StreamState,
    action: str,
    target: str,
    speakers: Iterable[str],
    turns: Iterable[Turn] = (),
    created: bool = False,
) -> None:
    """Call it before the action, with all that the action will change."""
    records = (state.speakers[id] for id in speakers)
    curations = {each.id: Curation(each.name, each.merged_into, each.corrected) for each in records}
    before = {turn.sequence: (turn.speaker, turn.pinned) for turn in turns}
    state.undo.put(str(state.revision), Undo(state.revision, action, target, created, curations, before))
    while len(state.undo) > MAX_UNDO:
        state.undo.pop(str(state.undo.oldest().revision))


def undo(state: StreamState) -> str:
    """Return what was taken back. Turns that a re-clustering has moved on since stay where they are."""
    if not state.undo:
        raise SpeakerError("there is no merge, assignment or naming to undo")
    entry, speakers = state.undo.pop(list(state.undo)[-1]), state.speakers
    turns = [turn for turn in state.window.values() if speakers.shown(turn.speaker).id == entry.target]
    back = {turn.id: entry.turns[turn.sequence] for turn in turns if turn.sequence in entry.turns}
    for id in {id for id, _ in back.values()} - speakers.keys():
        speakers.put(id, SpeakerRecord(id=id))
    for id in entry.speakers.keys() & speakers.keys():
        speakers.put(id, replace(speakers[id], dormant=False, **entry.speakers[id]._asdict()))
    for id, (speaker, pinned) in back.items():
        state.window.put(id, replace(state.window[id], pinned=pinned))
        speakers.put(speaker, replace(speakers[speaker], corrected=speakers[speaker].corrected or pinned))
    for turn in [
        turn for turn in state.window.values() if entry.turns.get(turn.sequence) == (turn.speaker, False)
    ]:
        state.window.put(turn.id, replace(turn, pinned=False))  # it was pinned where it stood
    labels, merged = {id: speaker for id, (speaker, _) in back.items()}, {}
    if entry.created and back and not speakers[entry.target].name:
        ((origin, _),) = Counter(labels.values()).most_common(1)
        labels, merged = {turn.id: origin for turn in turns} | labels, {entry.target: origin}
    state.relabel(labels, merged)
    state.reinstate()
    for key, answer in list(state.answers.items()):
        if answer.revision == entry.revision and answer.same is not None:
            state.progress.count(state.answers.pop(key), -1)
    return entry.action
