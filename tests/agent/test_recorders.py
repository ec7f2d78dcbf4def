"""The daemon with trunk-recorder's plugin, a watched folder and a recording."""

import asyncio
import json
from contextlib import closing

import numpy as np

from streamclust.agent.agent import Agent
from streamclust.agent.settings import AgentSettings
from streamclust.agent.tasks import background
from streamclust.agent.watching import Watching
from streamclust.audio.wav import wav_bytes
from streamclust.sources import watch
from streamclust.sources.talkgroups import Talkgroups
from tests.agent.agents import next_event
from tests.sources.recorders import START, message, metadata, write_call
from tests.synthetic import turn, turn_wav
from tools.mosquitto import Subscriber


def test_calls_are_cut_grouped_labelled_and_recorded_for_replay(subscriber, serve, cli, tmp_path):
    recording = tmp_path / "recording"
    daemon = serve(
        "--trunk-recorder", "radio/", "--group", "fire=101", "--ignore", "9", "--record", recording
    )
    wav = wav_bytes(np.concatenate([turn(0), turn(1)]))
    subscriber.publish("radio/audio", message(metadata([0, 4], talkgroup=9), wav), qos=0)
    subscriber.publish("radio/audio", b"not a call", qos=0)
    subscriber.publish("radio/audio", message(metadata([0, 4], [41, 42], talkgroup=101), wav), qos=0)
    unreadable, *labels = subscriber.wait("/label", 3)
    assert unreadable["status"] == "rejected"
    assert [(each["stream"], each["radio_id"], each["source"]["start"]) for each in labels] == [
        ("fire", "41", 0),
        ("fire", "42", 4),
    ]
    daemon.stop()
    replayed = map(json.loads, cli("replay", recording, "--json").out.splitlines())
    assert [each["id"] for each in replayed if each["type"] == "label"] == [each["id"] for each in labels]


def test_labels_committed_with_no_broker_go_out_after_a_kill(stopped_broker, serve, tmp_path):
    write_call(tmp_path / "calls", metadata(), turn_wav(0))
    with closing(Subscriber(stopped_broker.start(), session="patient")) as subscriber:
        stopped_broker.stop()
        daemon = serve("--watch", tmp_path / "calls", "--backfill", online=False)
        daemon.wait_for_log("event=label")
        daemon.kill()
        stopped_broker.start()
        daemon = serve()
        assert subscriber.wait("/label")[0]["status"] == "labelled"
        assert "event=label" not in daemon.log


async def test_a_watch_starts_from_now_and_reads_each_call_once_across_restarts(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "SETTLE_SECONDS", 0.05)
    monkeypatch.setattr("streamclust.agent.watching._POLL_SECONDS", 0.02)
    calls, settings = tmp_path / "calls", AgentSettings(state=tmp_path / "state")

    def write(number):
        write_call(calls, metadata(start_time=START + number), turn_wav(0, number), number)

    async def watch_until(number, backfill=False):
        """The calls that one life of the daemon reads, up to one that is written during it."""
        events, read = asyncio.Queue(), []
        async with Agent(asyncio.Queue(), events, settings).running() as agent:
            watching = Watching(calls, agent)
            await watching.open(Talkgroups(), backfill)
            await watching.prune()
            async with background(watching.run()):
                await asyncio.sleep(0.05)  # files' times come from a coarser clock
                write(number)
                while number not in read:
                    read.append(int((await next_event(events, "label")).id.split("-")[1][:10]) - START)
        return read

    write(0)
    assert await watch_until(1) == [1]
    write(2)
    assert await watch_until(3) == [2, 3]
    assert await watch_until(4, backfill=True) == [0, 4]
