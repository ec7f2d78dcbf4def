"""A broker on loopback and the real daemon, inside this process, for the demo."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from streamclust.agent.daemon import run_daemon
from streamclust.agent.settings import AgentSettings, BrokerSettings, DaemonSettings
from streamclust.cli.dashboard import dashboard
from streamclust.dashboard.web.port import Port
from streamclust.errors import MissingExtraError

_HOST = "127.0.0.1"  # amqtt would otherwise listen on every interface
_ANYONE = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}


@contextmanager
def embedded_daemon(agent: AgentSettings, http: Port | None) -> Iterator[BrokerSettings]:
    """Both run in another thread until the block ends. The broker is listening when it begins."""
    listening: Future[BrokerSettings] = Future()
    leaving = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        running: Future[Any] = thread.submit(asyncio.run, _run(agent, http, listening, leaving))
        try:
            wait([listening, running], return_when="FIRST_COMPLETED")
            if running.done():
                running.result()
            yield listening.result()
        finally:
            leaving.set()
            running.result()  # the daemon's own error says more than the silence that it causes


async def _run(
    agent: AgentSettings, http: Port | None, listening: Future[BrokerSettings], leaving: threading.Event
) -> None:
    try:
        from amqtt.broker import Broker
    except ImportError as error:
        raise MissingExtraError("demo", "demo") from error
    logging.getLogger("amqtt").setLevel(logging.ERROR)
    with socket.create_server((_HOST, 0)) as probe:
        address = f"{_HOST}:{probe.getsockname()[1]}"
    broker = Broker({"listeners": {"default": {"bind": address}}, "plugins": _ANYONE})
    await broker.start()
    settings, stop = DaemonSettings(BrokerSettings(f"mqtt://{address}"), agent, mqtt_5=False), asyncio.Event()
    daemon = asyncio.create_task(run_daemon(settings, stop, dashboard(http, settings)))
    listening.set_result(settings.broker)
    await asyncio.to_thread(leaving.wait)
    stop.set()
    try:
        await daemon
    finally:
        await broker.shutdown()
