"""Uploads to a daemon that has no broker."""

import json
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest

from streamclust.audio.limits import MAX_BYTES
from streamclust.audio.wav import wav_bytes
from tests.sources.recorders import START, ffmpeg, metadata
from tests.sources.uploads import KEY, post, sdrtrunk, trunk_recorder, upload_script
from tests.synthetic import turn, turn_wav
from tools.mosquitto import Daemon, free_port

IMPORTED = (200, "Call imported successfully.\n")
TOKEN = "0123456789abcdef"


@pytest.fixture
def daemon(tmp_path):
    (tmp_path / "key").write_text(f"\ufeff{KEY}\r\n")
    (tmp_path / "token").write_text(TOKEN)
    options = "--upload-key-file", tmp_path / "key", "--http-token-file", tmp_path / "token", "--ignore", 900
    daemon = Daemon("off", tmp_path, "--http", port := free_port(), *options)
    daemon.port = port
    daemon.start().wait_for_log("event=dashboard")
    yield daemon
    daemon.kill()


@pytest.fixture
def ask(cli, daemon, tmp_path):
    def ask(*arguments):
        where = "--dashboard", f"http://127.0.0.1:{daemon.port}", "--http-token-file", tmp_path / "token"
        outcome = cli(*arguments, "--json", *where)
        assert outcome.code == 0, outcome.err
        return [json.loads(line) for line in outcome.out.splitlines()]

    return ask


def facts(turns):
    return [(each["stream"], each["time"], each["radio_id"], each["radio_alias"]) for each in turns]


def test_sdrtrunk_says_hello_and_uploads_and_a_kill_after_the_answer_loses_nothing(daemon, ask):
    port, sent = daemon.port, {"frequency": 851012500, "systemLabel": "Lake County", "patches": "[]"}
    assert post(port, sdrtrunk(port, test=1)) == (417, "Incomplete call data: no talkgroup\n")
    assert post(port, sdrtrunk(port, test=1, key="wrong"))[0] == 401
    mp3s = [ffmpeg(turn(voice), "-f", "mp3") for voice in range(4)]
    whole = sdrtrunk(
        port, mp3s[0], dateTime=START, talkgroup=101, source=7001, talkerAlias="Engine 9", **sent
    )
    assert post(port, whole) == IMPORTED
    head, mark, body = sdrtrunk(port, mp3s[1], dateTime=START + 5, talkgroup=101, source=0, **sent).partition(
        b"\r\n\r\n"
    )

    def late():
        yield head + mark
        time.sleep(0.1)
        yield body

    assert post(port, pieces=late()) == IMPORTED
    for number, frequency in enumerate([154_000_000, 155_000_000], 2):
        analog = {"dateTime": START + 9, "talkgroup": 1, "source": 0, "frequency": frequency}
        assert post(port, sdrtrunk(port, mp3s[number], **analog)) == IMPORTED
    daemon.kill()
    daemon.start().wait_for_log("event=dashboard")
    assert facts(ask("history")) == [
        ("Lake County-101", START, "7001", "Engine 9"),
        ("Lake County-101", START + 5, None, None),
        ("1-1_154000000", START + 9, None, None),
        ("1-1_155000000", START + 9, None, None),
    ]


@pytest.mark.parametrize("shape", [trunk_recorder, upload_script])
def test_a_call_of_trunk_recorder_is_cut_and_counted_once_however_often_it_is_sent(daemon, ask, shape):
    call, wav = metadata([0, 4]), wav_bytes(np.concatenate([turn(0), turn(1)]))
    call["srcList"][1]["tag"] = 'Chief "Two"'
    for _ in range(2):
        assert post(daemon.port, shape(daemon.port, call, wav)) == IMPORTED
    ignored = metadata(talkgroup=65001, patched_talkgroups=[900, 901])
    assert post(daemon.port, shape(daemon.port, ignored, turn_wav(2))) == IMPORTED
    turns = ask("history")
    assert facts(turns) == [
        ("county-101", START, "7001", None),
        ("county-101", START + 10, "7002", 'Chief "Two"'),
    ]
    assert [each["id"] for each in turns] == [f"101-{START}_851012500-{number}" for number in (1, 2)]
    (reply,) = ask("speakers", "name", turns[0]["speaker"], "Desk", "--stream", "county-101")
    assert reply["speakers"][0]["name"] == "Desk" and ask("streams")[0]["segments"] == 2


def test_what_is_not_taken_gets_its_cause_and_the_key_opens_nothing_else(daemon, ask):
    port, wav = daemon.port, turn_wav(0)
    good = {"dateTime": START, "talkgroup": 101}
    huge = sdrtrunk(port, bytes(MAX_BYTES + 2**21), **good).partition(b"\r\n\r\n")[0] + b"\r\n\r\n"
    for request, status, cause in [
        (trunk_recorder(port, metadata(), wav, key="wrong"), 401, "Invalid API key"),
        (trunk_recorder(port, metadata(), wav, key=TOKEN), 401, "Invalid API key"),
        (sdrtrunk(port, **good), 417, "Incomplete call data: no audio"),
        (sdrtrunk(port, wav, talkgroup=101), 417, "Incomplete call data: no datetime"),
        (sdrtrunk(port, wav, **good, system=""), 417, "Incomplete call data: no system"),
        (sdrtrunk(port, wav, dateTime=START * 1000, talkgroup=101), 417, "milliseconds"),
        (sdrtrunk(port, wav, dateTime="1/2/2027", talkgroup=101), 417, "RFC 3339"),
        (sdrtrunk(port, wav, dateTime=START, talkgroup="fire"), 417, "talkgroup"),
        (sdrtrunk(port, wav, **good, sources="[1"), 417, "sources is not JSON"),
        (sdrtrunk(port, b"not audio", **good), 417, "not audio"),
        (sdrtrunk(port, wav, **good).replace(b"boundary=--", b"boundary=xx"), 400, "damaged"),
        (huge, 413, "32 MB"),
    ]:
        answer = post(port, request)
        assert (answer[0], cause in answer[1]) == (status, True), answer
    assert not ask("history") and KEY not in daemon.log
    assert post(port, sdrtrunk(port, wav, dateTime="2027-01-15T08:00:00.000Z", talkgroup=101)) == IMPORTED
    with pytest.raises(HTTPError, match="401"):
        urlopen(Request(f"http://127.0.0.1:{port}/api/streams", headers={"Authorization": f"Bearer {KEY}"}))
    with urlopen(
        Request(f"http://127.0.0.1:{port}/healthz", headers={"Authorization": f"Bearer {TOKEN}"})
    ) as health:
        assert json.load(health) == {"ok": True, "problems": []}


def test_settings_that_cannot_work_are_refused(cli, tmp_path):
    (key := tmp_path / "key").write_text(KEY)
    serve = "serve", "--broker", "off", "--state", tmp_path / "state"
    for options, cause in [
        ([], "no audio can arrive"),
        (["--upload-key-file", key], "cannot be off"),
        (
            ["--upload-key-file", key, "--http", 0, "--http-token-file", key],
            "must not be the dashboard's token",
        ),
        (["--watch", tmp_path, "--home-assistant"], "need a broker"),
    ]:
        assert cause in cli(*serve, *options).err
