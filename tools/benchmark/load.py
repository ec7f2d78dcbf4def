"""A hundred streams with full windows, each sending a segment every 5 s through mosquitto."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from streamclust import Stream, StreamSettings
from streamclust.agent.settings import AgentSettings
from streamclust.agent.state.database import Batch
from streamclust.agent.state.folder import open_state
from streamclust.sources.wav import wav_bytes
from streamclust.stream.records import CLUSTERING
from tests.mosquitto import Daemon, Mosquitto, Subscriber, free_port
from tools.benchmark.traffic import turns
from tools.soak import megabytes

STREAMS = [f"channel-{number}" for number in range(100)]
EVERY_SECONDS = 5
SECONDS = 200


def fill(state: Path, audio: Iterator[bytes]) -> None:
    """Give every stream the past of one that has run for two windows."""
    stream = Stream()
    for each in islice(audio, 2 * StreamSettings.window):
        stream.feed(each)
    last, records = stream.recluster(), stream.take_changes()
    with open_state(state, None) as opened:
        for name in STREAMS:
            clustering = last.model_copy(update={"stream": name}).to_json().encode()
            opened.database.commit(Batch(changes={name: records | {CLUSTERING: clustering}}))


def send(subscriber: Subscriber, audio: Iterator[bytes], round_number: int, sent: dict[str, float]) -> None:
    """One segment to each stream, at random moments of one round."""
    started, clip = time.monotonic(), next(audio)
    moments = np.random.default_rng(0).uniform(0, EVERY_SECONDS, len(STREAMS))
    for moment, stream in sorted(zip(moments, STREAMS, strict=True)):
        time.sleep(max(0, started + moment - time.monotonic()))
        sent[id := f"{stream}.{round_number}"] = time.monotonic()
        subscriber.publish(f"streamclust/{stream}/audio/{id}", clip)
    time.sleep(max(0, started + EVERY_SECONDS - time.monotonic()))


def waits(subscriber: Subscriber, sent: dict[str, float]) -> tuple[list[float], list[float]]:
    """For each segment, the seconds from its publishing to its label, and to a clustering that has it."""
    first: dict[str, dict[str, float]] = {"label": {}, "clustering": {}}
    for message in subscriber.messages[:]:
        event = json.loads(message.payload)
        for id in sent.keys() & (event.get("labels") or [event["id"]]):
            first[event["type"]].setdefault(id, message.timestamp - sent[id])
    return [*first["label"].values()], [*first["clustering"].values()]


def measure(speech: Path) -> Iterator[str]:
    audio = cycle([wav_bytes(samples) for samples in turns(speech)])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = Mosquitto(folder / "broker").start()
        stack.callback(broker.stop)
        options = "--quiet-seconds", AgentSettings.quiet_seconds, "--http", f"127.0.0.1:{free_port()}"
        daemon = Daemon(broker.url, folder, *options)
        stack.callback(daemon.kill)
        fill(daemon.state, audio)
        subscriber = stack.enter_context(closing(Subscriber(broker, ["+/+/label", "+/+/clustering"])))
        started = time.monotonic()
        daemon.start()
        subscriber.wait("/clustering", len(STREAMS))  # its first news of each stream, once it has read it
        send(subscriber, audio, 0, {})
        subscriber.wait("/label", len(STREAMS))
        yield f"All streams are in memory {time.monotonic() - started:.0f} s after the start"

        sent, memory = {}, 0.0
        for number in range(1, SECONDS // EVERY_SECONDS + 1):
            send(subscriber, audio, number, sent)
            memory = max(memory, megabytes(daemon)[0])
        backlog = len(sent) + len(STREAMS) - len(subscriber.received("/label"))
        time.sleep(AgentSettings.max_wait_seconds)
        labels, clusterings = waits(subscriber, sent)
    median, slow, slowest = 1000 * np.quantile(labels, [0.5, 0.99, 1])
    yield f"{len(labels):,} labels for {len(sent):,} segments in {SECONDS} s; backlog at the end: {backlog}"
    yield f"Publish to label: median {median:.0f} ms, 99th percentile {slow:.0f} ms, at most {slowest:.0f} ms"
    yield f"Publish to clustering: at most {max(clusterings):.1f} s, for {len(clusterings):,} segments"
    yield f"Memory: {memory:.0f} MB"
