"""What brokers, twins and clocks used to lose in silence."""

import asyncio
import json
import re
import socket
import threading
import time
from contextlib import ExitStack, closing, suppress
from urllib.error import HTTPError
from urllib.request import urlopen

import jinja2
import pytest
from paho.mqtt.client import topic_matches_sub

from streamclust import Agent
from streamclust.agent.daemon import running_daemon
from streamclust.agent.messages import Control
from streamclust.agent.mqtt import connection
from streamclust.agent.settings import AgentSettings, BrokerSettings, DaemonSettings
from streamclust.agent.state import clock
from streamclust.agent.topics import Topics
from tests.agent.agents import arrivals, run_through, until
from tests.synthetic import conversation, turn_wav
from tools.mosquitto import PATIENCE, Subscriber, free_port, wait_for

DAY = 86_400


def get(port, path):
    try:
        with urlopen(f"http://127.0.0.1:{port}{path}") as answer:
            return answer.status, answer.read().decode()
    except HTTPError as refusal:
        return refusal.code, refusal.read().decode()


def warned(subscriber, text):
    return subscriber.wait("/_status/main", where=lambda status: text in str(status.get("warnings")))


@pytest.fixture
def stock(stopped_broker):
    """A subscriber to mosquitto with its defaults."""
    stopped_broker.settings = []
    with closing(Subscriber(stopped_broker.start(), ["+/_status/+", "+/+/label"])) as subscriber:
        yield subscriber


async def test_a_burst_through_stock_mosquitto_is_labelled_whole(stopped_broker, stock):
    async with running_daemon(DaemonSettings(BrokerSettings(stopped_broker.url))) as agent:
        await until(lambda: agent.counters.connected)

        def burst(_stream):  # on the worker's thread, so that nothing is acknowledged meanwhile
            sent = [stock.publish(f"streamclust/fire/audio/{number}", b"junk") for number in range(2500)]
            sent[-1].wait_for_publish()

        await agent.read_stream("fire", burst)
        await until(lambda: agent.counters.segments.total() == 2500)
        assert not agent.counters.problems() and not agent.counters.risks


def test_what_stock_mosquitto_loses_is_shown_with_the_remedy(stopped_broker, stock, serve):
    daemon = serve("--http", port := free_port())
    stock.publish("streamclust/fire/audio/0", b"junk", qos=0)
    warned(stock, "QoS 0")
    status, text = get(port, "/healthz")
    assert (status, "send at QoS 1" in json.loads(text)["warnings"][0]) == (200, True)

    daemon.stop()
    [stock.publish(f"streamclust/fire/audio/{number}", b"junk") for number in range(1100)][
        -1
    ].wait_for_publish()
    daemon.start()
    warned(stock, "all that mosquitto keeps by default")

    stopped_broker.restart()
    warned(stock, "lost our session")
    status, text = get(port, "/healthz")
    assert (status, "service/mosquitto.conf" in text) == (503, True)
    assert 'streamclust_losses_total{kind="session"} 1.0' in get(port, "/metrics")[1]


def test_a_packet_limit_under_a_long_call_is_shown(stopped_broker, serve):
    stopped_broker.settings = ["max_packet_size 2000000"]
    with closing(Subscriber(stopped_broker.start())) as subscriber:
        serve()
        warned(subscriber, "a call of over 47 s")


class Relay:
    """Between a client and the broker. `passes` sees what the client sends, and may hang up or swallow it."""

    def __init__(self, broker, passes):
        self._server, self._broker, self._passes = socket.create_server(("127.0.0.1", 0)), broker, passes
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._server.accept()
                broker = socket.create_connection(("127.0.0.1", self._broker.port))
                for ends in (client, broker, self._passes), (broker, client, lambda data: data):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    @staticmethod
    def _copy(source, target, passes):
        with source, suppress(OSError):
            while (data := source.recv(2**16)) and (data := passes(data)) is not None:
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


def is_version_5(data):
    return data.startswith(b"\x10") and b"MQTT\x05" in data


@pytest.mark.parametrize("to_version_5", ["answers", "hangs up", "says nothing"])
async def test_a_label_outlasts_any_number_of_disconnects(broker, subscriber, monkeypatch, to_version_5):
    cuts = []

    def passes(data):
        if is_version_5(data) and to_version_5 != "answers":
            return b"" if to_version_5 == "says nothing" else None
        if b"/label" in data and len(cuts) < 7:
            return cuts.append(data)
        return data

    monkeypatch.setattr(connection, "_ANSWER_SECONDS", 0.2 if to_version_5 == "says nothing" else PATIENCE)
    with closing(Relay(broker, passes)) as relay:
        async with running_daemon(DaemonSettings(BrokerSettings(relay.url))) as agent:
            await until(lambda: agent.counters.connected)
            assert ("protocol" in agent.counters.risks) == (to_version_5 != "answers")
            subscriber.publish("streamclust/fire/audio/1", turn_wav(0))
            assert (await asyncio.to_thread(subscriber.wait, "/label"))[0]["id"] == "1"
    assert len(cuts) == 7


async def test_without_mqtt_5_a_large_event_that_ends_every_connection_is_given_up_aloud(stopped_broker):
    stopped_broker.settings = ["max_packet_size 40100"]
    with closing(Subscriber(stopped_broker.start())) as subscriber:
        async with running_daemon(DaemonSettings(BrokerSettings(stopped_broker.url), mqtt_5=False)) as agent:
            await until(lambda: agent.counters.connected)
            subscriber.publish("streamclust/fire/segment", {"audio_base64": "", "meta": "x" * 40000})
            subscriber.publish("streamclust/fire/audio/next", b"junk")
            assert (await asyncio.to_thread(subscriber.wait, "/label"))[0]["id"] == "next"
            assert "max_packet_size" in agent.counters.problems()[0]


