"""Recorded audio by voice: noting who is in each file, and removing the files of those who are forgotten."""

import logging
import os
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing, nullcontext, suppress
from pathlib import Path

from streamclust.agent.state.database import Database
from streamclust.agent.state.history import Recorded, RecordedFile
from streamclust.agent.work.streams import LiveStreams
from streamclust.agent.work.unit_of_work import UnitOfWork
from streamclust.errors import InputError, StreamclustError
from streamclust.sources.arrival import Arrival
from streamclust.sources.recording import FORMAT_FILE, SessionRecorder
from streamclust.stream.engine import Stream
from streamclust.stream.events import LabelEvent

log = logging.getLogger(__name__)

_RETRY_SECONDS = 10.0
_NOBODY = ""  # the speaker of a file with no speech


class Recordings:
    """It reaches every folder that this state has ever recorded into, with or without a recorder."""

    def __init__(self, recorder: SessionRecorder | None, database: Database, work: UnitOfWork) -> None:
        self._recorder, self._database, self._work = recorder, database, work
        self._folder = bytes(recorder.folder.resolve()) if recorder else b""
        self._next_try = 0.0
        self.unremoved = 0  # files of forgotten voices
        self.failure: str | None = None  # why the latest segment was not recorded
        self.leftover: str | None = None  # why those files are still there
        self.unplaced: Counter[str] = Counter()  # each stream's files whose voice was never noted

    def write(self, stream: Stream, arrival: Arrival, label: LabelEvent) -> None:
        if self._recorder is None or label.status == "rejected":
            return
        try:
            if path := self._recorder.write(arrival, label):
                self._note(stream.name, path, stream.voices_in(label.id) or [(_NOBODY, None)])
            self.failure = None
        except (OSError, StreamclustError) as error:  # the label matters more than its recording
            self.failure = f"segments are not being recorded ({error})"
            log.error("segment not recorded", extra={"stream": label.stream, "id": label.id, "cause": error})
        self._work.pending.dropped_files += [(self._folder, name) for name in self._recorder.take_dropped()]

    def adopt(self, streams: LiveStreams) -> None:
        """Follow a recording that was moved, and place the files that an earlier release left unnoted."""
        if self._recorder is None:
            return
        files = self._database.history.files()
        lost = {folder for folder in {each.folder for each in files} if not _is_recording(folder)}
        moved = [
            each for each in files if each.folder in lost and _holds(self._recorder.folder / each.file, each)
        ]
        with self._database.transaction():
            self._database.history.move_files(moved, self._folder)
        noted = {each.file for each in moved} | {each.file for each in files if each.folder == self._folder}
        unnoted, stored = defaultdict(list), set(self._database.streams())
        for (name, id), path in self._recorder.latest().items():
            if path.name not in noted and name in stored:
                unnoted[name].append((id, path))
        for name, segments in unnoted.items():
            stream = streams.peek(name)
            for id, path in segments:
                if voices := stream.voices_in(id):
                    with suppress(OSError):
                        self._note(name, path, voices)
                else:
                    self.unplaced[name] += 1

    def remove(self, files: Iterable[RecordedFile]) -> str | None:
        """Return why some are left, if any are."""
        by_folder, causes = defaultdict(list), []
        for each in files:
            by_folder[each.folder].append(each)
        for folder, doomed in by_folder.items():
            try:
                self._remove_from(folder, doomed)
                self._work.pending.dropped_files += [(folder, each.file) for each in doomed]
            except (OSError, StreamclustError) as error:
                causes.append(str(error))
        return "; ".join(causes) or None

    def sweep(self) -> None:
        """Remove what expiry has left, and try again what could not be removed before."""
        if time.monotonic() < self._next_try:
            return
        doomed = self._database.history.doomed()
        leftover = self.remove(doomed)
        removed = set(self._work.pending.dropped_files)
        self.unremoved = sum((each.folder, each.file) not in removed for each in doomed)
        if leftover and leftover != self.leftover:
            log.error("forgotten audio is still recorded", extra={"files": self.unremoved, "cause": leftover})
        self.leftover, self._next_try = leftover, time.monotonic() + _RETRY_SECONDS if leftover else 0.0

    def _note(self, stream: str, path: Path, voices: Iterable[tuple[str, int | None]]) -> None:
        file = self._folder, path.name, zlib.crc32(path.read_bytes())
        self._work.pending.history += [Recorded(*file, stream, *voice) for voice in voices]

    def _remove_from(self, name: bytes, files: list[RecordedFile]) -> None:
        folder = Path(os.fsdecode(name))
        if not folder.is_dir():
            raise InputError(f"{folder} is not there: put it back or, if it is deleted, make an empty one")
        ours = {
            each.file
            for each in files
            if not (folder / each.file).exists() or _holds(folder / each.file, each)
        }
        try:
            if _is_recording(name):
                own = self._recorder if name == self._folder else None
                with nullcontext(own) if own else closing(SessionRecorder(folder, 0)) as recorder:
                    recorder.remove(ours)
        finally:  # the audio goes even if its table cannot be read
            for file in ours:
                (folder / file).unlink(missing_ok=True)


def _is_recording(folder: bytes) -> bool:
    return os.path.exists(Path(os.fsdecode(folder), FORMAT_FILE))  # noqa: PTH110 - Path.exists may raise


def _holds(path: Path, recorded: RecordedFile) -> bool:
    return path.exists() and zlib.crc32(path.read_bytes()) == recorded.crc32
