"""Runs re-clusterings one at a time: large ones in a child process, where no label has to wait for them."""

import io
import math
import os
import pickle
import traceback
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from streamclust.agent.work.children import GONE, Child, Children, parent, send
from streamclust.errors import StreamclustError
from streamclust.stream.reclustering import Job, JobResult

_SMALL_WINDOW = 200  # segments: it takes a few milliseconds, which are not worth a process
_NICENESS = 10  # on few cores, labels go first
HUNG_SECONDS = 900.0  # without an answer, where a window of 25,000 takes 2: this counts as a crash
_ATTEMPTS = 2  # the first may find that the process died while it was idle


class Clusterer:
    def __init__(self, apart: bool) -> None:
        """Without `apart`, a thread of this process does all the work."""
        self.apart_above = _SMALL_WINDOW if apart else math.inf
        self._thread = ThreadPoolExecutor(1, "streamclust-clusters")
        self._children = Children(serve, "re-clusters", HUNG_SECONDS)
        self._child: Child | None = None

    def submit(self, job: Job) -> Future[JobResult]:
        if len(job.rows) > self.apart_above:
            return self._thread.submit(self._run_apart, job)
        return self._thread.submit(job.run)

    def close(self) -> None:
        self._thread.shutdown(wait=False)
        self._children.close()

    def _run_apart(self, job: Job) -> JobResult:
        for _ in range(_ATTEMPTS):
            self._child = self._child or self._children.start()
            try:
                answer: bytes | str = self._child.ask(job)
            except GONE:
                status, self._child = self._children.bury(self._child), None
                continue
            if isinstance(answer, str):
                raise StreamclustError(answer)
            result: JobResult = _ResultUnpickler(io.BytesIO(answer), job).load()
            return result
        raise StreamclustError(
            f"the process that re-clusters hung or died on this window (exit status {status})"
        )


def serve() -> None:
    with suppress(OSError):
        os.nice(_NICENESS)
        # Linux may first share the cores out among sessions, and this process has its own.
        Path("/proc/self/autogroup").write_text(str(_NICENESS))
    with parent() as daemon:
        while True:
            send(daemon, _answer(pickle.load(daemon)))


def _answer(job: Job) -> bytes | str:
    """The pickled result, or else a traceback."""
    try:
        _ResultPickler(file := io.BytesIO(), job).dump(job.run())
    except Exception:
        return traceback.format_exc()
    return file.getvalue()


def _shared(job: Job) -> list[object]:
    """What a result refers to and the daemon has already. Each stream would otherwise keep a copy."""
    return [job, job.layout, job.backend.plda, job.backend.linkage, job.backend.arrival]


class _ResultPickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, job: Job) -> None:
        super().__init__(file)
        self._places = {id(each): place for place, each in enumerate(_shared(job))}

    def persistent_id(self, value: object) -> int | None:
        return self._places.get(id(value))


class _ResultUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, job: Job) -> None:
        super().__init__(file)
        self._shared = _shared(job)

    def persistent_load(self, place: int) -> object:
        return self._shared[place]
