"""People, corrections, the history, exports and backups, by the command line and a real broker."""

import csv
import io
import json
import os
import pty
import subprocess
import sys
from base64 import b64encode
from contextlib import closing

import pytest

from streamclust.agent.settings import Shard
from streamclust.audio.decode import decode
from streamclust.audio.wav import wav_bytes
from tests.synthetic import conversation, turn_wav
from tests.turns import write_session
from tools.mosquitto import Subscriber, wait_for


@pytest.fixture
def run(cli, broker):
    def run(*arguments, code=0):
        outcome = cli(*arguments, "--broker", broker.url)
        assert outcome.code == code, outcome.err
        return outcome.out if code == 0 else outcome.err

    return run


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def recordings(folder, voice):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(20, 24):
        (folder / f"{number}.wav").write_bytes(turn_wav(voice, number))
    return sorted(folder.iterdir())


def test_people_reach_every_stream_of_every_instance_and_are_forgotten_there(
    broker, subscriber, serve, run, tmp_path
):
    shards = Shard(1, 2), Shard(2, 2)
    streams = [next(name for name in map("tg{}".format, range(9)) if shard.owns(name)) for shard in shards]
    daemons = [serve("--shard", shard, name=f"daemon-{shard.number}") for shard in shards]
    run("people", "enrol", "Desk Zoë", *recordings(tmp_path / "desk", 0))
    labels = {name: subscriber.send_turns(name, conversation(3, 6))["labels"] for name in streams}
    assert "no speaker 'S99'" in run(
        "people", "add", "Medic", "--stream", streams[0], "--speaker", "S99", code=1
    )
    run("people", "add", "Medic", "--stream", streams[0], "--speaker", labels[streams[0]]["1-1"])
    matches = subscriber.wait("/match", 4)
    assert {(each["stream"], each["speaker"], each["person"]) for each in matches} == {
        (name, labels[name][id], person)
        for name in streams
        for id, person in (("0-0", "Desk Zoë"), ("1-1", "Medic"))
    }
    assert [each["name"] for each in lines(run("people", "list", "--json"))] == ["Desk Zoë", "Medic"]
    said = lines(run("history", "--name", "desk zoe\u0308", "--json"))
    assert [(each["stream"], each["id"]) for each in said] == [
        (name, f"0-{number}") for name in streams for number in range(0, 18, 3)
    ]
    assert [(each["stream"], each["segments"]) for each in lines(run("streams", "--json"))] == sorted(
        (name, 18) for name in streams
    )

    run("people", "rename", "Medic", "Medic 4")
    assert len(lines(run("history", "--name", "Medic 4", "--json"))) == 12
    daemons[1].stop()
    daemons[1].start()  # its stream is now on the disk alone
    run("people", "forget", "Desk Zoë")
    assert run("history", "--name", "Desk Zoë") == "No turns match.\n"
    assert (
        len(subscriber.wait("/match", 2, lambda each: each["person"] == "Desk Zoë" and not each["verified"]))
        == 2
    )
    with closing(Subscriber(broker, ["+/+/clustering"])) as latecomer:
        assert "Desk" not in json.dumps(latecomer.wait("/clustering", 2))
    for daemon in daemons:
        files = list(daemon.state.glob("state.db*"))
        wait_for(
            lambda files=files: not any(b"Desk" in path.read_bytes() for path in files),
            "the name to be wiped",
        )
        assert "Desk" not in daemon.log


def test_an_instance_that_comes_later_is_given_the_people(serve, run, cli, broker, tmp_path):
    first = serve()
    run("people", "enrol", "Desk", *recordings(tmp_path / "desk", 0))
    first.stop()
    serve("--shard", "1/2"), serve("--shard", "2/2", name="second")
    assert "not every instance knows Desk" in cli("people", "list", "--broker", broker.url).err
    run("people", "share")
    wait_for(lambda: not cli("people", "list", "--broker", broker.url).err, "both to know")
    assert lines(run("people", "list", "--json"))[0]["enrolments"] == 4


def test_turns_are_published_once_and_the_history_follows_corrections(subscriber, serve, run):
    serve("--window", 12)
    labels = subscriber.send_turns("fire", conversation(3, 4))["labels"]
    for voice, number in (0, 4), (1, 4), (2, 4):
        message = {
            "audio_base64": b64encode(turn_wav(voice, number)).decode(),
            "id": f"=late{voice}",
            "radio_id": 7000 + voice,
        }
        subscriber.publish("streamclust/fire/segment", message)
    turns = subscriber.wait("/turn", 15)
    assert [each["id"] for each in turns] == [*labels, "=late0", "=late1", "=late2"]
    assert lines(run("history", "--json"))[-1] == turns[-1]

    def speakers(*filters):
        return {each["id"]: each["speaker"] for each in lines(run("history", "--json", *filters))}

    before, first, second = speakers(), labels["0-0"], labels["1-1"]
    run("speakers", "assign", "2-5", "--to", first, "--stream", "fire")
    assert speakers() == before | {"2-5": first}
    run("speakers", "merge", first, second, "--stream", "fire")
    assert speakers("--speaker", second).keys() >= {"0-0", "1-1", "2-5"}  # the first two have left the window
    assert "Took back the merge" in run("speakers", "undo", "--stream", "fire")
    run("speakers", "undo", "--stream", "fire")
    assert speakers() == before
    assert list(speakers("--radio", "7001")) == ["=late1"]
    assert list(speakers("--limit", 2, "--since", "1h")) == ["=late1", "=late2"]
    assert not speakers("--until", "yesterday") and not speakers("--stream", "police")
    assert list(csv.DictReader(io.StringIO(run("history", "--csv"))))[-1]["id"] == "'=late2"
    assert "neither plain seconds" in run("history", "--since", "1/2/2027", code=1)
    assert len(subscriber.received("/turn")) == 15


