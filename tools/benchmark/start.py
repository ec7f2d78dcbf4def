"""How long a user waits for the first line."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from tools.benchmark.traffic import TIMED

RUNS = 9


def first_line_seconds(*arguments: object) -> float:
    started = time.monotonic()
    with subprocess.Popen(
        [sys.executable, "-m", "streamclust", *arguments], stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        seconds = time.monotonic() - started
        process.kill()
    return seconds


def measure(sessions: Path) -> Iterator[str]:
    for name, arguments in (("--help", ["--help"]), ("First label", ["replay", sessions / TIMED, "--json"])):
        seconds = statistics.median(first_line_seconds(*arguments) for _ in range(RUNS))
        yield f"{name}: {seconds:.2f} s, median of {RUNS}"
