"""Child processes that answer the daemon's messages, and end with it.

multiprocessing's own would import the user's main module again, and outlive a killed daemon.
"""

import logging
import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedRWPair
from pathlib import Path
from typing import Any

from streamclust.errors import StreamclustError

log = logging.getLogger(__name__)

GONE = (EOFError, OSError, pickle.UnpicklingError)  # raised once the other end has hung or died


class Child:
    def __init__(self, serve: Callable[[], None], timeout: float) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.settimeout(timeout)
            theirs.setblocking(True)  # whatever default the program has set
            self._connection = ours.makefile("rwb")
            code = f"from {serve.__module__} import {serve.__name__} as serve; serve()"
            self._process = subprocess.Popen(
                [sys.executable, "-Pc", code, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,  # Ctrl-C is for the daemon, which has work to finish
            )
        self.answered = False  # ever

    def ask(self, message: object) -> Any:
        send(self._connection, message)
        answer, self.answered = pickle.load(self._connection), True
        return answer

    def end(self) -> int:
        self._process.kill()
        return self._process.wait()


class Children:
    """Those of one kind, which each run `serve`. Any thread may use it."""

    def __init__(self, serve: Callable[[], None], purpose: str, timeout: float) -> None:
        self._serve, self._purpose, self._timeout = serve, purpose, timeout
        self._running: set[Child] = set()
        self._lock, self._closed = threading.Lock(), False

    def start(self) -> Child:
        with self._lock:
            self._check_open()
            self._running.add(child := Child(self._serve, self._timeout))
            return child

    def bury(self, child: Child) -> int:
        """End one that no longer answers, and return its exit status."""
        with self._lock:
            self._running.remove(child)
            status = child.end()
            self._check_open()
        log.warning(f"the process that {self._purpose} has hung or died", extra={"status": status})
        return status

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._running:
                child.end()

    def _check_open(self) -> None:
        if self._closed:
            raise StreamclustError("the daemon is stopping")


@contextmanager
def parent() -> Iterator[BufferedRWPair]:
    """A child's connection. The block ends quietly with it, however the daemon has ended."""
    with suppress(OSError):  # Linux: short of memory, a child is the first to be killed
        Path("/proc/self/oom_score_adj").write_text("1000")
    with suppress(*GONE), socket.socket(fileno=int(sys.argv[1])) as ours:
        yield ours.makefile("rwb")


def send(connection: BufferedRWPair, message: object) -> None:
    connection.write(pickle.dumps(message))
    connection.flush()