def test_a_stream_that_does_not_exist_is_said_to_be_new(serve, run, cli, broker, tmp_path):
    serve()
    assert "is new" in run("speakers", "list", "--stream", "fier")
    files = recordings(tmp_path / "desk", 0)
    enrol = "speakers", "enrol", "Desk", *files, "--stream", "fier", "--broker", broker.url
    assert "stream 'fier' is new" in cli(*enrol).err
    assert not cli(*enrol).err
    other = recordings(tmp_path / "other", 1)[0]
    assert f"{files[0]} and {other} are plainly different" in run(
        "people", "enrol", "Desk", files[0], other, code=1
    )


def test_streams_shows_one_whose_segments_are_all_rejected(subscriber, serve, run):
    serve()
    for number in range(3):
        subscriber.publish(f"streamclust/fire/audio/{number}", b"not audio")
    subscriber.wait("/label", 3)
    assert "the last 3 rejected: not audio" in run("streams")


@pytest.mark.parametrize(("answer", "merged"), [("n", False), ("y", True)])
def test_a_doubtful_merge_asks_first_on_a_terminal(broker, subscriber, serve, answer, merged):
    serve()
    labels = subscriber.send_turns("fire", conversation(2, 5))["labels"]
    command = [sys.executable, "-m", "streamclust", "speakers", "merge", labels["0-0"], labels["1-1"]]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    done = subprocess.run(
        [*command, "--stream", "fire", "--broker", broker.url], stdin=terminal, capture_output=True
    )
    os.close(keyboard), os.close(terminal)
    assert b"plainly different voices. Merge them all the same?" in done.stderr
    assert (done.returncode, len(subscriber.ask("fire", action="list")["speakers"])) == (
        (0, 1) if merged else (1, 2)
    )


@pytest.mark.parametrize("keeps", ["--record", "--http", None])
def test_export_gives_the_voiceprint_the_turns_and_what_audio_is_kept(
    subscriber, serve, run, tmp_path, keeps
):
    daemon = serve(
        *{"--record": [keeps, tmp_path / "recording"], "--http": [keeps, "127.0.0.1:0"], None: []}[keeps]
    )
    turns, out = conversation(2, 5), tmp_path / "out"
    speaker = subscriber.send_turns("fire", turns)["labels"]["1-1"]
    told = run("speakers", "export", speaker, "--out", out, "--stream", "fire")
    assert f"5 turns to {out}; {5 if keeps else 0} have audio" in told, daemon.log
    rows = list(csv.DictReader((out / "turns.csv").read_text().splitlines()))
    assert [row["id"] for row in rows] == [f"1-{number}" for number in range(1, 10, 2)]
    for row, (_, samples) in zip(rows if keeps else (), turns[1::2], strict=False):
        assert decode((out / row["file"]).read_bytes()).tolist() == decode(wav_bytes(samples)).tolist()
    voiceprint = json.loads((out / "voiceprint.json").read_text())
    assert (voiceprint["segments"], len(voiceprint["blocks"]["tdnn"])) == (5, 128)
    assert {path.stat().st_mode & 0o077 for path in [out, *out.iterdir()]} == {0}
    assert "exists already" in run("speakers", "export", speaker, "--out", out, "--stream", "fire", code=1)


def test_a_backup_made_under_traffic_restores_everything(subscriber, serve, run, cli, tmp_path):
    daemon, file = serve(), tmp_path / "backup.tar"
    run("people", "enrol", "Desk", *recordings(tmp_path / "desk", 0))
    labels = subscriber.send_turns("fire", conversation(3, 6))["labels"]
    run("speakers", "assign", "1-1", "--to", labels["2-2"], "--stream", "fire")
    history = run("history", "--stream", "fire", "--json")
    for number, (_, samples) in enumerate(conversation(3, 20)):
        subscriber.publish(f"streamclust/busy/audio/{number}", wav_bytes(samples))
    run("backup", file)
    assert file.stat().st_mode & 0o077 == 0
    assert "not empty" in cli("restore", file, "--state", daemon.state).err
    daemon.kill()

    (tmp_path / "cut.tar").write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert (
        "not a whole backup" in cli("restore", tmp_path / "cut.tar", "--state", tmp_path / "again/state").err
    )
    assert cli("restore", file, "--state", tmp_path / "again/state").code == 0
    serve(name="again")
    assert run("history", "--stream", "fire", "--json") == history and '"Desk"' in history
    assert "Took back the assignment" in run("speakers", "undo", "--stream", "fire")
    assert "is not a backup" in run("backup", tmp_path / "desk/20.wav", code=1)


def test_replay_looks_for_people_with_no_daemon(cli, tmp_path):
    session = write_session(tmp_path / "session", conversation(3, 6))
    recordings(tmp_path / "people/Desk", 0), recordings(tmp_path / "people/Absent", 4)
    events = lines(
        cli("replay", session, "--people", tmp_path / "people", "--json", "--csv", tmp_path / "out.csv").out
    )
    assert [(each["person"], each["verified"]) for each in events if each["type"] == "match"] == [
        ("Desk", True)
    ]
    assert (sum(each["type"] == "turn" for each in events), events[-1]["type"]) == (18, "clustering")
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [row["name"] for row in rows] == ["Desk", "", ""] * 6
    assert "Desk" in cli("replay", session, "--people", tmp_path / "people").out
    assert {each["type"] for each in lines(cli("replay", session, "--json").out)} == {"label", "clustering"}
    (tmp_path / "people/Desk/bad.wav").write_bytes(b"junk")
    assert "Desk/bad.wav cannot be enrolled" in cli("replay", session, "--people", tmp_path / "people").err
