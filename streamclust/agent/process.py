"""The daemon as a process of its own: logs on stderr, and a clean stop on a signal."""

import asyncio
import logging
import signal

from streamclust.agent.daemon import Companion, run_daemon
from streamclust.agent.logs import LineFormatter
from streamclust.agent.settings import DaemonSettings


def run_until_signalled(
    settings: DaemonSettings, log_level: str, log_json: bool, beside: Companion | None
) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(LineFormatter(log_json))
    logging.basicConfig(level=log_level, handlers=[handler])
    logging.captureWarnings(True)
    asyncio.run(_serve(settings, beside))


async def _serve(settings: DaemonSettings, beside: Companion | None) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def on_signal(number: signal.Signals) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, on_signal, number)
    await run_daemon(settings, stop, beside)
