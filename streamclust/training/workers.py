"""Work spread over the cores, in order, with a progress bar."""

import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from threadpoolctl import threadpool_limits

from streamclust.errors import TrainingError

_MOST_WORKERS = 8  # each takes about 0.5 GB

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    progress: Progress

    def map(self, title: str, work: Callable[[Job], Result], jobs: Iterable[Job], total: int) -> list[Result]:
        """Jobs are made only as workers come free, since each may hold minutes of audio."""
        bar = self.progress.add_task(title, total=total)
        pending: deque[Future[Result]] = deque()
        results: list[Result] = []
        for job in jobs:
            pending.append(self.executor.submit(work, job))
            pending[-1].add_done_callback(lambda _: self.progress.advance(bar))
            if len(pending) > 3 * self.count:
                results.append(pending.popleft().result())
        return results + [future.result() for future in pending]

    def steps(self, title: str, count: int | range) -> Iterable[int]:
        return self.progress.track(range(count) if isinstance(count, int) else count, description=title)


@contextmanager
def start_workers(count: int | None = None) -> Iterator[Workers]:
    count = count or min(os.cpu_count() or 1, _MOST_WORKERS)
    columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
    executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _use_one_thread)
    try:
        # One thread here too: the sums, and so the model, then do not depend on the number of cores.
        with Progress(*columns, console=Console(stderr=True)) as progress, threadpool_limits(1):
            yield Workers(executor, count, progress)
    except BrokenExecutor as error:
        raise TrainingError("a worker process died, most likely for lack of memory") from error
    finally:
        executor.shutdown(cancel_futures=True)


def _use_one_thread() -> None:
    import scipy.linalg  # noqa: F401  (the limit reaches only libraries that are loaded)

    threadpool_limits(1)
