"""Runs a conversation from the microphone until it is stopped, and shows how it goes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer
from rich.live import Live

from streamclust.cli.live.conversation import Conversation
from streamclust.cli.live.keys import stop_requests
from streamclust.cli.live.view import View
from streamclust.cli.terminal import complain, plain_console, printable
from streamclust.errors import DeviceError
from streamclust.sources.live.microphone import Microphone

_REDRAW_SECONDS = 0.08  # at least, between two pictures


def listen(
    microphone: Microphone,
    conversation: Conversation,
    key_pressed: Callable[[], bool],
    seconds: float,
    show: Callable[[], None],
) -> None:
    """Until Ctrl-C, or for this many seconds of sound. What was said is labelled even if the device goes."""
    with stop_requests() as stop:
        try:
            while conversation.meter.seconds < seconds and not stop.is_set():
                conversation.hear(microphone.read(), key_pressed())
                show()
        except DeviceError:
            conversation.finish()
            raise
        conversation.finish()


@contextmanager
def full_screen(conversation: Conversation, title: str) -> Iterator[Callable[[], None]]:
    console, drawn = plain_console(), 0.0
    console.soft_wrap = False
    with Live(View(conversation, title), console=console, screen=True, auto_refresh=False) as live:

        def redraw() -> None:
            nonlocal drawn
            if (now := time.monotonic()) - drawn >= _REDRAW_SECONDS:
                live.refresh()
                drawn = now

        yield redraw


@contextmanager
def notes_only(conversation: Conversation, title: str) -> Iterator[Callable[[], None]]:
    """In place of the screen: each piece of advice on stderr, once."""
    typer.echo(printable(f"Listening to {title}. Ctrl-C stops."), err=True)
    given = set()

    def advise() -> None:
        if (advice := conversation.meter.advice) and advice not in given:
            given.add(advice)
            complain(advice)

    yield advise
