"""What a user can do to a stream's speakers. Each action is checked in full before it changes anything."""

import math
from collections.abc import Sequence
from dataclasses import replace

from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import AudioError, InputError, NoSpeechError, SpeakerError
from streamclust.model.model import Model
from streamclust.stream.matching import SAME_VOICE, SameVoice
from streamclust.stream.memory import Memory
from streamclust.stream.names import MAX_NAME_LENGTH, check_text, sanitised
from streamclust.stream.segment import Segment
from streamclust.stream.speakers import MAX_ENROLMENT_FILES
from streamclust.stream.voices import pooled

MAX_CURATED = 2000  # named or merged ids in one stream


def find(memory: Memory, speaker: str) -> str:
    """The id of the speaker who has this id or name."""
    if speaker in memory.voices and memory.voices[speaker].merged_into is None:
        return speaker
    named = [voice.id for voice in memory.voices.values() if voice.name == speaker]
    if len(named) == 1:
        return named[0]
    if named:
        raise SpeakerError(f"several speakers are called {speaker!r}: {', '.join(named)}; give an id")
    heir = memory.voices.shown(speaker).id if speaker in memory.voices else memory.retired.get(speaker)
    if heir:
        raise SpeakerError(f"speaker {speaker} has been merged into {heir}")
    raise SpeakerError(f"there is no speaker {sanitised(speaker, MAX_NAME_LENGTH)!r}")


def name(memory: Memory, id: str, name: str | None) -> None:
    voice = memory.voices[id]
    if name is not None:
        name = _checked(name)
        _check_room(memory, id)
        if voice.voiceprint is None:  # the name is for the voice heard so far, whoever gets this id later
            heard = [turn.voiceprint for turn in memory.window.values() if turn.speaker == id]
            voice = replace(voice, voiceprint=pooled(None, Voiceprint.pool(heard)))
    memory.voices.put(id, replace(voice, name=name))


def merge(memory: Memory, id: str, into: str) -> None:
    if id == into:
        raise SpeakerError(f"speaker {id} cannot be merged into itself")
    _check_room(memory, id, into)
    voices = memory.voices
    voices.put(into, replace(voices[into], name=voices[into].name or voices[id].name))
    for voice in voices.families()[id]:
        voices.put(voice.id, replace(voice, name=None, merged_into=into))
    memory.retire(id, into)


def erase(memory: Memory, speakers: Sequence[str]) -> list[str]:
    """Return the ids of the segments that went with them."""
    families = memory.voices.families()
    return memory.erase([voice.id for id in speakers for voice in families[id]])


def enrol(memory: Memory, model: Model, same_voice: SameVoice, name: str, audio: Sequence[bytes]) -> str:
    """Add the audio to the speaker of that name, or to an unnamed one with this voice, or to a new one."""
    name = _checked(name)
    voiceprint = _voiceprint_of(model, audio)
    namesakes = [voice.id for voice in memory.voices.values() if voice.name == name]
    if len(namesakes) > 1:
        raise SpeakerError(f"several speakers are called {name!r}: {', '.join(namesakes)}; merge them first")
    id = namesakes[0] if namesakes else _unnamed_with(memory, same_voice, voiceprint)
    _check_room(memory, id or "")
    voice = memory.voices[id or memory.issue()]
    away = voice.away or voice.id not in memory.window.sizes
    memory.voices.put(voice.id, replace(voice, voiceprint=pooled(voice.voiceprint, voiceprint), away=away))
    shown = memory.voices.shown(voice.id)
    memory.voices.put(shown.id, replace(shown, name=name))
    return shown.id


def _voiceprint_of(model: Model, audio: Sequence[bytes]) -> Voiceprint:
    if not 1 <= len(audio) <= MAX_ENROLMENT_FILES:
        raise SpeakerError(f"an enrolment takes 1 to {MAX_ENROLMENT_FILES} recordings, not {len(audio)}")
    voiceprints = {}  # by recording, so that one given twice counts once
    for number, recording in enumerate(audio, 1):
        try:
            voiceprints[recording] = model.extractor.embed(Segment(recording).samples())
        except (AudioError, NoSpeechError) as error:
            raise SpeakerError(f"recording {number} cannot be enrolled: {error}") from error
    return Voiceprint.pool(list(voiceprints.values()))


def _unnamed_with(memory: Memory, same_voice: SameVoice, voiceprint: Voiceprint) -> str | None:
    heard = {id: [voice.voiceprint] if voice.voiceprint else [] for id, voice in memory.voices.items()}
    for turn in memory.window.values():
        heard[turn.speaker].append(turn.voiceprint)
    if not heard:
        return None
    scores = same_voice([voiceprint], [Voiceprint.pool(each) for each in heard.values()])[0]
    best = list(heard)[int(scores.argmax())]
    sure = scores.max() >= SAME_VOICE + math.log(len(heard))
    return best if sure and memory.voices.shown(best).name is None else None


def _checked(name: str) -> str:
    try:
        check_text("a speaker's name", name.strip(), MAX_NAME_LENGTH)
    except InputError as error:
        raise SpeakerError(str(error)) from error
    return name.strip()


def _check_room(memory: Memory, *ids: str) -> None:
    if len(memory.voices.curated().union(ids)) > MAX_CURATED:
        raise SpeakerError(f"a stream keeps at most {MAX_CURATED} named or merged speakers: forget one first")
