"""Recognises a message that kills the process, by a crash in a decoder or by exhausting memory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

MAX_CRASHES = 3  # one or two may be a power cut or a kill that had nothing to do with the message
_FILE_BYTES = 4096
_REMEMBERED = 48  # crashes, whose keys of 64 characters fit in the file


class CrashGuard:
    """Keeps a small file that lists the message in hand, and those that were in hand at earlier deaths.

    The file is never synced: the kernel keeps it when only the process dies.
    """

    def __init__(self, descriptor: int | None) -> None:
        self._descriptor = descriptor
        written = b"" if descriptor is None else os.pread(descriptor, _FILE_BYTES, 0)
        self._crashes = written.decode(errors="replace").split()[-_REMEMBERED:]
        self._survived: set[str] = set()

    def is_fatal(self, key: str) -> bool:
        return self._crashes.count(key) >= MAX_CRASHES

    @contextmanager
    def watching(self, key: str) -> Iterator[None]:
        self._write(*self._crashes, key)
        try:
            yield
        finally:
            self._write(*self._crashes)
            self._survived.add(key)

    def committed(self) -> None:
        """What was handled so far will not come again."""
        if not self._survived.isdisjoint(self._crashes):
            self._crashes = [key for key in self._crashes if key not in self._survived]
            self._write(*self._crashes)
        self._survived.clear()

    def _write(self, *keys: str) -> None:
        if self._descriptor is not None:
            with suppress(OSError):  # a full disk, which the commit will report
                os.pwrite(self._descriptor, "\n".join(keys).encode().ljust(_FILE_BYTES), 0)
