"""One stream of push-to-talk segments: labelled on arrival, corrected by re-clustering."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from typing import Self

from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import InputError
from streamclust.model.model import Model
from streamclust.speakers.tracking import SameVoice
from streamclust.stream import actions, expiry, reports, review, undo
from streamclust.stream.enrolment import Recording
from streamclust.stream.events import (
    Agreement,
    ClusteringEvent,
    Event,
    KnownSpeaker,
    LabelEvent,
    Notice,
    Question,
    rejected,
)
from streamclust.stream.frontend import EmbeddedSegment, embed_segments
from streamclust.stream.journal import Journal
from streamclust.stream.labeller import Labeller
from streamclust.stream.migration import upgrade
from streamclust.stream.names import check_stream_name
from streamclust.stream.outline import SEGMENT_KINDS, Outline, Store
from streamclust.stream.people import People
from streamclust.stream.reclustering import Job, JobResult
from streamclust.stream.records import Records
from streamclust.stream.revision import revise
from streamclust.stream.segment import Segment
from streamclust.stream.settings import DEFAULT_STREAM, StreamSettings
from streamclust.stream.state import StreamState
from streamclust.table import Changes, RecordKey

MIN_BATCH = 4  # new segments that a re-clustering waits for, however small the window is
_SMALL_WINDOW = 100  # segments: it is re-clustered in a moment


class Pace(Enum):
    """How soon a caller wants new segments re-clustered."""

    BATCHED = auto()  # once they are a share of the window, which bounds the work for each
    EAGER = auto()  # at once while the window is small, for someone who is watching
    NOW = auto()  # the traffic has paused or ended, or a label has waited too long


class Stream:
    """Use it from one thread at a time. Only a job's `run` may go on beside it."""

    def __init__(
        self,
        name: str = DEFAULT_STREAM,
        model: Model | None = None,
        settings: StreamSettings | None = None,
        people: People | None = None,
    ) -> None:
        check_stream_name(name)
        if not isinstance(model, Model | None):
            raise InputError(f"a stream takes a model from load_model(folder), not a {type(model).__name__}")
        self.name = name
        self.people = people or People(model)
        self.model = model or self.people.model
        if self.people.model.extractor_fingerprint != self.model.extractor_fingerprint:
            raise InputError("the people were enrolled with another model: give both the same one")
        self.observers: list[Callable[[Notice], None]] = []  # told of each turn and match
        self.settings = settings or StreamSettings()
        self._state = StreamState(self.settings, self.model.extractor_fingerprint)
        self._labeller = Labeller(self.model, self._state)
        self._records = Records(self._state, self.model.extractor.layout)

    def feed(self, segment: Segment | bytes | EmbeddedSegment) -> list[Event]:
        """The segment's label, and then a clustering if one has become due."""
        label = self.add(segment)
        return [label, self.recluster()] if self.due else [label]

    def add(self, segment: Segment | bytes | EmbeddedSegment, now: float | None = None) -> LabelEvent:
        """Label a segment, whatever it holds. Expiry counts from `now`, or else from the next `expire`."""
        embedded = segment if isinstance(segment, EmbeddedSegment) else None
        if isinstance(segment, EmbeddedSegment):
            segment = segment.segment
        elif not isinstance(segment, Segment):
            segment = Segment(segment)
        try:
            segment.check()
        except InputError as error:
            time = segment.time if math.isfinite(segment.time or 0) else None
            return rejected(self.name, segment.sent_id, str(error), segment.source, time)
        if not (record := self._labeller.recall(segment)):
            record = self._labeller.label(embedded or embed_segments(self.model.extractor, [segment])[0], now)
            self._tell()
        return reports.label_event(self.name, self._state, segment, record)

    @property
    def is_new(self) -> bool:
        """It has had no segment and no enrolment."""
        return not (self._state.progress.arrivals or self._state.progress.speakers)

    @property
    def waiting(self) -> int:
        """Labelled segments that no re-clustering has taken in yet."""
        return self._state.window.count_after(self._state.progress.reclustered)

    @property
    def due(self) -> bool:
        """Whether enough of the window is new to cluster it again."""
        return self.is_due(Pace.BATCHED)

    def is_due(self, pace: Pace) -> bool:
        size = len(self._state.window)
        if pace is Pace.NOW or (pace is Pace.EAGER and size <= _SMALL_WINDOW):
            return self.waiting > 0
        return self.waiting >= min(max(MIN_BATCH, self.settings.growth * size), self.settings.window)

    @property
    def clustering(self) -> ClusteringEvent | None:
        """The latest revision."""
        return self._state.clustering

    def recluster(self) -> ClusteringEvent:
        return self._correct(self.plan().run())

    def plan(self, pack_above: float = math.inf) -> Job:
        """A re-clustering of the window as it is now, to `run` anywhere and then `apply`.

        An opened stream with more segments than `pack_above` gives them as stored, which is quick to pickle.
        """
        state = self._state
        return Job(
            self.model.backend,
            self.model.extractor.layout,
            self.settings,
            rows=state.window.snapshot(packed=bool(self._records.outline) and len(state.window) > pack_above),
            sheds=state.window.sheds,
            speakers=dict(state.speakers),
            curated=frozenset(state.speakers.curated()),
            answered=list(state.answers.values()),
            people=self.people.watchlist,
            people_changed=self.people.watchlist.digest != state.progress.people,
            revision=state.revision,
            arrivals=state.progress.arrivals,
            number=state.progress.reclusterings,
        )

    def apply(self, result: JobResult) -> ClusteringEvent | None:
        """None, and nothing changes, if the revision or the people have changed since the job was planned."""
        job = result.job
        current = (job.revision, job.people.digest) == (self._state.revision, self.people.watchlist.digest)
        return self._correct(result) if current else None

    def window(self) -> list[reports.WindowSegment]:
        """A snapshot of the labelled segments, oldest first."""
        return reports.window_view(self._state)

    def speakers(self) -> list[KnownSpeaker]:
        """Everyone in the window or the gallery."""
        return reports.known_speakers(self._state)

    def find(self, id: str) -> str:
        """The id of the speaker who has this id or name. Raises SpeakerError."""
        return actions.find(self._state, id)

    def voiceprint(self, id: str) -> Voiceprint:
        """The average of all that was heard of a speaker."""
        return actions.voiceprint_of(self._state, self.find(id))

    def verify(self) -> bool:
        """Look for the people again if they have changed. True if there is a new revision."""
        state, digest = self._state, self.people.watchlist.digest
        if not self.clustering or digest == state.progress.people:
            return False
        result = self.plan().assess_as_is(self._method)
        standings = result.standings.values()
        if any(each.verified for each in standings) or any(each.verified for each in state.speakers.values()):
            self._revise(result)
            return True
        state.progress.people = digest
        return False

    def doubt_merge(self, id: str, into: str) -> str | None:
        """Why a user should be asked before this merge, if there is a reason."""
        return actions.doubt_merge(self._state, self._scores, self.find(id), self.find(into))

    def question(self, among: Collection[str] | None = None) -> Question | None:
        """The two segments, of those `among`, about which an answer should raise K most."""
        return review.question(self.plan(), among)

    @property
    def agreement(self) -> Agreement:
        return Agreement(answered=self._state.progress.answered, agreed=self._state.progress.agreed)

    # The actions take an id or a name, raise SpeakerError, and leave a new revision in `clustering`.

    def name_speaker(self, id: str, name: str | None) -> None:
        actions.name(self._state, actions.find(self._state, id, renaming=True), name)
        self._announce()

    def enrol(self, name: str, audio: Sequence[Recording]) -> str:
        """Learn a named voice from audio files or samples, and return its id."""
        id = actions.enrol(self._state, self.model, self._scores, name, audio)
        self._announce()
        return id

    def merge(self, id: str, into: str) -> None:
        actions.merge(self._state, self.find(id), self.find(into))
        self._announce()

    def assign(self, segments: Sequence[str], to: str) -> str:
        """Move segments of the window for good, to a speaker or to "new". Return that speaker's id."""
        target = actions.assign(self._state, self.model, segments, to)
        self._announce()
        return target

    def answer(self, segments: Sequence[str], same: bool | None) -> None:
        """Say whether two segments of the window are one voice, or with None that you cannot tell."""
        review.answer(self._state, self.model, segments, same)
        if same is not None:
            self._announce()

    def undo(self) -> str:
        """Take back the last merge, assignment, answer or naming, and say which it was."""
        action = undo.undo(self._state)
        self._announce()
        return action

    def forget(self, id: str) -> list[str]:
        """Remove a voice, and return the ids of its segments that the stream still knew."""
        segments = actions.erase(self._state, [self.find(id)])
        self._announce()
        return segments

    def expire(self, now: float, latest: float | None = None) -> bool:
        """Forget the unnamed voices that have been silent for too long. True if there is a new revision.

        A caller who is unsure of the time gives the earliest that it can be as `now`, and also the `latest`.
        """
        expiry.stamp(self._state, now if latest is None else latest, redate=latest is not None)
        expired = [id for id, deadline in expiry.deadlines(self._state).items() if deadline <= now]
        if expired:
            actions.erase(self._state, expired)
            self._announce()
        return bool(expired)

    @property
    def next_expiry(self) -> float | None:
        """The time by which `expire` should be called, if it ever has work to do."""
        return min(filter(math.isfinite, expiry.deadlines(self._state).values()), default=None)

    def take_changes(self) -> Changes:
        """The records to write, or with None to delete, since the last call. Store them all or none."""
        return self._records.take_changes()

    def take_journal(self) -> Journal:
        """What a history needs to know since the last call. None is kept before the first."""
        return self._state.take_journal()

    def journal_of_all(self) -> Journal:
        """What a history can start from."""
        return Journal(
            {turn.sequence: turn for turn in self._state.window.values()}, dict(self._state.speakers)
        )

    def voices_in(self, segment: str) -> list[tuple[str, int | None]]:
        """The speakers of a recent segment as the journal has them, each with its turn's sequence, if any."""
        state = self._state
        if not (record := state.find(segment)) or record.speaker is None:
            return []
        turn = state.window.get(record.duplicate_of or segment)
        parts = {part.speaker for part in (turn or record).parts if part.speaker}
        heirs = (id if id in state.speakers else state.retired.get(id) for id in parts)
        return [(record.speaker, turn.sequence if turn else None), *((id, None) for id in heirs if id)]

    @classmethod
    def restore(
        cls,
        name: str,
        model: Model | None,
        settings: StreamSettings | None,
        records: Mapping[RecordKey, bytes],
        people: People | None = None,
    ) -> Self:
        """Carry on from stored records. Raises StateError if they are damaged or do not fit the model.

        Those of an earlier release are migrated, and the next `take_changes` has the result.
        """
        stream = cls(name, model, settings, people)
        if records:
            stream._records.load(name, records, upgrade(name, records, stream.model))
        stream._fit_settings()
        return stream

    @classmethod
    def open(cls, name: str, settings: StreamSettings, store: Store, people: People) -> Self:
        """Like `restore`, for records that are migrated already.

        It keeps a journal from the start, and leaves its segments in the store until it needs them.
        """
        stream = cls(name, None, settings, people)
        stream._records.outline = Outline(stream._state, stream._labeller, stream.model, store)
        if (records := store.read(without=SEGMENT_KINDS)) and not stream._records.resume(name, records):
            records = store.read()
            stream._records.load(name, records, upgrade(name, records, stream.model))
        stream.take_journal()
        stream._fit_settings()
        return stream

    @property
    def rows_in_memory(self) -> int:
        return self._state.window.in_memory + self._state.others.in_memory

    def shed(self) -> None:
        """Have an opened stream leave its segments to the store, to save memory."""
        self._state.window.shed()
        self._state.others.shed()

    def _fit_settings(self) -> None:
        """They may have shrunk."""
        gone = self._state.make_room() + self._state.trim_gallery()
        if assigner := self._labeller.ready_assigner:
            assigner.rename(dict.fromkeys(gone))

    @property
    def _scores(self) -> SameVoice:
        return self.model.backend.scores(self._labeller.assigner.adaptation)

    @property
    def _method(self) -> str:
        return self.clustering.method if self.clustering else self.settings.method

    def _announce(self) -> None:
        self._revise(self.plan().assess_as_is(self._method))

    def _correct(self, result: JobResult) -> ClusteringEvent:
        self._state.progress.reclustered = result.job.arrivals
        self._state.progress.reclusterings += 1
        return self._revise(result)

    def _revise(self, result: JobResult) -> ClusteringEvent:
        event = revise(self.name, self._state, result)
        self._labeller.assigner = result.assigner
        self._tell()
        return event

    def _tell(self) -> None:
        news, self._state.news = self._state.news, []
        for each in news if self.observers else ():
            event = reports.notice(self.name, each, self._state.revision)
            for observer in self.observers:
                observer(event)
