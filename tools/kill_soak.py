"""Kills `streamclust serve` again and again while calls come over MQTT, by upload and in a folder.

    python -m tools.kill_soak SPEECH_DIR [--kills 200]

It fails unless every call is labelled, and each stream has taken each of its calls in exactly once. An upload
is sent again until it is answered, as trunk-recorder does.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPException
from pathlib import Path

from streamclust.agent.client import Client
from streamclust.agent.messages import DaemonControl
from streamclust.agent.settings import BrokerSettings
from tests.sources.recorders import START, message, metadata, write_call
from tests.sources.uploads import KEY, post, sdrtrunk, trunk_recorder
from tools.mosquitto import Daemon, Mosquitto, Subscriber, free_port, wait_for
from tools.soak import cut_turns

ROUTES = {101: "MQTT", 102: "upload", 103: "folder"}  # by talkgroup
CALLS_A_LIFE = 12  # on each route
LONG_LIFE_EVERY = 5  # kills; a watched file must lie still for 3 s before it is read


def upload(port, call, wav):
    fields = {
        "dateTime": call["start_time"],
        "talkgroup": 102,
        "systemLabel": "county",
        "frequency": call["freq"],
    }
    request = trunk_recorder(port, call, wav) if call["start_time"] % 20 else sdrtrunk(port, wav, **fields)

    def taken():
        with suppress(OSError, HTTPException):
            return post(port, request)[0] == 200

    wait_for(taken, "an upload to be taken")


def soak(folder, turns, kills):
    """Return what went wrong, and how many kills struck while each route had calls without a label."""
    chance, port, sent, struck = random.Random(0), free_port(), defaultdict(set), Counter()
    labels, verdicts, reported = defaultdict(set), {}, defaultdict(set)
    with ExitStack() as stack:
        broker = Mosquitto(folder / "broker").start()
        stack.callback(broker.stop)
        (calls := folder / "calls").mkdir()
        options = "--http", port, "--watch", calls, "--backfill", "--trunk-recorder", "tr"
        daemon = Daemon(broker.url, folder, *options, env={"STREAMCLUST_UPLOAD_KEY": KEY})
        stack.callback(daemon.kill)
        subscriber = stack.enter_context(closing(Subscriber(broker, ["+/+/label", "+/+/turn"])))
        uploader = stack.enter_context(ThreadPoolExecutor(2))

        def waiting():
            for event in subscriber.take():
                if event["type"] == "turn":
                    reported[event["stream"], event["id"]].add(json.dumps(event))
                else:
                    labels[event["stream"]].add(event["id"])
                    verdicts[event["stream"], event["id"]] = event["status"]
                    if event["status"] == "rejected":
                        print(f"{event['stream']}: {event['id']} was rejected: {event['reason']}", flush=True)
            return {
                route: len(sent[f"county-{group}"] - labels[f"county-{group}"])
                for group, route in ROUTES.items()
            }

        for life in range(kills):
            daemon.start()
            before = waiting()["folder"]
            if life % LONG_LIFE_EVERY == LONG_LIFE_EVERY - 1:
                wait_for(lambda before=before: waiting()["folder"] < before, "the folder's calls")
            for number in range(life * CALLS_A_LIFE, (life + 1) * CALLS_A_LIFE):
                for group in ROUTES:
                    call, wav = (
                        metadata(talkgroup=group, start_time=START + 10 * number),
                        turns[number % len(turns)],
                    )
                    sent[f"county-{group}"].add(f"{group}-{call['start_time']}_{call['freq']}-1")
                    if group == 101:
                        subscriber.publish("tr/audio", message(call, wav))
                    elif group == 102:
                        uploader.submit(upload, port, call, wav)
                    else:
                        write_call(calls, call, wav)
            time.sleep(chance.uniform(0, 0.3))
            daemon.kill()
            struck.update(route for route, count in waiting().items() if count)
        daemon.start()
        wait_for(lambda: not any(waiting().values()), "every label")
        labelled = {key for key, status in verdicts.items() if status == "labelled"}
        wait_for(lambda: waiting() and reported.keys() == labelled, "every turn")
        with Client(BrokerSettings(broker.url)) as client:
            (reply,) = client.request_all(DaemonControl(action="streams"))
            history = [(turn.stream, turn.id) for turn, _ in client.history(DaemonControl(action="history"))]
    checks = {
        "a label of a call that was not sent": labels != sent,
        "a rejection": "rejected" in verdicts.values(),
        "a call counted twice": {each.stream: each.segments for each in reply.streams}
        != {name: len(ids) for name, ids in sent.items()},
        "two different turns of one call": any(len(events) > 1 for events in reported.values()),
        "a history that is not the labels": sorted(history) != sorted(labelled),
    }
    return [fault for fault, found in checks.items() if found], struck


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path, metavar="SPEECH_DIR")
    parser.add_argument("--kills", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        faults, struck = soak(Path(folder), cut_turns(options.speech), options.kills)
    print(f"{options.kills} kills, {options.kills * CALLS_A_LIFE:,} calls a route; struck: {dict(struck)}")
    print("Found:", "; ".join(faults) or "nothing lost, and nothing counted twice")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
