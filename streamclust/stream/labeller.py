"""From an embedded segment to its label on arrival."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from streamclust.arrays import Floats
from streamclust.backend.context import EmbeddedTurn
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.model.model import Model
from streamclust.speakers.assigner import Assignment, OnlineAssigner
from streamclust.speakers.gallery import SpeakerRecord
from streamclust.speakers.naming import names_among
from streamclust.speakers.parts import Stretch, voices_among
from streamclust.speakers.snapshot import AssignerSnapshot
from streamclust.speakers.tracking import RETURN_CONFIDENCE
from streamclust.stream.events import Part
from streamclust.stream.frontend import EmbeddedSegment
from streamclust.stream.names import MAX_ID_LENGTH
from streamclust.stream.reclustering import build_assigner
from streamclust.stream.rows import SegmentRecord, Turn
from streamclust.stream.segment import Segment
from streamclust.stream.state import StreamState

DIGEST_DIGITS = 32
SUFFIX_DIGITS = 8
_PART_CONFIDENCE = 0.8  # for a lesser part to get a known speaker: no re-clustering will correct it
_MIXED_CONFIDENCE = 0.5  # at most, in one label for a segment of several voices
_NAME_CONFIDENCE = 0.85  # for a first label that carries a name
_SETTLED_CONFIDENCE = 0.9  # in an unnamed speaker, from which no name is looked for


class Labeller:
    def __init__(self, model: Model, state: StreamState) -> None:
        self._model, self._state = model, state
        self.ready_assigner: OnlineAssigner | None = None

    @property
    def assigner(self) -> OnlineAssigner:
        """The latest clustering's, with the turns that came since. A restored stream builds it anew."""
        if self.ready_assigner is None:
            state = self._state
            clustered = [turn for turn in state.window.values() if turn.sequence <= state.progress.clustered]
            labels = [turn.speaker for turn in clustered]
            self.ready_assigner = build_assigner(
                self._model.backend,
                [turn.embedded for turn in clustered],
                labels,
                list(state.speakers.values()),
            )
            for turn in state.window.after(state.progress.clustered):
                self.ready_assigner.add(turn.speaker, turn.embedded)
        return self.ready_assigner

    @assigner.setter
    def assigner(self, assigner: OnlineAssigner) -> None:
        self.ready_assigner = assigner

    def resume(self, snapshot: AssignerSnapshot, arrivals: int) -> OnlineAssigner:
        """From an assigner that was stored after so many arrivals."""
        state, known = self._state, set(snapshot.speakers)
        voiceprints = {id: each.voiceprint for id, each in state.speakers.items() if each.voiceprint}
        assigner = self.assigner = build_assigner(self._model.backend, [], [], [])
        assigner.resume(snapshot, voiceprints)
        for id, speaker in state.speakers.items():
            if id not in known and speaker.voiceprint and not speaker.dormant:  # new, from a lesser part
                assigner.add_absent(id, speaker.voiceprint)
        for turn in state.window.after(arrivals):
            assigner.add(turn.speaker, turn.embedded)
        return assigner

    def recall(self, segment: Segment) -> SegmentRecord | None:
        """What became of this very segment, if it came before."""
        return self._state.find(self._id_for(segment))

    def label(self, embedded: EmbeddedSegment, now: float | None) -> SegmentRecord:
        """Label and remember a segment that is not recalled."""
        record = self._record(embedded, now)
        if gone := self._state.admit(record):
            self.assigner.rename(dict.fromkeys(gone))
        return record

    def _id_for(self, segment: Segment) -> str:
        """The id under which this audio was seen or, failing that, the first that is free."""
        sent_id, digest = segment.sent_id, segment.digest[:DIGEST_DIGITS]
        ids = [sent_id] + [
            f"{sent_id[: MAX_ID_LENGTH - digits - 1]}-{digest[:digits]}"
            for digits in (SUFFIX_DIGITS, DIGEST_DIGITS)
        ]
        holders = {id: self._state.find(id) for id in ids}
        seen = [id for id, holder in holders.items() if holder and holder.digest == digest]
        return (seen or [id for id in ids if holders[id] is None] or ids[-1:])[0]

    def _record(self, embedded: EmbeddedSegment, now: float | None) -> SegmentRecord:
        state, (segment, duration, voiceprint, signature, reason, stretches) = self._state, embedded
        id, digest = self._id_for(segment), segment.digest[:DIGEST_DIGITS]
        facts: dict[str, Any] = {"id": id, "digest": digest, "time": segment.time, "duration": duration}
        facts |= {"sequence": state.progress.arrivals + 1, "revision": state.revision}
        if duration is None:
            return SegmentRecord(status="rejected", reason=reason, **facts)
        if voiceprint is None:
            return SegmentRecord(status="no_speech", reason=reason, speech_seconds=0.0, **facts)
        facts["speech_seconds"] = float(voiceprint.speech_seconds)
        if original := state.window.original_of(digest, signature):
            copy = SegmentRecord(status="duplicate", duplicate_of=original.id, **facts)
            return replace(copy, speaker=original.speaker, confidence=original.confidence)
        turn = EmbeddedTurn(voiceprint, segment.time, duration, segment.radio_id)
        spoken = voices_among(stretches, self.assigner)
        longest = max(spoken, key=lambda each: each.end - each.start, default=None)
        if longest:  # it alone stands for the segment, so that no speaker takes in a mixture
            turn = turn._replace(voiceprint=longest.voiceprint)
        speaker, confidence = self._assign(turn)
        speaker = speaker or state.issue()
        self.assigner.add(speaker, turn)
        parts = tuple(
            Part(
                start=each.start,
                end=each.end,
                speaker=None if each is longest else self._identify(each, segment, now),
            )
            for each in spoken
        )
        return Turn(
            status="labelled",
            speaker=speaker,
            first_speaker=speaker,
            announced=state.speakers.shown(speaker).id,
            confidence=confidence * _MIXED_CONFIDENCE if parts else confidence,
            parts=parts,
            voiceprint=turn.voiceprint,
            signature=signature,
            radio_id=segment.radio_id,
            radio_alias=segment.radio_alias,
            call=segment.call,
            source=segment.source,
            received=now,
            **facts,
        )

    def _assign(self, turn: EmbeddedTurn) -> Assignment:
        speaker, confidence = found = self.assigner.assign(turn)
        away = speaker is not None and speaker not in self._state.window.sizes
        if (away and confidence < RETURN_CONFIDENCE) or not self._earns_name(found, turn):
            found = Assignment(None, 1 - confidence)
        elif speaker and (confidence >= _SETTLED_CONFIDENCE or self._state.speakers.shown(speaker).called):
            return found
        return self._verified(turn) or found

    def _earns_name(self, found: Assignment, turn: EmbeddedTurn) -> bool:
        """True also if the speaker has none."""
        if found.speaker is None or not self._state.speakers.shown(found.speaker).called:
            return True
        speaker, sure = self._state.speakers[found.speaker], found.confidence >= _NAME_CONFIDENCE
        if speaker.id in self._state.window.sizes or not speaker.voiceprint:
            return sure
        return sure and bool(self._margins(turn, [speaker.voiceprint])[0] >= 0)

    def _verified(self, turn: EmbeddedTurn) -> Assignment | None:
        """The named speaker whom this turn alone proves, whatever the window has of that voice."""
        speakers = self._state.speakers
        named = (each for each in speakers.values() if (each.name or each.merged_into) and not each.dormant)
        known = {
            each.id: each.voiceprint for each in named if each.voiceprint and speakers.shown(each.id).name
        }
        if known and (margins := self._margins(turn, [*known.values()])).max() >= 0:
            return Assignment([*known][margins.argmax()], _NAME_CONFIDENCE)
        return None

    def _margins(self, turn: EmbeddedTurn, known: Sequence[Voiceprint]) -> Floats:
        state, scores = self._state, self._model.backend.scores(self.assigner.adaptation)
        names = names_among(state.speakers, scores, state.settings.min_match)
        return names.margins([turn.voiceprint], known).ravel()

    def _identify(self, stretch: Stretch, segment: Segment, now: float | None) -> str:
        """The speaker of a lesser part. A new one has no turn, so it starts in the gallery."""
        seconds = stretch.end - stretch.start
        found = self.assigner.assign(turn := EmbeddedTurn(stretch.voiceprint, segment.time, seconds))
        if found.speaker and found.confidence >= _PART_CONFIDENCE and self._earns_name(found, turn):
            return found.speaker
        state, id = self._state, self._state.issue()
        speaker = SpeakerRecord(
            id=id, voiceprint=stretch.voiceprint, away=True, seconds=seconds, time=segment.time
        )
        state.speakers.put(id, replace(speaker, received=now, sequence=state.progress.arrivals))
        self.assigner.add_absent(id, stretch.voiceprint)
        return id
