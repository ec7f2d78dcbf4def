"""What a warm re-clustering costs, in the default window and in one ten times as large.

The peak memory includes the speech, which the benchmark holds and the daemon would not.
"""

import resource
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from streamclust import Segment, Stream, StreamSettings
from streamclust.training.workers import start_workers
from tools.benchmark.traffic import SPEAKERS, turns

SPEEDS = (100, 94, 106, 88, 112, 82, 118)  # percent; enough voices for the largest window
REVISIONS = 6  # that are timed at each size: two rounds of what `auto` does in turn
FRESH = 50  # segments before each


def grow(job: tuple[Path, Sequence[int], Sequence[int]]) -> list[str]:
    speech, speeds, sizes = job
    stream, traffic, lines = Stream(settings=StreamSettings(window=max(sizes))), turns(speech, speeds), []
    for size in sizes:
        held = len(stream.window())
        while held < size:
            held += stream.feed(Segment(next(traffic)))[0].status == "labelled"
        seconds = []
        for _ in range(REVISIONS):
            for samples in islice(traffic, FRESH):
                stream.add(Segment(samples))
            started = time.perf_counter()
            clustering = stream.recluster()
            seconds.append(time.perf_counter() - started)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
            2**20 if sys.platform == "darwin" else 2**10
        )
        lines.append(
            f"{size:,} segments of {SPEAKERS * len(speeds)} voices, {len(clustering.speakers)} clusters: "
            f"{np.mean(seconds):.2f} s on average, {max(seconds):.2f} s at most; peak {peak:.0f} MB"
        )
    return lines


def measure(speech: Path) -> Iterator[str]:
    default = StreamSettings.window
    for speeds, sizes in (
        (SPEEDS[:1], [default]),
        (SPEEDS, [default, 2 * default, 4 * default, 10 * default]),
    ):
        with start_workers(1) as workers:  # a process of its own, so that its peak memory is too
            yield from workers.executor.submit(grow, (speech, speeds, sizes)).result()
