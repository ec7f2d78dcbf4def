"""Deaths of the daemon, restarts of the broker, a full disk and floods, against a real mosquitto."""

import asyncio
import itertools
import os
import random
import resource
import signal
import sys
import time
from contextlib import closing

import pytest

from streamclust.agent.daemon import running_daemon
from streamclust.agent.mqtt.connection import Connection
from streamclust.agent.settings import AgentSettings, BrokerSettings, DaemonSettings
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.wav import wav_bytes
from tests.agent.agents import children, planted, until, wait_for_end
from tests.sources.recorders import message, metadata
from tests.synthetic import VOICES, recording, turn_wav
from tools.mosquitto import PATIENCE, Subscriber, wait_for

SEGMENTS, KILLS, BROKER_RESTARTS = 2000, 20, 5
STREAMS = ("fire", "ems")


def distinct_turns(count, length=2 * SAMPLE_RATE):
    voices = (recording(voice, 260) for voice in range(VOICES))
    turns = (each[end - length : end] for each in voices for end in range(length, len(each), length))
    return [wav_bytes(samples) for samples in itertools.islice(turns, count)]


def test_nothing_is_lost_or_counted_twice_through_kills_and_broker_restarts(broker, subscriber, serve):
    chance, daemon = random.Random(4), serve("--method", "mean-shift-cosine")
    turns = distinct_turns(SEGMENTS // len(STREAMS))
    chance.shuffle(turns)
    sent = [(stream, str(number), audio) for number, audio in enumerate(turns) for stream in STREAMS]
    mishaps = ["kill"] * KILLS + ["restart"] * BROKER_RESTARTS
    chance.shuffle(mishaps)
    labels, clusterings, share, struck_at_work = {}, {}, SEGMENTS // len(mishaps), 0

    def collect():
        for event in subscriber.take():
            if event.get("type") == "label":
                # A label may come again, but never differently.
                key, verdict = (event["stream"], event["id"]), (event["status"], event["speaker"])
                assert labels.setdefault(key, verdict) == verdict
            elif event.get("type") == "clustering":
                assert clusterings.setdefault((event["stream"], event["revision"]), event) == event
        return len(labels)

    for number, mishap in enumerate(mishaps):
        for stream, id, audio in sent[number * share : (number + 1) * share]:
            subscriber.publish(f"streamclust/{stream}/audio/{id}", audio)
        moment = number * share + chance.randrange(share // 2)
        wait_for(lambda moment=moment: collect() >= moment, "labels")
        time.sleep(chance.uniform(0, 0.05))
        struck_at_work += collect() < (number + 1) * share
        if mishap == "kill":
            daemon.kill()
            daemon.start(online=False)
        else:
            broker.restart()
    wait_for(lambda: collect() == SEGMENTS, "every label")

    assert struck_at_work >= len(mishaps) / 2
    assert labels.keys() == {(stream, id) for stream, id, _ in sent}
    assert {status for status, _ in labels.values()} <= {"labelled", "no_speech"}
    for stream in STREAMS:
        labelled = {
            id for (name, id), (status, _) in labels.items() if (name, status) == (stream, "labelled")
        }
        assert len(labelled) > 0.9 * len(turns)

        def revisions(stream=stream):
            collect()
            return [event for (name, _), event in sorted(clusterings.items()) if name == stream]

        wait_for(lambda ids=labelled: revisions() and revisions()[-1]["labels"].keys() == ids, "a clustering")
        assert [event["revision"] for event in revisions()] == list(range(1, len(revisions()) + 1))
        assert sum(each["segments"] for each in subscriber.ask(stream, action="list")["speakers"]) == len(
            labelled
        )
        # Speaker ids stand: the first labels and the announced changes add up to every revision.
        standing = {id: labels[stream, id][1] for id in labelled}
        for event in revisions():
            standing |= event["changed"]
            assert event["labels"].items() <= standing.items()


async def test_a_redelivered_segment_does_not_bring_a_forgotten_voice_back(
    broker, subscriber, tmp_path, monkeypatch
):
    settings = DaemonSettings(BrokerSettings(broker.url), AgentSettings(state=tmp_path / "state"))
    with monkeypatch.context() as patch:
        patch.setattr(Connection, "acknowledge", lambda *_: None)  # as if it died just before
        async with running_daemon(settings) as agent:
            await until(lambda: agent.counters.connected)
            subscriber.publish("streamclust/fire/audio/1", turn_wav(0))
            assert (await asyncio.to_thread(subscriber.ask, "fire", action="forget", speaker="S1"))["ok"]
    async with running_daemon(settings):
        assert (await asyncio.to_thread(subscriber.ask, "fire", action="list"))["speakers"] == []
    assert (len(subscriber.received("/label")), len(subscriber.received("/reply"))) == (1, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_stops_acknowledgement_and_says_so(subscriber, serve):
    def fill_disk(daemon):
        room = (daemon.state / "state.db-wal").stat().st_size
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (max(room, 4096), resource.RLIM_INFINITY))

    daemon = serve()
    fill_disk(daemon)
    subscriber.publish("streamclust/fire/audio/first", turn_wav(0))
    assert "disk" in subscriber.wait("/_status/main", where=lambda status: "problem" in status)[0]["problem"]
    assert "nothing is acknowledged" in daemon.log and not subscriber.received("/label")
    assert daemon.stop() == 0

    daemon = serve()
    assert subscriber.wait("/label")[0]["id"] == "first"
    fill_disk(daemon)
    subscriber.publish("streamclust/fire/audio/second", turn_wav(1))
    daemon.wait_for_log("nothing is acknowledged")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    subscriber.wait("/clustering", where=lambda event: event["labels"].keys() == {"first", "second"})
    wait_for(lambda: subscriber.received("/_status/main")[-1] == {"state": "online"})


DECODER_DIES = """
import av
real = av.open
def deadly(file, *more, **options):
    if b"poison" in file.getvalue():
        os.kill(os.getpid(), signal.{})
    return real(file, *more, **options)
av.open = deadly
"""
IMPATIENT = """
from streamclust.agent.work import readers
readers.HUNG_SECONDS = 2
"""


@pytest.mark.parametrize("death", ["SIGSEGV", "SIGKILL", "SIGSTOP"])
def test_audio_that_stops_its_decoder_is_rejected_and_the_daemon_lives(subscriber, serve, tmp_path, death):
    fault = DECODER_DIES.format(death) + IMPATIENT * (death == "SIGSTOP")
    daemon = serve("--trunk-recorder", "tr", env=planted(tmp_path, fault))
    for id, audio in {"before": turn_wav(0), "poison": b"poison", "after": turn_wav(1)}.items():
        subscriber.publish(f"streamclust/fire/audio/{id}", audio)
    subscriber.publish("tr/audio", message(metadata(), b"poison"))
    labels = subscriber.wait("/label", 4)
    statuses = {label["id"]: label["status"] for label in labels if label["stream"] == "fire"}
    assert statuses == {"before": "labelled", "poison": "rejected", "after": "labelled"}
    assert sum("died 3 times" in (label["reason"] or "") for label in labels) == 2
    reply = subscriber.ask("fire", action="enrol", name="Engine 1", audio_base64=["cG9pc29u"])
    assert ("died 3 times" in reply["error"], daemon.process.poll()) == (True, None)


KILLED_AT_EACH_LABEL = """
from streamclust.stream.engine import Stream
Stream.add = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
from streamclust.cli.app import main
main()
"""


def test_a_call_that_is_in_hand_at_many_kills_is_still_labelled(subscriber, serve):
    daemon = serve()
    daemon.stop()
    subscriber.publish("streamclust/fire/audio/unlucky", turn_wav(0))
    command = daemon.command
    daemon.command = [command[0], "-c", f"import os, signal{KILLED_AT_EACH_LABEL}", *command[3:]]
    for _ in range(3):
        assert daemon.start(online=False).process.wait(PATIENCE) == -signal.SIGKILL
    daemon.command = command
    daemon.start()
    assert [label["status"] for label in subscriber.wait("/label")] == ["labelled"]


def test_a_killed_reader_is_replaced_and_none_outlives_the_daemon(subscriber, serve):
    daemon = serve()
    for number in range(4):
        (reader,) = children(daemon.process)
        os.kill(reader, signal.SIGKILL)
        subscriber.publish(f"streamclust/fire/audio/{number}", turn_wav(number))
        assert subscriber.wait("/label", number + 1)[-1]["status"] == "labelled"
    (reader,) = children(daemon.process)
    daemon.kill()
    wait_for_end(reader)


def test_a_reader_that_stops_while_idle_is_replaced_even_if_the_message_fills_its_socket(
    subscriber, serve, tmp_path
):
    daemon = serve(env=planted(tmp_path, IMPATIENT))
    subscriber.publish("streamclust/fire/audio/first", turn_wav(0))
    subscriber.wait("/label")
    (reader,) = children(daemon.process)
    os.kill(reader, signal.SIGSTOP)
    subscriber.publish("streamclust/fire/audio/large", turn_wav(1) + bytes(2**22))
    assert subscriber.wait("/label", 2)[-1]["status"] == "labelled"


def test_a_reader_that_hangs_as_it_starts_stops_the_daemon(subscriber, serve, tmp_path):
    daemon = serve(env=planted(tmp_path, f"{IMPATIENT}if sys.flags.safe_path: signal.pause()"))
    subscriber.publish("streamclust/fire/audio/waiting", turn_wav(0))
    assert (daemon.process.wait(PATIENCE), "cannot start" in daemon.log) == (1, True)


def test_a_reader_that_cannot_start_stops_the_daemon_and_rejects_nothing(subscriber, serve, tmp_path):
    daemon = serve(env=planted(tmp_path, "if sys.flags.safe_path: os._exit(7)"))
    subscriber.publish("streamclust/fire/audio/waiting", turn_wav(0))
    assert daemon.process.wait(PATIENCE) == 1
    assert "cannot start (exit status 7)" in daemon.log
    (tmp_path / "sitecustomize.py").unlink()
    daemon.start()
    assert [label["status"] for label in subscriber.wait("/label")] == ["labelled"]


def test_an_event_that_the_broker_will_not_take_does_not_block_the_rest(stopped_broker, serve):
    stopped_broker.settings = ["max_packet_size 1000"]
    with closing(Subscriber(stopped_broker.start())) as subscriber:
        daemon = serve()
        subscriber.publish("streamclust/fire/segment", {"audio_base64": "", "meta": "x" * 900})
        subscriber.publish("streamclust/fire/audio/next", b"junk")
        assert [label["id"] for label in subscriber.wait("/label")] == ["next"]
        assert "max_packet_size" in daemon.log


@pytest.mark.parametrize(("qos", "spool_turns", "dropped"), [(0, 100, 0), (0, 5, 13), (1, 5, 0)])
async def test_a_flood_is_spooled_or_left_to_the_broker_or_counted(stopped_broker, qos, spool_turns, dropped):
    stopped_broker.settings = ["max_inflight_messages 0"]
    turns = distinct_turns(20)
    room = {"backlog_bytes": 2 * len(turns[0]), "spool_bytes": spool_turns * len(turns[0])}
    with closing(Subscriber(stopped_broker.start())) as subscriber:
        async with running_daemon(DaemonSettings(BrokerSettings(stopped_broker.url), **room)) as agent:
            await until(lambda: agent.counters.connected)

            def flood(_stream):  # on the worker's thread, so that nothing is worked off meanwhile
                for number, audio in enumerate(turns):
                    subscriber.publish(f"streamclust/fire/audio/{number}", audio, qos).wait_for_publish()
                wait_for(lambda: agent.waiting + agent.counters.dropped >= (6 if qos else 19))
                time.sleep(0.2)

            await agent.read_stream("fire", flood)
            labels = await asyncio.to_thread(subscriber.wait, "/label", len(turns) - dropped)
            await until(lambda: subscriber.received("/_status/main")[-1].get("dropped", 0) == dropped)
    assert [label["id"] for label in labels] == [str(number) for number in range(len(turns) - dropped)]
    assert "rejected" not in {label["status"] for label in labels}


async def test_a_stop_first_labels_what_the_broker_does_not_keep(stopped_broker):
    stopped_broker.settings, turns = [], distinct_turns(20)
    with closing(Subscriber(stopped_broker.start())) as subscriber:
        async with running_daemon(DaemonSettings(BrokerSettings(stopped_broker.url))) as agent:
            await until(lambda: agent.counters.connected)

            def hold_up(_stream):  # the worker's thread, until all are queued
                for number, audio in enumerate(turns):
                    subscriber.publish(f"streamclust/fire/audio/{number}", audio, qos=0)
                wait_for(lambda: agent.waiting >= len(turns) - 1)

            await agent.read_stream("fire", hold_up)
            await asyncio.sleep(0.02)
        assert len(subscriber.wait("/label", len(turns))) == len(turns)
