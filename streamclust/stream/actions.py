"""What a user can do to a stream's speakers. Each action is checked in full before it changes anything."""

import math
from collections.abc import Sequence
from dataclasses import replace

from streamclust.arrays import Samples
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import AudioError, InputError, NoSpeechError, SpeakerError
from streamclust.model.model import Model
from streamclust.speakers.gallery import pooled
from streamclust.speakers.tracking import SAME_VOICE, SameVoice
from streamclust.stream.events import MAX_ENROLMENT_FILES
from streamclust.stream.names import MAX_NAME_LENGTH, check_text, sanitised
from streamclust.stream.segment import Segment
from streamclust.stream.state import StreamState

MAX_CURATED = 2000  # named or merged ids in one stream


def find(state: StreamState, id_or_name: str) -> str:
    """The id of the speaker who has this id or name."""
    if id_or_name in state.speakers and state.speakers[id_or_name].merged_into is None:
        return id_or_name
    named = [speaker.id for speaker in state.speakers.values() if speaker.name == id_or_name]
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
    speaker = state.speakers[id]
    if name is not None:
        name = _checked(name)
        _check_room(state, id)
        if speaker.voiceprint is None:  # the name is for the voice heard so far, whoever gets this id later
            heard = [turn.voiceprint for turn in state.window.values() if turn.speaker == id]
            speaker = replace(speaker, voiceprint=pooled(None, Voiceprint.pool(heard)))
    state.speakers.put(id, replace(speaker, name=name))


def merge(state: StreamState, id: str, into: str) -> None:
    if id == into:
        raise SpeakerError(f"speaker {id} cannot be merged into itself")
    _check_room(state, id, into)
    speakers = state.speakers
    speakers.put(into, replace(speakers[into], name=speakers[into].name or speakers[id].name))
    for speaker in speakers.families()[id]:
        speakers.put(speaker.id, replace(speaker, name=None, merged_into=into))
    state.retire(id, into)


def erase(state: StreamState, ids: Sequence[str]) -> list[str]:
    """Return the ids of the segments that went with them."""
    families = state.speakers.families()
    return state.erase([speaker.id for id in ids for speaker in families[id]])


def enrol(
    state: StreamState, model: Model, same_voice: SameVoice, name: str, audio: Sequence[bytes | Samples]
) -> str:
    """Add the audio to the speaker of that name, or to an unnamed one with this voice, or to a new one."""
    name = _checked(name)
    voiceprint = _voiceprint_of(model, audio)
    namesakes = [speaker.id for speaker in state.speakers.values() if speaker.name == name]
    if len(namesakes) > 1:
        raise SpeakerError(f"several speakers are called {name!r}: {', '.join(namesakes)}; merge them first")
    id = namesakes[0] if namesakes else _unnamed_with(state, same_voice, voiceprint)
    _check_room(state, id or "")
    speaker = state.speakers[id or state.issue()]
    away = speaker.away or speaker.id not in state.window.sizes
    state.speakers.put(
        speaker.id, replace(speaker, voiceprint=pooled(speaker.voiceprint, voiceprint), away=away)
    )
    shown = state.speakers.shown(speaker.id)
    state.speakers.put(shown.id, replace(shown, name=name))
    return shown.id


def _voiceprint_of(model: Model, audio: Sequence[bytes | Samples]) -> Voiceprint:
    if isinstance(audio, bytes | bytearray | memoryview) or getattr(audio, "ndim", None) == 1:
        raise SpeakerError("an enrolment takes a list of recordings: put a single one in a list")
    if not 1 <= len(audio) <= MAX_ENROLMENT_FILES:
        raise SpeakerError(f"an enrolment takes 1 to {MAX_ENROLMENT_FILES} recordings, not {len(audio)}")
    voiceprints = {}  # by recording, so that one given twice counts once
    for number, recording in enumerate(audio, 1):
        try:
            segment = Segment(recording)
            voiceprints[segment.digest] = model.extractor.embed(segment.samples())
        except (AudioError, InputError, NoSpeechError) as error:
            raise SpeakerError(f"recording {number} cannot be enrolled: {error}") from error
    return Voiceprint.pool(list(voiceprints.values()))


def _unnamed_with(state: StreamState, same_voice: SameVoice, voiceprint: Voiceprint) -> str | None:
    heard = {id: [speaker.voiceprint] if speaker.voiceprint else [] for id, speaker in state.speakers.items()}
    for turn in state.window.values():
        heard[turn.speaker].append(turn.voiceprint)
    if not heard:
        return None
    scores = same_voice([voiceprint], [Voiceprint.pool(each) for each in heard.values()])[0]
    best = list(heard)[int(scores.argmax())]
    sure = scores.max() >= SAME_VOICE + math.log(len(heard))
    return best if sure and state.speakers.shown(best).name is None else None


def _checked(name: str) -> str:
    try:
        check_text("a speaker's name", name.strip(), MAX_NAME_LENGTH)
    except InputError as error:
        raise SpeakerError(str(error)) from error
    return name.strip()


def _check_room(state: StreamState, *ids: str) -> None:
    if len(state.speakers.curated().union(ids)) > MAX_CURATED:
        raise SpeakerError(f"a stream keeps at most {MAX_CURATED} named or merged speakers: forget one first")
