"""Streams with full windows, through mosquitto: a hundred, then beside one that floods, then too many."""

import json
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from streamclust import Segment, Stream, StreamSettings
from streamclust.agent.settings import AgentSettings
from streamclust.agent.state.database import Batch
from streamclust.agent.state.folder import open_state
from streamclust.audio.wav import wav_bytes
from streamclust.stream.records import CLUSTERING
from tools.benchmark.traffic import turns
from tools.mosquitto import Daemon, Mosquitto, Subscriber, free_port, wait_for

EVERY_SECONDS = 5
SECONDS = 200
BACKLOG_SECONDS = 0.2  # after the last round, at which a segment without a label counts as backlog
FLOOD_WAITING = 500  # segments of the flooding stream that are sent and not labelled, at all times


class Site:
    """A daemon, the recorder that sends to it and a subscriber who times the answers."""

    def __init__(self, daemon: Daemon, subscriber: Subscriber, streams: Sequence[str], audio: list[bytes]):
        self._daemon, self._subscriber, self._streams = daemon, subscriber, streams
        self._clips, self._flood = cycle(audio), cycle(audio)
        self._moments = sorted(np.random.default_rng(0).uniform(0, EVERY_SECONDS, len(streams)))
        self._sent: dict[str, float] = {}
        self._waits: dict[str, dict[str, float]] = {"label": {}, "clustering": {}}
        self._count = self._flooded = self._flood_labels = 0

    def warm_up(self) -> str:
        """Until every stream has been read from the disk and re-clustered."""
        self._send_round(flood=False)
        wait_for(lambda: self._collect() or len(self._waits["clustering"]) == len(self._sent), seconds=900)
        slowest = max(self._waits["label"].values())
        return f"{len(self._streams)} streams after a start: each has a label within {slowest:.0f} s"

    def run(self, flood: bool = False) -> Iterator[str]:
        for each in self._sent, *self._waits.values():
            each.clear()
        memory = 0.0
        for _ in range(SECONDS // EVERY_SECONDS):
            self._send_round(flood)
            memory = max(memory, self._daemon.megabytes()[0])
        time.sleep(BACKLOG_SECONDS)
        self._collect()
        labels, clusterings = self._waits.values()
        backlog, flood_rate = len(self._sent) - len(labels), self._flood_labels / SECONDS
        wait_for(lambda: self._collect() or len(clusterings) == len(self._sent), seconds=900)
        median, slow, slowest = 1000 * np.quantile([*labels.values()], [0.5, 0.99, 1])
        title = f"{len(self._streams)} streams" + (f", and one with {flood_rate:.0f} labels a second" * flood)
        yield f"{title}: {len(self._sent):,} segments in {SECONDS} s, {backlog} left without a label"
        yield f"  to its label: median {median:.0f} ms, 99% within {slow:.0f} ms, at most {slowest:.0f} ms"
        yield f"  to a clustering: at most {max(clusterings.values()):.1f} s; memory: {memory:.0f} MB"

    def _send_round(self, flood: bool) -> None:
        """One segment to each stream, at its own moment."""
        started, clip = time.monotonic(), next(self._clips)
        for moment, stream in zip([*self._moments, EVERY_SECONDS], [*self._streams, None], strict=True):
            self._collect()
            while flood and self._flooded - self._flood_labels < FLOOD_WAITING:
                self._flooded += 1
                self._subscriber.publish(f"streamclust/flood/audio/{self._flooded}", next(self._flood))
            time.sleep(max(0, started + moment - time.monotonic()))
            if stream:
                self._count += 1
                self._sent[id := f"timed-{self._count}"] = time.monotonic()
                self._subscriber.publish(f"streamclust/{stream}/audio/{id}", clip)

    def _collect(self) -> None:
        """Note each segment's wait for its label, and for the first clustering that has it."""
        while self._subscriber.messages:
            message = self._subscriber.messages.pop(0)
            event = json.loads(message.payload)
            self._flood_labels += (event["stream"], event["type"]) == ("flood", "label")
            # A segment with no speech is in no clustering.
            kinds = [event["type"]] if event.get("status") in (None, "labelled") else self._waits
            for id in self._sent.keys() & (event.get("labels") or [event.get("id")]):
                for kind in kinds:
                    self._waits[kind].setdefault(id, message.timestamp - self._sent[id])


def long_past(audio: list[bytes]) -> tuple[Stream, Mapping]:
    """A stream that has run for two windows, and its records."""
    stream = Stream()
    for number, each in enumerate(islice(cycle(audio), 2 * StreamSettings.window)):
        stream.feed(Segment(each, f"past-{number}"))
    stream.recluster()
    return stream, stream.take_changes()


@contextmanager
def running_site(count: int, past: Stream, records: Mapping, audio: list[bytes]) -> Iterator[Site]:
    """The daemon has its default settings, the dashboard included. Every stream starts from the same past."""
    streams = [f"channel-{number}" for number in range(count)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = Mosquitto(folder / "broker").start()
        stack.callback(broker.stop)
        options = "--quiet-seconds", AgentSettings.quiet_seconds, "--http", f"127.0.0.1:{free_port()}"
        daemon = Daemon(broker.url, folder, *options)
        stack.callback(daemon.kill)
        with open_state(daemon.state, None) as state:
            for name in streams:
                clustering = past.clustering.model_copy(update={"stream": name}).to_json().encode()
                state.database.commit(Batch(changes={name: {**records, CLUSTERING: clustering}}))
        subscriber = stack.enter_context(closing(Subscriber(broker, ["+/+/label", "+/+/clustering"])))
        # From where the past left off, so that none is a copy of what the window holds.
        done = 2 * StreamSettings.window % len(audio)
        yield Site(daemon.start(), subscriber, streams, audio[done:] + audio[:done])


def measure(speech: Path) -> Iterator[str]:
    audio = [wav_bytes(samples) for samples in turns(speech)]
    past = long_past(audio)
    with running_site(100, *past, audio) as site:
        yield site.warm_up()
        yield from site.run()
        yield from site.run(flood=True)
    with running_site(300, *past, audio) as site:
        yield site.warm_up()
        yield from site.run()
