"""Asking a user whether two turns are one voice, and making a correction of the answer."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from streamclust.arrays import Flags, Indices
from streamclust.backend.scorer import Scorer
from streamclust.errors import SpeakerError
from streamclust.labels import members, numbered
from streamclust.model.model import Model
from streamclust.stream import actions, undo
from streamclust.stream.events import Question
from streamclust.stream.names import NEW
from streamclust.stream.reclustering import Job
from streamclust.stream.rows import Answer, AnsweredPair, Turn
from streamclust.stream.state import StreamState

_CLEAR_SECONDS = 2.0  # of speech, past which a turn is no easier to judge by ear
_LEAST_GAIN = 0.05  # in turns: a question that promises less is not worth a user's time


def question(job: Job, among: Collection[str] | None = None) -> Question | None:
    """The pair whose answer should raise K most, of the turns with the ids `among`. It can run anywhere."""
    turns = job.turns
    if len(turns) < 2:
        return None
    labels = numbered(job.shown(turn.speaker) for turn in turns)
    skipped = {turn.id for *pair, same in job.pairs if same is None for turn in pair}
    askable = np.array([(among is None or turn.id in among) and turn.id not in skipped for turn in turns])
    confirmed = {turn.id for *pair, same in job.answers if same for turn in pair}
    settled = np.array([turn.pinned or turn.id in confirmed for turn in turns])
    label_of = {turn.id: label for turn, label in zip(turns, labels.tolist(), strict=True)}
    apart = {frozenset(label_of[turn.id] for turn in pair) for *pair, same in job.answers if not same}
    scorer = job.backend.scorer(job.embedded, labels)
    gain, first, second = max(_pairs(scorer, turns, labels, askable, settled, apart), default=(0, 0, 0))
    return Question(segments=(turns[first].id, turns[second].id)) if gain >= _LEAST_GAIN else None


def _pairs(
    scorer: Scorer,
    turns: Sequence[Turn],
    labels: Indices,
    askable: Flags,
    settled: Flags,
    apart: set[frozenset[int]],
) -> Iterator[tuple[float, int, int]]:
    """Each with its expected gain. `apart` holds the pairs of clusters that a user has told apart."""
    sizes, belonging = np.bincount(labels), scorer.belonging(labels)
    clear = np.minimum([turn.voiceprint.speech_seconds for turn in turns], _CLEAR_SECONDS)
    merit = np.where(askable, np.where(settled, 1, belonging) * clear**0.25, -1)  # sure, and easy to hear
    anchors = [int(own[merit[own].argmax()]) for own in members(labels)]  # each cluster's best example

    clusters, chances, _ = scorer.match(labels, labels)
    for one, first in enumerate(anchors):
        for other, chance in zip(clusters[one].tolist(), chances[one].tolist(), strict=True):
            fresh = other != one and {one, other} not in apart and sizes[one] <= sizes[other]
            if fresh and askable[first] and askable[anchors[other]]:
                yield chance * _worth(sizes[one], sizes[other]), first, anchors[other]

    clusters, chances, at_home = scorer.match_turns(labels)
    for turn in np.flatnonzero(askable & ~settled).tolist():
        if turn == (anchor := anchors[labels[turn]]):
            continue
        leaving = _worth(1, sizes[labels[turn]] - 1)
        yield (1 - belonging[turn]) * leaving, turn, anchor
        elsewhere = chances[turn] * ~at_home[turn]
        other = int(clusters[turn, elsewhere.argmax()])
        if other != labels[turn] and {labels[turn], other} not in apart and askable[anchors[other]]:
            chance = min(elsewhere.max(), 1 - belonging[turn])
            yield chance * (leaving + _worth(1, sizes[other])), turn, anchors[other]


def _worth(size: int, other_size: int) -> float:
    """What rightly joining or parting two groups adds to ASP or ACP, times the window's size."""
    return float(2 * size * other_size / (size + other_size))


def answer(state: StreamState, model: Model, segments: Sequence[str], same: bool | None) -> None:
    """None skips the pair. Any other answer is one action that can be undone."""
    if isinstance(segments, str) or len(segments) != 2:
        raise SpeakerError("an answer is about a list of two segment ids")
    first, second = (actions.window_turn(state, str(id)) for id in segments)
    if first is second:
        raise SpeakerError("an answer is about two segments, not one and the same")
    agreed = same == state.together(first, second)
    if agreed:
        _confirm(state, first, second, apart=not same)
    elif same is False:
        # Where a chain of answers says otherwise, it is broken at the second turn.
        others = [
            each for each in state.standing_answers() if second.id not in (each.first.id, each.second.id)
        ]
        actions.assign(state, model, _company(others, first), NEW, staying=second)
    elif same:
        _join(state, model, first, second)
    given = Answer(state.revision, (first.sequence, second.sequence), same, agreed)
    state.answers.put(f"{given.revision}-{first.sequence}-{second.sequence}", given)
    state.progress.count(given, 1)
    oldest = state.window.oldest().sequence
    for key in [key for key, each in state.answers.items() if min(each.turns) < oldest]:
        state.answers.pop(key)


def _company(standing: Sequence[AnsweredPair], turn: Turn) -> list[str]:
    """The ids of a turn, and of those that a chain of answers gives its voice."""
    company, links = [turn.id], [(first.id, second.id) for first, second, same in standing if same]
    for id in company:
        company += sorted({each for link in links if id in link for each in link} - {*company})
    return company


def _join(state: StreamState, model: Model, first: Turn, second: Turn) -> None:
    """By a merge or a move that brings together no other turns that a user has told apart."""
    one, other = (state.speakers.shown(turn.speaker).id for turn in (first, second))
    standing = state.standing_answers()
    firsts, seconds = _company(standing, first), _company(standing, second)
    parted: set[str] = set()
    for *pair, _ in standing:
        ids, speakers = {turn.id for turn in pair}, {state.speakers.shown(turn.speaker).id for turn in pair}
        if speakers == {one, other} and not ids <= {*firsts, *seconds}:
            parted |= ids
    if not parted and _stands_for_its_speaker(state, model, first, second):
        actions.merge(state, one, other)
    elif parted.isdisjoint(firsts):
        actions.assign(state, model, firsts, other)
    elif parted.isdisjoint(seconds):
        actions.assign(state, model, seconds, one)
    else:
        actions.assign(state, model, firsts + seconds, NEW)


def _confirm(state: StreamState, first: Turn, second: Turn, apart: bool) -> None:
    """One voice is not marked as corrected: that would keep it from the rest of itself, if it is split."""
    speakers = {first.speaker, second.speaker} if apart else set()
    actions.check_room(state, *speakers)
    undo.remember(state, f"the answer about {first.id} and {second.id}", first.speaker, speakers)
    for id in speakers:
        state.speakers.put(id, replace(state.speakers[id], corrected=True))


def _stands_for_its_speaker(state: StreamState, model: Model, first: Turn, second: Turn) -> bool:
    """Whether two speakers are one, or only `first` is misplaced. One answer never merges away a name."""
    if state.speakers.shown(first.speaker).called and state.speakers.shown(second.speaker).called:
        return False
    turns = list(state.window.values())
    labels = numbered(state.speakers.shown(turn.speaker).id for turn in turns)
    one, other = ([turn.id for turn in turns].index(each.id) for each in (first, second))
    scorer = model.backend.scorer([turn.embedded for turn in turns], labels)
    clusters, chances, _ = scorer.match(labels, labels)
    joined = chances[labels[one]] @ (clusters[labels[one]] == labels[other])
    return bool(np.sum(labels == labels[one]) == 1 or joined > 1 - scorer.belonging(labels)[one])
