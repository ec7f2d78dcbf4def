"""The daemon as a process of its own: logs on stderr, and a clean stop on a signal."""

import asyncio
import gc
import logging
import signal
import sys

from streamclust.agent.daemon import Companion, run_daemon
from streamclust.agent.logs import LineFormatter
from streamclust.agent.settings import DaemonSettings

# A label hands the interpreter over at each of its many numpy calls, and waits this long to get it back from
# a re-clustering. Python's own 5 ms would add up to several times what the label takes.
_SWITCH_SECONDS = 0.0002
# A full garbage collection walks every window, and stops all labels for a quarter of a second at 200 streams.
# Windows hold no cycles, so one in this many of the lesser collections will do.
_FULL_COLLECTION_EVERY = 5000


def run_until_signalled(
    settings: DaemonSettings, log_level: str, log_json: bool, beside: Companion | None
) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(LineFormatter(log_json))
    logging.basicConfig(level=log_level, handlers=[handler])
    logging.captureWarnings(True)
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(*gc.get_threshold()[:2], _FULL_COLLECTION_EVERY)
    asyncio.run(_serve(settings, beside))


async def _serve(settings: DaemonSettings, beside: Companion | None) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def on_signal(number: signal.Signals) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, on_signal, number)
    await run_daemon(settings, stop, beside)
