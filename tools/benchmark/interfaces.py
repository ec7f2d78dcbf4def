"""Every feature through every interface that offers it, on a little traffic and on a full window of it."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from streamclust import People, Segment, Stream, StreamSettings, assess
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.wav import wav_bytes
from tests.sources.recorders import START, message, metadata, write_call
from tests.sources.uploads import KEY, post, trunk_recorder
from tools.benchmark.traffic import turns
from tools.mosquitto import Daemon, Mosquitto, Subscriber, free_port, wait_for

SIZES = 20, StreamSettings.window  # turns
RECORDING_TURNS = 1000  # at most, in one recording: about an hour
_Steps = Iterator[tuple[str, Callable[[], object]]]  # only the calls are timed


def run(*arguments: object, to: Path | None = None) -> None:
    command = [sys.executable, "-m", "streamclust", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{arguments[0]}: {done.stderr}")
    if to:
        to.write_text(done.stdout)


def python(audio: list[bytes]) -> _Steps:
    stream, segments = Stream(), [Segment(each, str(number)) for number, each in enumerate(audio)]
    yield "Python: `feed` them all", lambda: [stream.feed(each) for each in segments]
    yield "Python: `recluster`", stream.recluster
    labels = stream.clustering.labels
    yield "Python: `assess`", lambda: assess((each, labels.get(each.id, "")) for each in segments)
    yield "Python: `question`", stream.question
    yield "Python: `assign`", lambda: stream.assign([next(iter(labels))], "new")
    yield "Python: `People.enrol`", lambda: People().enrol("Desk", audio[:1])
    records = stream.take_changes()
    yield "Python: `restore`", lambda: Stream.restore("fire", None, None, records)


def offline(folder: Path, spoken: list[np.ndarray]) -> _Steps:
    outputs = "--report", folder / "report.html", "--csv", folder / "turns.csv"
    yield "`replay`", lambda: run("replay", folder / "session", "--json")
    yield "`replay`, with a report and a table", lambda: run("replay", folder / "session", *outputs)
    paused = [np.pad(each, (0, SAMPLE_RATE)) for each in spoken[:RECORDING_TURNS]]
    (recording := folder / "archive.wav").write_bytes(wav_bytes(np.concatenate(paused)))
    yield "`diarize`", lambda: run("diarize", recording, to=folder / "archive.rttm")
    yield "`assess`", lambda: run("assess", recording, folder / "archive.rttm")


def routes(folder: Path, audio: list[bytes], url: str, port: int, subscriber: Subscriber) -> _Steps:
    """Each has a talkgroup of its own, and is timed from the first call to the last label."""

    def labelled(send: Callable[[dict, bytes], object], talkgroup: int, senders: int = 1) -> None:
        calls = [metadata(talkgroup=talkgroup, start_time=START + 10 * each) for each in range(len(audio))]
        with ThreadPoolExecutor(senders) as threads:
            list(threads.map(send, calls, audio))
        wait_for(lambda: len(subscriber.messages) >= len(audio), "the labels")

    def publish(call: dict, wav: bytes) -> None:
        subscriber.publish("tr/audio", message(call, wav))

    for name, step in {
        "`send`": lambda: run("send", folder / "session", "--stream", "fire", "--broker", url),
        "trunk-recorder's plugin": lambda: labelled(publish, 101),
        "Uploads, two at a time": lambda: labelled(
            lambda *call: post(port, trunk_recorder(port, *call)), 102, 2
        ),
        "A watched folder": lambda: labelled(lambda *call: write_call(folder / "calls", *call), 103),
    }.items():
        yield name, step
        if any(event["status"] == "rejected" for event in subscriber.take()):
            raise SystemExit(f"{name}: a call was rejected")


def commands(folder: Path, url: str) -> _Steps:
    run("speakers", "list", "--stream", "fire", "--json", "--broker", url, to=folder / "speakers")
    first, second, *_ = (
        each["speaker"] for each in json.loads((folder / "speakers").read_text())["speakers"]
    )
    fire, voice = ("--stream", "fire"), folder / "session" / "00000.wav"
    for arguments in (
        ("streams",),
        ("history", "--csv"),
        ("speakers list", *fire),
        ("speakers name", first, "Dispatch", *fire),
        ("speakers merge", second, first, "--yes", *fire),
        ("speakers undo", *fire),
        ("speakers assign", "00001", "--to", "new", *fire),
        ("speakers enrol", "Medic", voice, *fire),
        ("speakers export", first, "--out", folder / "exported", *fire),
        ("people enrol", "Engine 4", voice),
        ("speakers forget", first, *fire),
        ("backup", folder / "state.tar"),
    ):
        words = *arguments[0].split(), *arguments[1:], "--broker", url
        yield f"`{arguments[0]}`", lambda words=words: run(*words)
    yield "`restore`", lambda: run("restore", folder / "state.tar", "--state", folder / "restored")


def page(port: int) -> _Steps:
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(f"http://127.0.0.1:{port}/#all")

        def click(target: str, result: str) -> Callable[[], object]:
            return lambda: (tab.locator(target).first.click(), tab.locator(result).first.wait_for())

        yield "Page: a stream", click("#stream-rows a:text-is('fire')", ".turn")
        yield "Page: a search", click("#search button", "#history tbody tr")
        yield "Page: a speaker", click("#speakers a", "#profile-turns tbody tr")
        tab.go_back()
        tab.locator(".turn").first.wait_for()
        yield "Page: a question", click("#start-review", "#asking:not([hidden])")
        yield "Page: an answer, and the next question", click("[data-key=s]", "#agreement:not(:empty)")


def steps(spoken: list[np.ndarray]) -> _Steps:
    audio, port = [wav_bytes(each) for each in spoken], free_port()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name in "session", "calls":
            (folder / name).mkdir()
        for number, each in enumerate(audio):
            (folder / "session" / f"{number:05}.wav").write_bytes(each)
        yield from python(audio)
        yield from offline(folder, spoken)
        broker = Mosquitto(folder / "broker").start()
        stack.callback(broker.stop)
        sources = "--watch", folder / "calls", "--trunk-recorder", "tr", "--record", folder / "recorded"
        env = {"STREAMCLUST_UPLOAD_KEY": KEY, "STREAMCLUST_QUIET_SECONDS": "10"}
        daemon = Daemon(broker.url, folder, "--http", port, *sources, env=env)
        stack.callback(daemon.kill)
        daemon.start()
        subscriber = stack.enter_context(closing(Subscriber(broker, ["+/+/label"])))
        yield from routes(folder, audio, broker.url, port, subscriber)
        yield from page(port)
        yield from commands(folder, broker.url)


def measure(speech: Path) -> Iterator[str]:
    spoken, seconds = list(islice(turns(speech), max(SIZES))), {}
    for size in SIZES:
        for name, step in steps(spoken[:size]):
            started = time.perf_counter()
            step()
            seconds.setdefault(name, []).append(time.perf_counter() - started)
    yield f"| Seconds | {' | '.join(f'{size:,} turns' for size in SIZES)} |"
    for name, taken in seconds.items():
        yield f"| {name} | {' | '.join(f'{each:.2f}' for each in taken)} |"
