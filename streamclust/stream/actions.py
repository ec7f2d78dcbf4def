"""What a user can do to a stream's speakers. Each action is checked in full before it changes anything."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from streamclust.clustering.agglomerative import SAME_VOICE
from streamclust.clustering.constraints import followed
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import SpeakerError
from streamclust.labels import numbered
from streamclust.model.model import Model
from streamclust.speakers.gallery import SpeakerRecord, pooled
from streamclust.speakers.naming import NAME_CONFIDENCE, needed_score
from streamclust.speakers.tracking import SameVoice
from streamclust.stream import undo
from streamclust.stream.enrolment import PLAINLY_ANOTHER, Recording, embed_enrolment
from streamclust.stream.names import MAX_ID_LENGTH, MAX_NAME_LENGTH, NEW, checked_name, name_key, sanitised
from streamclust.stream.rows import Turn
from streamclust.stream.state import StreamState

MAX_CURATED = 2000  # named, merged or corrected ids in one stream


def find(state: StreamState, id_or_name: str, renaming: bool = False) -> str:
    """The id of the speaker who has this id or name."""
    named = [each.id for each in _called(state, id_or_name)]
    if id_or_name in state.speakers and state.speakers[id_or_name].merged_into is None:
        if (others := set(named) - {id_or_name}) and not renaming:  # the first release allowed such names
            raise SpeakerError(
                f"{id_or_name} is an id, and also the name of {min(others)}: rename that one first"
            )
        return id_or_name
    if len(named) == 1:
        return named[0]
    if named:
        raise SpeakerError(f"several speakers are called {id_or_name!r}: {', '.join(named)}; give an id")
    heir = (
        state.speakers.shown(id_or_name).id if id_or_name in state.speakers else state.retired.get(id_or_name)
    )
    if heir:
        raise SpeakerError(f"speaker {id_or_name} has been merged into {heir}")
    raise SpeakerError(f"there is no speaker {sanitised(id_or_name, MAX_NAME_LENGTH)!r}")


def name(state: StreamState, id: str, name: str | None) -> None:
    if name is not None:
        name = checked_name(name)
        check_room(state, id)
    undo.remember(state, f"the naming of {id}", id, [id])
    state.speakers.put(id, replace(state.speakers[id], name=name))
    _keep_voice(state, id)


def merge(state: StreamState, id: str, into: str) -> None:
    if id == into:
        raise SpeakerError(f"speaker {id} cannot be merged into itself")
    check_room(state, id, into)
    speakers, family = state.speakers, [each.id for each in state.speakers.families()[id]]
    turns = [turn for turn in state.window.values() if turn.speaker in family]
    undo.remember(state, f"the merge of {id} into {into}", into, [*family, into], turns)
    speakers.put(into, replace(speakers[into], name=speakers[into].name or speakers[id].name))
    state.judge(id, speakers[id].usable, None)
    for member in family:
        speakers.put(member, replace(speakers[member], name=None, merged_into=into))
    _keep_voice(state, into)
    state.retire(id, into)


def doubt_merge(state: StreamState, scores: SameVoice, id: str, into: str) -> str | None:
    """Why a user should be asked before this merge."""
    names = state.speakers[id].called, state.speakers[into].called
    if names[0] and names[1] and name_key(names[0]) != name_key(names[1]):
        return f"{id} is {names[0]!r} and {into} is {names[1]!r}"
    if scores([voiceprint_of(state, id)], [voiceprint_of(state, into)]).item() < PLAINLY_ANOTHER / 2:
        return f"{id} and {into} are plainly different voices"
    return None


def assign(
    state: StreamState, model: Model, segments: Sequence[str], to: str, staying: Turn | None = None
) -> str:
    """Pin turns to a speaker, or to a new one, and return its id. Those like them go along, unpinned.

    `staying` is pinned where it is.
    """
    if isinstance(segments, str) or not segments:
        raise SpeakerError("an assignment takes a list of one segment id or more")
    turns = {turn.id: turn for turn in (window_turn(state, str(id)) for id in segments)}
    if to == NEW and (namesakes := [each.id for each in state.speakers.values() if each.called == NEW]):
        raise SpeakerError(f"{NEW!r} is also the name of {namesakes[0]}: give that id, or rename it first")
    known = None if to == NEW else find(state, to)
    sources = {turn.speaker for turn in turns.values()}
    check_room(state, known or "", *sources)
    followers = _followers(state, model, turns, bool(known and state.speakers[known].called), staying)
    moved = [*turns.values(), *followers]
    target = known or state.issue()
    # A speaker with few turns of its own would be taken for the one that these came from.
    marked = {target} | (set() if state.window.sizes[target] > len(turns) else sources)
    kept = [staying] if staying else []
    marked |= {turn.speaker for turn in kept}
    action = f"the assignment of {len(turns)} segment{'s' * (len(turns) > 1)} to {target}"
    undo.remember(state, action, target, marked, [*moved, *kept], created=not known)
    for id in marked:
        state.speakers.put(id, replace(state.speakers[id], corrected=True))
    state.relabel({turn.id: target for turn in moved}, {})
    for id in [*turns, *(turn.id for turn in kept)]:
        state.window.put(id, replace(state.window[id], pinned=True, belonging=1.0))
    return target


def _followers(
    state: StreamState, model: Model, assigned: Mapping[str, Turn], to_name: bool, staying: Turn | None
) -> list[Turn]:
    """The turns of the same speakers that are more like these than like the rest."""
    turns, sources = list(state.window.values()), {turn.speaker for turn in assigned.values()}
    labels, chosen = (
        numbered(turn.speaker for turn in turns),
        np.array([turn.id in assigned for turn in turns]),
    )
    scorer = model.backend.scorer([turn.embedded for turn in turns], labels)
    answered = {turn.id for *pair, _ in state.standing_answers() for turn in pair}
    fixed = chosen | [
        turn.pinned or turn is staying or turn.id in answered or turn.speaker not in sources for turn in turns
    ]
    least = NAME_CONFIDENCE if to_name else SAME_VOICE
    labels = followed(scorer, np.where(chosen, -1, labels), [-1], fixed, least)
    return list(compress(turns, (labels == -1) & ~chosen))


def erase(state: StreamState, ids: Sequence[str]) -> list[str]:
    """Return the ids of the segments that went with them."""
    families = state.speakers.families()
    return state.erase([speaker.id for id in ids for speaker in families[id]])


def enrol(state: StreamState, model: Model, scores: SameVoice, name: str, audio: Sequence[Recording]) -> str:
    """Add the audio to the speaker of that name, or to an unnamed one with this voice, or to a new one."""
    name = checked_name(name)
    voiceprint = Voiceprint.pool([*embed_enrolment(model, audio).values()])
    namesakes = [each.id for each in _called(state, name) if each.name]
    if len(namesakes) > 1:
        raise SpeakerError(f"several speakers are called {name!r}: {', '.join(namesakes)}; merge them first")
    id = namesakes[0] if namesakes else _unnamed_with(state, scores, voiceprint)
    check_room(state, id or "")
    speaker = state.speakers[id or state.issue()]
    away = speaker.away or speaker.id not in state.window.sizes
    state.speakers.put(
        speaker.id, replace(speaker, voiceprint=pooled(speaker.voiceprint, voiceprint), away=away)
    )
    shown = state.speakers.shown(speaker.id)
    state.speakers.put(shown.id, replace(shown, name=shown.name or name))
    return shown.id


def voiceprint_of(state: StreamState, id: str) -> Voiceprint:
    """All that was heard of a speaker, and of those merged into it."""
    heard = _heard(state)
    voiceprints = [each for member in state.speakers.families()[id] for each in heard.get(member.id, ())]
    if not voiceprints:
        raise SpeakerError(f"nothing is left of the voice of {id}")
    return pooled(None, Voiceprint.pool(voiceprints))


def _called(state: StreamState, name: str) -> list[SpeakerRecord]:
    """Those who have exactly this name or, if none has, another spelling of it."""
    alike = [
        each for each in state.speakers.values() if each.called and name_key(each.called) == name_key(name)
    ]
    return [each for each in alike if each.called == name] or alike


def window_turn(state: StreamState, id: str) -> Turn:
    record = state.find(id)
    if record and (turn := state.window.get(record.duplicate_of or id)):
        return turn
    shown = repr(sanitised(id, MAX_ID_LENGTH))
    if record and record.speaker is None:
        raise SpeakerError(f"segment {shown} has no speaker: {record.reason}")
    raise SpeakerError(f"there is no segment {shown} in the window of the last {state.settings.window:,}")


def _heard(state: StreamState) -> dict[str, list[Voiceprint]]:
    heard = {id: [speaker.voiceprint] for id, speaker in state.speakers.items() if speaker.voiceprint}
    for turn in state.window.values():
        heard.setdefault(turn.speaker, []).append(turn.voiceprint)
    return heard


def _keep_voice(state: StreamState, id: str) -> None:
    """A name is for the voice heard so far, whoever gets this id later."""
    heard = _heard(state)
    for speaker in state.speakers.families()[id] if state.speakers[id].name else ():
        if speaker.voiceprint is None and speaker.id in heard:
            voiceprint = pooled(None, Voiceprint.pool(heard[speaker.id]))
            state.speakers.put(speaker.id, replace(speaker, voiceprint=voiceprint))


def _unnamed_with(state: StreamState, scores: SameVoice, voiceprint: Voiceprint) -> str | None:
    if not (heard := _heard(state)):
        return None
    ratios = scores([Voiceprint.pool(each) for each in heard.values()], [voiceprint])[:, 0]
    best = list(heard)[int(ratios.argmax())]
    sure = ratios.max() >= needed_score(state.settings.min_match, len(heard))
    return best if sure and state.speakers.shown(best).name is None else None


def check_room(state: StreamState, *ids: str) -> None:
    if len(state.speakers.curated().union(ids)) > MAX_CURATED:
        raise SpeakerError(
            f"a stream keeps at most {MAX_CURATED} named, merged or corrected speakers: forget one first"
        )
