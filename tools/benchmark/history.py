"""Queries of a full history, through mosquitto, and what its size does to a start and to a forget."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamclust import Segment, Stream
from streamclust.agent.client import Client
from streamclust.agent.messages import Control, DaemonControl
from streamclust.agent.settings import AgentSettings, BrokerSettings
from streamclust.agent.state.database import Batch
from streamclust.agent.state.folder import open_state
from streamclust.sources.sample import SAMPLE
from streamclust.speakers.gallery import SpeakerRecord
from streamclust.stream.events import Source
from streamclust.stream.journal import Journal
from tools.mosquitto import Daemon, Mosquitto

TURNS, STREAMS, SPEAKERS, START, PAUSE = AgentSettings.history_turns, 40, 500, 1_800_000_000, 2.5
MIDDLE = START + TURNS * PAUSE / 2
QUERIES = {
    "everything": {},
    "the latest": {"newest_first": True},
    "a stream": {"stream": "tg7", "since": MIDDLE},
    "a dispatcher of 40 streams": {"name": "Dispatch", "newest_first": True},
    "one day of a unit": {"name": "Engine 4", "since": MIDDLE, "until": MIDDLE + 86400},
    "a speaker id": {"speaker": "S1"},
    "a console": {"radio": "1", "since": MIDDLE},
    "a name that was never on that console": {"radio": "1", "name": "Engine 4"},
    "a stream that console never had": {"radio": "1", "stream": "none"},
    "a busy stream on its console": {"radio": "1", "stream": "tg0", "newest_first": True},
    "a dispatcher on a handset": {"radio": "77", "name": "Dispatch"},
}


def fill(state: Path) -> None:
    """Half the traffic is on one stream, and half of each stream's is one dispatcher on one console."""
    stream, rng = Stream(), np.random.default_rng(0)
    stream.add(Segment((SAMPLE / "001.opus").read_bytes()))
    (model,) = stream.plan().turns
    names = {1: "Dispatch", 4: "Engine 4"}
    speakers = {f"S{n}": SpeakerRecord(id=f"S{n}", name=names.get(n)) for n in range(1, SPEAKERS)}
    journals = {f"tg{number}": Journal(speakers=speakers) for number in range(STREAMS)}
    streams, voices = (
        rng.integers(most, size=TURNS) * rng.integers(2, size=TURNS) for most in (STREAMS, SPEAKERS - 1)
    )
    with open_state(state, None) as opened:
        for number, (talkgroup, voice) in enumerate(
            zip(streams.tolist(), (voices + 1).tolist(), strict=True), 1
        ):
            call = f"{talkgroup}-{(moment := START + number * PAUSE):.0f}_851012500"
            facts = {
                "id": f"{call}-1",
                "time": moment,
                "speaker": f"S{voice}",
                "radio_id": str(voice),
                "call": call,
            }
            source = Source(path=f"/srv/calls/county/2027/1/15/{call}-call_{number}.wav", end=2.0)
            journals[f"tg{talkgroup}"].turns[number] = replace(model, source=source, **facts)
            if number % 100_000 == 0:
                opened.database.commit(Batch(history=list(journals.items())))
                journals = {name: Journal() for name in journals}


def measure() -> Iterator[str]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = Mosquitto(folder / "broker").start()
        stack.callback(broker.stop)
        daemon = Daemon(broker.url, folder, "--http", "off")
        stack.callback(daemon.kill)
        fill(daemon.state)
        started = time.perf_counter()
        daemon.start()
        seconds = time.perf_counter() - started
        yield f"{TURNS:,} turns: {daemon.megabytes()[1]:.0f} MB, online in {seconds:.1f} s"
        client = stack.enter_context(Client(BrokerSettings(broker.url)))
        for title, filters in QUERIES.items():
            started = time.perf_counter()
            (reply,) = client.request_all(DaemonControl(action="history", **filters))
            yield f"{title}: {len(reply.turns)} turns in {time.perf_counter() - started:.3f} s"
        started = time.perf_counter()
        client.request("tg7", Control(action="forget", speaker="S1"))
        yield f"forgetting a dispatcher: {time.perf_counter() - started:.1f} s"
