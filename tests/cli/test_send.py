import base64
import json
from functools import partial

import numpy as np
import pytest

from streamclust.agent.client import Client
from streamclust.agent.settings import BrokerSettings
from streamclust.audio.wav import wav_bytes
from streamclust.cli.sending import paced
from streamclust.sources.arrival import Arrival
from streamclust.stream.segment import Segment
from tests.synthetic import conversation, turn_wav
from tests.turns import write_session
from tools.mosquitto import Subscriber


def test_a_session_and_a_file_get_their_labels(cli, broker, serve, tmp_path):
    serve()
    session = write_session(tmp_path / "session", [*conversation(2, 2), (0, np.zeros(8000))])
    (tmp_path / "extra.wav").write_bytes(turn_wav(0, 5))
    outcome = cli(
        "send", session, tmp_path / "extra.wav", "--stream", "fire", "--json", "--broker", broker.url
    )
    labels = [json.loads(line) for line in outcome.out.splitlines()]
    assert (outcome.code, outcome.err) == (0, "")
    assert [label["id"] for label in labels] == ["000", "001", "002", "003", "004", "extra"]
    assert [label["status"] for label in labels[3:]] == ["labelled", "no_speech", "labelled"]
    assert (labels[1]["stream"], labels[1]["time"]) == ("fire", 1_800_000_010)


def test_a_bad_file_is_named_and_the_others_are_still_sent(cli, broker, serve, tmp_path):
    serve()
    files = {
        "junk.wav": b"not audio",
        "empty.wav": b"",
        "silent.wav": wav_bytes(np.zeros(8000)),
        "good.wav": turn_wav(0),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    outcome = cli("send", *(tmp_path / name for name in files), "--broker", broker.url)
    assert outcome.code == 1
    assert [line.split(": ")[1] for line in outcome.err.splitlines()] == [
        str(tmp_path / name) for name in files
    ][:3]
    assert outcome.out.startswith("default  good  S1 ")


def test_with_no_daemon_it_says_so_unless_told_not_to_wait(cli, broker, tmp_path):
    (tmp_path / "a.wav").write_bytes(turn_wav(0))
    listener = Subscriber(broker, ["streamclust/+/segment"])
    outcome = cli("send", tmp_path / "a.wav", "--broker", broker.url)
    assert (outcome.code, listener.messages) == (1, [])
    assert "streamclust serve" in outcome.err
    assert cli("send", tmp_path / "a.wav", "--no-wait", "--broker", broker.url).code == 0
    assert listener.wait("/segment")[0]["id"] == "a"
    listener.close()


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_a_client_sends_a_files_bytes_as_they_are(broker, kind):
    listener = Subscriber(broker, ["streamclust/+/segment"])
    with Client(BrokerSettings(broker.url)) as client:
        client.send("fire", Segment(kind(turn_wav(0))))
    assert base64.b64decode(listener.wait("/segment")[0]["audio_base64"]) == turn_wav(0)
    listener.close()


def test_a_file_past_the_brokers_size_limit_is_named(cli, stopped_broker, tmp_path, monkeypatch):
    monkeypatch.setattr("streamclust.agent.client.Client", partial(Client, timeout=3))
    stopped_broker.settings = ["max_packet_size 10000"]
    (tmp_path / "long.wav").write_bytes(wav_bytes(np.zeros(16_000)))
    outcome = cli("send", tmp_path / "long.wav", "--no-wait", "--broker", stopped_broker.start().url)
    (line,) = outcome.err.splitlines()
    assert outcome.code == 1 and f"{tmp_path / 'long.wav'}: " in line and "size limit" in line


@pytest.mark.parametrize(
    ("times", "speed", "expected"),
    [
        ([100, 110, 104, 130], 2, [0, 5, 5, 15]),
        ([None, None, None], 1, [0, 2, 4]),
        ([100, 110], 0, [0, 0]),
    ],
    ids=["by their times", "end to end", "no pauses"],
)
def test_pacing(monkeypatch, times, speed, expected):
    pauses = []
    monkeypatch.setattr("streamclust.cli.sending.monotonic", lambda: sum(pauses))
    monkeypatch.setattr("streamclust.cli.sending.sleep", pauses.append)
    items = [Arrival("s", Segment(np.zeros(16_000), time=time)) for time in times]
    assert [sum(pauses) for _ in paced(items, speed)] == expected
