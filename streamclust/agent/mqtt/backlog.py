"""Holds the payloads that wait for the worker: in memory, then in a file without a name, then not at all."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

_OVERHEAD_BYTES = 1024  # about what a waiting message takes besides its topic and payload
_MAX_OVERHEAD_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Held:
    read: Callable[[], bytes]  # from any thread, until it is released
    memory: int
    overhead: int
    spooled: bool = False


class Backlog:
    """A broker may send far more than it was asked to, and QoS 0 is never held back, so the bound is ours."""

    def __init__(self, memory_bytes: int, spool_bytes: int, folder: Path | None) -> None:
        self._max_memory, self._max_spool, self._folder = memory_bytes, spool_bytes, folder
        self._memory = self._overhead = 0
        self._spool: IO[bytes] | None = None
        self._spool_end = self._spooled = 0

    def hold(self, topic: str, payload: bytes) -> Held | None:
        """None if there is no room. An empty backlog has room for anything."""
        overhead, held = _OVERHEAD_BYTES + len(topic), None
        if self._overhead + overhead > _MAX_OVERHEAD_BYTES:
            return None
        if not self._overhead or self._memory + len(payload) <= self._max_memory:
            held = Held(lambda: payload, len(payload), overhead)
        elif self._spool_end + len(payload) <= self._max_spool:
            with suppress(OSError):  # a full disk
                held = Held(self._write(payload), 0, overhead, spooled=True)
        if held:
            self._memory += held.memory
            self._overhead += held.overhead
            self._spooled += held.spooled
        return held

    def release(self, held: Held) -> None:
        self._memory -= held.memory
        self._overhead -= held.overhead
        self._spooled -= held.spooled
        if not self._spooled:
            self.close()

    def close(self) -> None:
        if self._spool:
            self._spool.close()
        self._spool, self._spool_end = None, 0

    def _write(self, payload: bytes) -> Callable[[], bytes]:
        self._spool = self._spool or tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        descriptor, start, length = self._spool.fileno(), self._spool_end, len(payload)
        if os.pwrite(descriptor, payload, start) < length:
            raise OSError("the disk is full")
        self._spool_end += length
        return lambda: os.pread(descriptor, length, start)