@pytest.mark.parametrize("id", ["", "/17", "/a/b", "/a/b/c/d"])
def test_every_audio_topic_has_one_subscription_under_either_rule_for_wildcards(id):
    topic = f"streamclust/fire/audio{id}"
    standard = [each for each in Topics("streamclust").inputs() if topic_matches_sub(each, topic)]
    on_aws = [each for each in standard if each.count("/") <= topic.count("/")]  # a/# does not match a
    assert len(standard) == len(on_aws) == 1


def test_the_session_of_the_first_release_brings_no_copies(broker, subscriber, serve):
    Subscriber(broker, ["streamclust/+/audio/#"], session="streamclust:main").close()
    serve()
    for id in "12":
        subscriber.publish(f"streamclust/fire/audio/{id}", b"junk")
    assert [label["id"] for label in subscriber.wait("/label", 2)] == ["1", "2"]


def test_a_second_daemon_of_the_same_name_refuses_to_start(subscriber, serve):
    first = serve()
    second = serve(name="second", online=False)
    assert second.process.wait(PATIENCE) == 1 and "a daemon named 'main' is running" in second.log
    assert subscriber.received("/_status/main") == [{"state": "online"}] and "waiting" not in first.log
    first.stop()
    subscriber.publish("streamclust/_status/main", {"state": "online"}, retain=True).wait_for_publish()
    second.start()  # an old status stops nobody


def test_health_fails_while_the_watched_folder_is_gone_or_recording_fails(subscriber, serve, tmp_path):
    (calls := tmp_path / "calls").mkdir()
    serve("--http", port := free_port(), "--watch", calls, "--record", tmp_path / "recording")
    for number, (folder, cause) in enumerate(
        [(calls, "cannot watch"), (tmp_path / "recording", "not being recorded")]
    ):
        away = folder.rename(tmp_path / "away")
        subscriber.publish("streamclust/fire/audio", turn_wav(0, number))
        warned(subscriber, cause)
        assert (get(port, "/healthz")[0], cause in get(port, "/healthz")[1]) == (503, True)
        away.rename(folder)
        subscriber.publish("streamclust/fire/audio", turn_wav(1, number))
        wait_for(lambda: get(port, "/healthz")[0] == 200, "health")


@pytest.mark.parametrize("days", [31, -31])
async def test_a_clock_that_is_wrong_for_a_while_erases_nobody(tmp_path, monkeypatch, days):
    settings, right = AgentSettings(state=tmp_path), time.time

    async def speakers(agent):
        await agent.drain()
        return len((await agent.request("fire", Control(action="list"))).speakers)

    await run_through(arrivals(2, 3), settings)
    monkeypatch.setattr(time, "time", lambda: right() + days * DAY)
    async with Agent(asyncio.Queue(), settings=settings).running() as agent:
        for each in arrivals(3, 3)[2::3]:
            await agent.inbox.put(each)
        assert await speakers(agent) == 3
        monkeypatch.setattr(time, "time", right)
        assert await speakers(agent) == 3
        monkeypatch.setattr(time, "time", lambda: right() + 62 * DAY)
        assert await speakers(agent) == 3
        monkeypatch.setattr(clock, "_PROOF_SECONDS", 0)  # as when it has lasted
        assert await speakers(agent) == 0


async def test_after_a_long_stop_the_old_voices_expire_and_the_new_ones_do_not(tmp_path, monkeypatch):
    settings, right = AgentSettings(state=tmp_path), time.time
    await run_through(arrivals(2, 3), settings)
    monkeypatch.setattr(time, "time", lambda: right() + 40 * DAY)
    await run_through(arrivals(3, 3)[2::3], settings)
    monkeypatch.setattr(clock, "_PROOF_SECONDS", 0)
    assert (await run_through([], settings))[-1].labels.keys() == {"2-0", "2-1", "2-2"}


def test_home_assistant_is_told_the_last_speaker_the_estimate_and_the_health(broker, subscriber, serve):
    def shown():
        with ExitStack() as stack:
            device = stack.enter_context(closing(Subscriber(broker, ["homeassistant/#"])))
            config = device.wait("/config")[-1]  # a start announces it again
            assert re.fullmatch(r"homeassistant/device/[\w-]+/config", device.messages[0].topic, re.ASCII)
            values = {}
            for key, each in (config["components"] | {"online": config["availability"][0]}).items():
                state = stack.enter_context(
                    closing(Subscriber(broker, [each.get("state_topic") or each["topic"]]))
                )
                values[key] = jinja2.Template(each["value_template"]).render(value_json=state.wait("")[-1])
        return values

    stream = "fire {{ 1 }} é"
    daemon = serve("--home-assistant")
    clustering = subscriber.send_turns(stream, conversation(2, 6))
    first, last = clustering["labels"]["0-0"], clustering["labels"]["1-11"]
    subscriber.ask(stream, action="name", speaker=last, name="Desk {{ 2 }}")
    subscriber.publish(f"streamclust/{stream}/audio", b"junk")
    quality = subscriber.received("/quality")[-1]
    expected = {
        "speaker": "Desk {{ 2 }}",
        "k": str(quality["k"]),
        "usable": "ON" if quality["usable"] else "OFF",
    }
    wait_for(lambda: shown() == expected | {"problem": "ON", "online": "online"}, "the sensors")
    subscriber.ask(stream, action="forget", speaker=last)
    daemon.kill()
    daemon.start()
    wait_for(lambda: shown()["speaker"] == first, "the name to go")
    daemon.stop()
    with closing(Subscriber(broker, ["+/+/summary", "homeassistant/#"])) as device:
        serve()
        wait_for(lambda: sum(not each.payload for each in device.messages) == 2, "both to be cleared")
