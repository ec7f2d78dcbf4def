"""`streamclust serve` as a process, against a real mosquitto."""

import base64
import hashlib
import json
import subprocess
from contextlib import closing

import pytest

from streamclust.agent.settings import Shard
from streamclust.audio.limits import MAX_BYTES
from streamclust.audio.wav import wav_bytes
from tests.synthetic import conversation, turn_wav
from tools.mosquitto import Subscriber, shipped_settings

ONLINE, OFFLINE = {"state": "online"}, {"state": "offline"}


def retained(broker, topic):
    with closing(Subscriber(broker, [topic])) as latecomer:
        return latecomer.wait(topic)[0]


@pytest.mark.parametrize("settings", [[], shipped_settings()], ids=["mosquitto's defaults", "ours"])
def test_speech_from_mosquitto_pub_yields_labels_and_a_retained_clustering(
    settings, stopped_broker, serve, tmp_path, request
):
    stopped_broker.settings = settings
    broker = stopped_broker.start()
    subscriber = Subscriber(broker)
    request.addfinalizer(subscriber.close)
    daemon, turns = serve(), conversation(voices=3, turns_each=6)
    publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port)]
    for number, (_, samples) in enumerate(turns):
        (tmp_path / "turn.wav").write_bytes(wav_bytes(samples))
        topic = f"streamclust/fire/audio/{number}"
        subprocess.run(
            [*publish, "-q", str(number % 2), "-t", topic, "-f", tmp_path / "turn.wav"], check=True
        )
    labels = subscriber.wait("/label", len(turns))
    assert {label["status"] for label in labels} == {"labelled"}
    assert labels[0]["source"] == {"topic": "streamclust/fire/audio/0", "start": 0.0, "end": 4.0}
    subscriber.wait("/clustering", where=lambda event: len(event["labels"]) == len(turns))
    if not settings:  # our settings raise QoS 0 to 1
        subscriber.wait("/_status/main", where=lambda status: "warnings" in status)
    status = retained(broker, "streamclust/_status/main")
    assert ["QoS 0" in each for each in status.pop("warnings", [])] == ([] if settings else [True])
    assert status == ONLINE

    assert daemon.stop() == 0
    assert retained(broker, "streamclust/_status/main") == OFFLINE
    clustering = retained(broker, "streamclust/fire/clustering")
    pairs = {(voice, clustering["labels"][str(number)]) for number, (voice, _) in enumerate(turns)}
    assert len(pairs) == len({speaker for _, speaker in pairs}) <= 4  # no speaker holds two voices
    gate = {"stream": "fire", "revision": clustering["revision"]}
    assert retained(broker, "streamclust/fire/quality") == clustering["quality"] | gate
    assert "Traceback" not in daemon.log


def test_every_message_gets_a_label_and_the_stream_carries_on(subscriber, serve):
    daemon, speech = serve("--log-format", "json"), turn_wav(0)
    segment = {"audio_base64": base64.encodebytes(turn_wav(1)).decode(), "id": 7, "radio_id": 41}
    sent = [
        ("fire/audio/junk", b"not audio"),
        ("fire/audio/huge", bytes(MAX_BYTES + 1)),
        ("fire/segment", b"{"),
        ("fire/segment", {"id": "no-audio"}),
        ("fire/audio/" + "x" * 65, speech),
        ("fire/audio", speech),
        ("fire/segment", segment | {"time": "2027-01-15T08:00:00Z", "meta": {"site": [1]}}),
        ("_private/audio/1", speech),
    ]
    for topic, payload in sent:
        subscriber.publish(f"streamclust/{topic}", payload)
    *faulty, unnamed, described = subscriber.wait("/fire/label", 7)
    for label, cause in zip(faulty, ["decoded", "32 MB", "JSON", "audio_base64", "64"], strict=True):
        assert label["status"] == "rejected" and cause in label["reason"]
    assert faulty[3]["id"] == "no-audio"
    assert (unnamed["status"], unnamed["id"]) == ("labelled", hashlib.sha256(speech).hexdigest()[:16])
    assert [described[key] for key in ("id", "radio_id", "time", "meta")] == ["7", "41", 1.8e9, {"site": [1]}]
    assert "stream name" in subscriber.wait("/_private/label")[0]["reason"]
    assert [json.loads(line)["event"] for line in daemon.log.splitlines()].count("label") == len(sent)


def test_names_stay_text(subscriber, serve):
    stream, id = "..'); DROP TABLE records;-- \u202e%s", '../../a b"=\\'
    daemon = serve()
    subscriber.publish(f"streamclust/{stream}/audio/{id}", turn_wav(0))
    label = subscriber.wait(f"/{stream}/label")[0]
    assert (label["stream"], label["id"], label["status"]) == (stream, id, "labelled")
    assert f"stream={json.dumps(stream)} id={json.dumps(id)}" in daemon.log
    daemon.stop()
    serve()
    assert len(subscriber.ask(stream, action="list")["speakers"]) == 1


def test_waits_for_an_absent_broker_and_repeats_what_a_forgetful_one_lost(stopped_broker, serve):
    broker = stopped_broker
    broker.settings = []  # mosquitto's defaults: nothing survives its restart
    daemon = serve(online=False)
    daemon.wait_for_log("waiting for the broker")
    broker.start()
    daemon.wait_for_log("online")
    with closing(Subscriber(broker)) as subscriber:
        clustering = subscriber.send_turns("fire", conversation(2, 1))
    broker.restart()
    assert retained(broker, "streamclust/fire/clustering") == clustering


def test_the_will_says_offline_and_what_came_meanwhile_is_labelled(subscriber, serve):
    serve().kill()
    assert subscriber.wait("/_status/main", 2) == [ONLINE, OFFLINE]
    subscriber.publish("streamclust/fire/audio/late", turn_wav(0), qos=0)
    serve()
    assert subscriber.wait("/label")[0]["id"] == "late"


def test_retained_input_is_not_acted_on_again_at_each_start(subscriber, serve):
    subscriber.publish("streamclust/fire/control", {"action": "forget", "speaker": "S1"}, retain=True)
    subscriber.publish("streamclust/fire/audio/kept", turn_wav(0), retain=True).wait_for_publish()
    for _ in range(2):
        daemon = serve()
        assert len(subscriber.ask("fire", action="list")["speakers"]) == 1
        daemon.stop()
    assert (len(subscriber.received("/label")), len(subscriber.received("/reply"))) == (1, 2)


def test_two_instances_split_the_streams(subscriber, serve):
    daemons = [serve("--shard", f"{number}/2", name=f"shard-{number}") for number in (1, 2)]
    streams = [f"talkgroup-{number}" for number in range(8)]
    for stream in streams:
        subscriber.publish(f"streamclust/{stream}/audio/1", turn_wav(0))
    subscriber.wait("/clustering", len(streams))
    for number, daemon in enumerate(daemons, 1):
        daemon.stop()
        owned = [stream for stream in streams if Shard(number, 2).owns(stream)]
        assert owned and [stream for stream in streams if stream in daemon.log] == owned
        assert subscriber.wait(f"/_status/{number}-of-2", 2) == [ONLINE, OFFLINE]
    assert sorted(label["stream"] for label in subscriber.received("/label")) == streams


def test_a_second_daemon_on_the_same_state_is_refused(subscriber, serve, cli, broker):
    first = serve()
    second = cli("serve", "--broker", broker.url, "--state", first.state)
    assert second.code == 1 and "in use" in second.err and "its own --state" in second.err
    assert subscriber.ask("fire", action="list")["ok"]
