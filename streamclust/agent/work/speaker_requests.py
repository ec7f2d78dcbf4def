"""Carries out requests about one stream's speakers."""

from typing import Any

from streamclust.agent.messages import Control, ExportedVoiceprint, Reply
from streamclust.agent.state.history import History
from streamclust.agent.work.delivery import Outcome
from streamclust.agent.work.maintenance import Maintenance
from streamclust.agent.work.recordings import Recordings
from streamclust.agent.work.streams import LiveStream, LiveStreams
from streamclust.agent.work.unit_of_work import UnitOfWork
from streamclust.errors import SpeakerError
from streamclust.stream.engine import Stream
from streamclust.stream.journal import Ending, Journal


class SpeakerRequests:
    def __init__(
        self,
        streams: LiveStreams,
        maintenance: Maintenance,
        recordings: Recordings,
        history: History,
        work: UnitOfWork,
    ) -> None:
        self._streams, self._maintenance, self._recordings = streams, maintenance, recordings
        self._history, self._work = history, work

    def answer(self, name: str, control: Control) -> Outcome:
        live = self._streams.get(name)
        forgotten: tuple[str, ...] = ()
        stream = live.stream
        fields: dict[str, Any] = {"ok": True, "new_stream": stream.is_new or None}
        match control:
            case Control(action="list"):
                pass
            case Control(action="export", speaker=str(speaker)):
                voiceprint = ExportedVoiceprint.of(stream.voiceprint(speaker), stream.model)
                fields |= {"speaker": stream.find(speaker), "voiceprint": voiceprint}
            case Control(action="merge", ask=True, speaker=str(speaker), into=str(into)) if (
                doubt := stream.doubt_merge(speaker, into)
            ):
                fields |= {"ok": False, "error": f"not merged: {doubt}", "question": doubt}
            case Control(action="forget", speaker=str(speaker)):
                forgotten, more = self._forget(live, speaker)
                fields |= more
            case Control(action="answer", same=None):  # it makes no revision
                _act(stream, control)
                self._maintenance.note_change(live)
            case _:
                fields |= _act(stream, control)
                self._maintenance.note_revision(live)
        reply = Reply(stream=name, request_id=control.request_id, speakers=stream.speakers(), **fields)
        return Outcome(reply, forgotten=forgotten)

    def _forget(self, live: LiveStream, speaker: str) -> tuple[tuple[str, ...], dict[str, Any]]:
        """The files go before the commit: after a crash between the two, the request comes again."""
        stream, segments, notes = live.stream, [], []
        self._work.flush()
        try:
            id = stream.find(speaker)
        except SpeakerError:
            known = any(speaker in (each.speaker, each.name) for each in stream.speakers())
            if known or not self._history.family(stream.name, id := speaker):
                raise
        else:
            (person,) = (each.person for each in stream.speakers() if each.speaker == id)
            if person:
                notes.append(f"{person!r} is still one of the people, until streamclust people forget")
            segments = stream.forget(id)
        if count := self._recordings.unplaced[stream.name]:
            notes.append(
                f"{count:,} files that an earlier release recorded are left, as their voices are not known"
            )
        fields: dict[str, Any] = {"note": "; ".join(notes) or None}
        family = self._history.family(stream.name, id)
        self._work.purge(stream.name)
        self._maintenance.note_revision(live)
        # The history also holds voices that the gallery had no room for.
        self._work.pending.history.append((stream.name, Journal(endings=[Ending(each) for each in family])))
        if cause := self._recordings.remove(self._history.files_of(stream.name, family)):
            error = (
                f"the voice is forgotten, but not all its recorded audio ({cause}): the daemon keeps trying"
            )
            return tuple(segments), fields | {"ok": False, "error": error}
        return tuple(segments), fields


def _act(stream: Stream, control: Control) -> dict[str, Any]:
    """Return what the reply has to tell."""
    match control:
        case Control(action="name", speaker=str(speaker)):
            stream.name_speaker(speaker, control.name)
        case Control(action="enrol", name=str(name)):
            return {"speaker": stream.enrol(name, control.audio_base64)}
        case Control(action="merge", speaker=str(speaker), into=str(into)):
            stream.merge(speaker, into)
        case Control(action="assign", to=str(to)):
            return {"speaker": stream.assign([str(id) for id in control.segments], to)}
        case Control(action="answer"):
            stream.answer([str(id) for id in control.segments], control.same)
        case Control(action="undo"):
            return {"note": f"took back {stream.undo()}"}
    return {}
