"""Sends many segments through mosquitto to `streamclust serve`, and shows whether it stops growing.

    python -m tools.soak SPEECH_DIR [--segments 200000] [--streams 2] [--window 2500]

SPEECH_DIR holds <speaker>/**/<audio files>, with more speech than one window needs. The speech is cut
into turns, which each stream hears over and over under new ids. It fails if a label is missing, or if
memory or the database is much larger in the last quarter than in the second.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from streamclust.agent.settings import AgentSettings
from streamclust.audio.decode import AUDIO_SUFFIXES, decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.wav import wav_bytes
from streamclust.stream.settings import StreamSettings
from tools.mosquitto import Daemon, Mosquitto, Subscriber, wait_for

TURN_SAMPLES = 2 * SAMPLE_RATE
IN_FLIGHT = 100  # segments sent and not yet labelled
ROWS = 20
ALLOWED_GROWTH = 1.1


def cut_turns(folder):
    turns = []
    for path in sorted(path for path in folder.glob("*/**/*") if path.suffix[1:] in AUDIO_SUFFIXES):
        samples = decode(path.read_bytes())
        starts = range(0, len(samples) - TURN_SAMPLES + 1, TURN_SAMPLES)
        turns += [wav_bytes(samples[start : start + TURN_SAMPLES]) for start in starts]
    random.Random(0).shuffle(turns)
    return turns


def soak(daemon, subscriber, turns, segments, streams):
    """Print a table as it goes. Return its sizes, and each segment's status."""
    statuses, sizes, started = {}, [], time.monotonic()

    def labelled():
        statuses.update((label["id"], label["status"]) for label in subscriber.take())
        return len(statuses)

    print("| Segments | Seconds | Memory, MB | Database, MB |\n| ---: | ---: | ---: | ---: |")
    for number in range(segments):
        wait_for(lambda sent=number: sent - labelled() < IN_FLIGHT, "labels")
        audio = turns[number // streams % len(turns)]
        subscriber.publish(f"streamclust/soak-{number % streams}/audio/{number}", audio)
        if (number + 1) % (segments // ROWS) == 0:
            sizes.append(daemon.megabytes())
            row = (
                f"{number + 1:,}",
                f"{time.monotonic() - started:.0f}",
                *(f"{size:.1f}" for size in sizes[-1]),
            )
            print("|", " | ".join(row), "|", flush=True)
    wait_for(lambda: labelled() == segments, "the last labels")
    return sizes, statuses


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path, metavar="SPEECH_DIR")
    parser.add_argument("--segments", type=int, default=200_000)
    parser.add_argument("--streams", type=int, default=2)
    parser.add_argument("--window", type=int, default=StreamSettings.window)
    options = parser.parse_args()
    if options.segments < 4 * options.streams * options.window:
        parser.error("the windows must be full after a quarter of the segments")
    turns = cut_turns(options.speech)
    if len(turns) < 1.1 * options.window:
        parser.error(f"{len(turns)} turns are too few for this window: they would come back as duplicates")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = Mosquitto(folder / "broker").start()
        stack.callback(broker.stop)
        settings = [
            "--window",
            options.window,
            "--quiet-seconds",
            AgentSettings.quiet_seconds,
            "--history-turns",  # so that it is full in time
            options.segments // 8,
            "--http",
            "off",
        ]
        daemon = Daemon(broker.url, folder, *settings)
        stack.callback(daemon.kill)
        subscriber = stack.enter_context(closing(Subscriber(broker, ["+/+/label"])))
        sizes, statuses = soak(daemon.start(), subscriber, turns, options.segments, options.streams)
    print(f"\n{len(statuses):,} labels from {len(turns):,} turns: {dict(Counter(statuses.values()))}")
    growths = [
        max(each[-ROWS // 4 :]) / max(each[ROWS // 4 : ROWS // 2]) for each in zip(*sizes, strict=True)
    ]
    print("Last quarter against the second: memory x{:.2f}, database x{:.2f}".format(*growths))
    sys.exit(max(growths) > ALLOWED_GROWTH)


if __name__ == "__main__":
    main()
