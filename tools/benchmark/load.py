"""Streams with full windows, through mosquitto: 100, then 200, also beside one that floods."""

import json
import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from streamclust import Segment, Stream, StreamSettings
from streamclust.agent.settings import AgentSettings
from streamclust.agent.state.database import Batch
from streamclust.agent.state.folder import open_state
from streamclust.audio.wav import wav_bytes
from streamclust.stream.records import CLUSTERING
from tools.benchmark.traffic import turns
from tools.mosquitto import Daemon, Mosquitto, Subscriber, free_port, wait_for

EVERY_SECONDS = 5
SECONDS = 120
BACKLOG_SECONDS = 0.2  # after the last round, at which a segment without a label counts as backlog
FLOOD_WAITING = 4000  # segments of the flooding stream that are sent and not labelled, at all times
_ECHO = "benchmark/echo/label"


class Site:
    """A daemon, the recorder that sends to it and a subscriber who times the answers."""

    def __init__(
        self,
        daemon: Daemon,
        subscriber: Subscriber,
        flooder: Subscriber,
        streams: Sequence[str],
        audio: list[bytes],
    ):
        """`audio` begins with the turns that no window holds.

        The flood has a connection of its own, or the timed segments would wait in the sender.
        """
        self._flooder = flooder
        self._daemon, self._subscriber, self._streams = daemon, subscriber, streams
        rng, fresh = np.random.default_rng(0), len(audio) - StreamSettings.window
        self._clips = {name: (audio[index] for index in rng.permutation(fresh)) for name in streams}
        self._moments = sorted(rng.uniform(0, EVERY_SECONDS, len(streams)))
        self._flood, self._numbers = cycle(audio), count()
        self._flooded = self._flood_labels = 0
        self._forget()

    def start(self) -> str:
        """Return once every stream has been re-clustered, and has then given a label after a kill."""
        started = time.monotonic()
        self._daemon.start()  # as after an upgrade, it first fills the history from the windows
        first = time.monotonic() - started
        self._send_round(flood=False)
        self._await(self._clusterings)
        self._daemon.kill()
        self._send_round(flood=False)
        started = time.monotonic()
        self._daemon.start()
        self._await(self._labels)
        restart = f"all have a label {time.monotonic() - started:.1f} s after a restart"
        self._await(self._clusterings)
        return f"{len(self._streams)} streams: the first start takes {first:.0f} s, and {restart}"

    def run(self, flood: bool = False) -> Iterator[str]:
        self._forget()
        memory, before = 0.0, self._flood_labels
        for _ in range(SECONDS // EVERY_SECONDS):
            self._send_round(flood)
            memory = max(memory, self._daemon.megabytes()[0])
        time.sleep(BACKLOG_SECONDS)
        self._collect()
        backlog, revisions = len(self._sent) - len(self._labels), self._revisions
        rate = (self._flood_labels - before) / SECONDS
        beside = f", beside one that gets {rate:.0f} labels a second" if flood else ""
        self._await(self._clusterings)
        median, slow, slowest = 1000 * np.quantile([*self._labels.values()], [0.5, 0.99, 1])
        yield f"{len(self._streams)} streams for {SECONDS} s{beside}: {dict(self._statuses)}"
        yield f"  to a label: median {median:.0f} ms, 99% within {slow:.0f} ms, at most {slowest:.0f} ms"
        echo = 1000 * np.quantile([*self._echoes.values()], 0.99)
        rest = 1000 * np.quantile([self._labels[id] - each for id, each in self._echoes.items()], 0.99)
        yield f"  through the broker alone: 99% within {echo:.0f} ms; the rest of the way, {rest:.0f} ms"
        yield f"  to a clustering: at most {max(self._clusterings.values()):.1f} s"
        yield f"  when the sending ended: {revisions} clusterings made, backlog {backlog}; {memory:.0f} MB"

    def pages(self) -> Iterator[str]:
        """From asking for a page until its last row or turn is there, while the daemon is idle."""
        address = re.search(r"url=(\S+)", self._daemon.log)[1]
        ends = {
            "all": f"#stream-rows tr:nth-child({len(self._streams)})",
            f"stream={self._streams[0]}": ".turn",
        }
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for place, end in ends.items():
                page, started = browser.new_page(), time.monotonic()
                page.goto(f"{address}#{place}")
                _await_drawn(page, end)
                yield f"  the page #{place}: {time.monotonic() - started:.2f} s"
            started = time.monotonic()
            page.get_by_label("Turns shown").select_option("Infinity")
            _await_drawn(page, ".turn", StreamSettings.window)
            yield f"  all of its turns: {time.monotonic() - started:.2f} s more"

    def _forget(self) -> None:
        self._sent: dict[str, float] = {}  # when, by id
        self._labels: dict[str, float] = {}  # how long each took
        self._clusterings: dict[str, float] = {}  # likewise, for the first that has it
        self._echoes: dict[str, float] = {}  # likewise, for a message behind it that only passes the broker
        self._statuses: Counter[str] = Counter()
        self._revisions = 0

    def _send_round(self, flood: bool) -> None:
        """One segment to each stream, at its own moment."""
        started = time.monotonic()
        for moment, stream in zip([*self._moments, EVERY_SECONDS], [*self._streams, None], strict=True):
            self._collect()
            while flood and self._flooded - self._flood_labels < FLOOD_WAITING:
                self._flooded += 1
                self._flooder.publish(f"streamclust/flood/audio/{self._flooded}", next(self._flood))
            time.sleep(max(0, started + moment - time.monotonic()))
            if stream:
                id = f"timed-{next(self._numbers)}"
                self._sent[id] = time.monotonic()
                self._subscriber.publish(f"streamclust/{stream}/audio/{id}", next(self._clips[stream]))
                self._subscriber.publish(_ECHO, {"type": "echo", "id": id})

    def _await(self, waits: dict[str, float]) -> None:
        wait_for(lambda: self._collect() or len(waits) == len(self._sent), "the daemon", seconds=900)

    def _collect(self) -> None:
        while self._subscriber.messages:
            message = self._subscriber.messages.pop(0)
            event = json.loads(message.payload)
            if event["type"] == "clustering":
                self._revisions += 1
                for id in self._sent.keys() & event["labels"].keys():
                    self._clusterings.setdefault(id, message.timestamp - self._sent[id])
            elif event["type"] == "echo":
                self._echoes[event["id"]] = message.timestamp - self._sent[event["id"]]
            elif event["stream"] == "flood":
                self._flood_labels += 1
            else:
                self._statuses[event["status"]] += 1
                self._labels[event["id"]] = message.timestamp - self._sent[event["id"]]
                if event["status"] != "labelled":  # no clustering will have it
                    self._clusterings[event["id"]] = 0.0


def _await_drawn(page: Page, selector: str, least: int = 1) -> None:
    """Looks at every frame, where a locator would pause for up to half a second."""
    there = "([selector, least]) => document.querySelectorAll(selector).length >= least"
    page.wait_for_function(there, arg=[selector, least])
    page.evaluate("() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")


def long_past(audio: list[bytes]) -> tuple[Stream, Mapping]:
    """A stream that has run for two windows, and its records."""
    stream = Stream()
    for number, each in enumerate(islice(cycle(audio), 2 * StreamSettings.window)):
        stream.feed(Segment(each, f"past-{number}"))
    stream.recluster()
    return stream, stream.take_changes()


@contextmanager
def prepared_site(
    size: int, past: Stream, records: Mapping, audio: list[bytes]
) -> Iterator[tuple[Site, Mosquitto]]:
    """The daemon has its default settings, the dashboard included. Every stream starts from the same past."""
    streams = [f"channel-{number}" for number in range(size)]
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
        flooder = stack.enter_context(closing(Subscriber(broker, ["benchmark/nothing"])))
        done = 2 * StreamSettings.window % len(audio)
        yield Site(daemon, subscriber, flooder, streams, audio[done:] + audio[:done]), broker


def measure(speech: Path) -> Iterator[str]:
    audio = [wav_bytes(samples) for samples in turns(speech)]
    past = long_past(audio)
    with prepared_site(100, *past, audio) as (site, _):
        yield site.start()
        yield from site.run()
    with prepared_site(200, *past, audio) as (site, broker):
        yield site.start()
        yield from site.run()
        yield from site.pages()
        yield from site.run(flood=True)
        broker.settings.append("autosave_interval 0")
        broker.reload()
        yield "With a broker that saves only when it stops:"
        yield from site.run(flood=True)
