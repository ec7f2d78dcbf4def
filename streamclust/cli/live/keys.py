"""The keyboard, while the microphone is open."""

import os
import select
import signal
import sys
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from streamclust.errors import InputError

_TALK_KEYS = b" \r\n"


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Ctrl-C sets the event, so that no turn is left half done. A second one interrupts as usual."""
    stop = threading.Event()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def request(*_: object) -> None:
        stop.set()
        restore()

    for number in usual:
        signal.signal(number, request)
    try:
        yield stop
    finally:
        restore()


@contextmanager
def talk_key(wanted: bool) -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether Space or Enter was pressed since it was last called."""
    if not wanted:
        yield lambda: False
        return
    if not sys.stdin.isatty():
        raise InputError("--ptt needs a terminal to read the key from")
    keyboard = sys.stdin.fileno()

    def pressed() -> bool:
        typed = os.read(keyboard, 1024) if select.select([keyboard], [], [], 0)[0] else b""
        return any(key in typed for key in _TALK_KEYS)

    usual = termios.tcgetattr(keyboard)
    tty.setcbreak(keyboard)
    try:
        yield pressed
    finally:
        with suppress(termios.error):  # the terminal has gone
            termios.tcsetattr(keyboard, termios.TCSAFLUSH, usual)
