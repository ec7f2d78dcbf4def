import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from streamclust.audio.wav import wav_bytes
from streamclust.clustering.method import Method
from streamclust.quality.purity import purities
from tests.sources.recorders import START, metadata, write_call
from tests.synthetic import conversation, turn, turn_wav
from tests.turns import write_session

VOICES, TURNS_EACH = 3, 10
SILENCE = np.zeros(8000)


@pytest.fixture
def session(tmp_path):
    return write_session(tmp_path / "session", conversation(VOICES, TURNS_EACH))


def events_of(outcome, code=0):
    assert outcome.code == code, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


def labels_of(events):
    return [event for event in events if event["type"] == "label"]


@pytest.mark.parametrize("method", Method)
def test_real_speakers_are_told_apart_and_it_ends_on_a_clustering(cli, session, method):
    events = events_of(cli("replay", session, "--json", "--method", method))
    ids = [f"{number:03d}" for number in range(VOICES * TURNS_EACH)]
    assert [label["id"] for label in labels_of(events)] == ids
    assert labels_of(events)[1]["time"] == START + 10
    assert labels_of(events)[1]["source"] == {"path": str(session / "001.wav"), "start": 0, "end": 4}
    final = events[-1]["labels"]
    assert purities([final[id] for id in ids], [int(id) % VOICES for id in ids]).k >= 0.85


def test_the_output_is_the_same_in_any_process(session):
    def run(hash_seed):
        command = [sys.executable, "-m", "streamclust", "replay", session, "--json"]
        env = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.run(command, env=env, capture_output=True, check=True).stdout

    assert run("1") == run("2") != b""


def test_nothing_looks_ahead_or_at_the_truth(cli, session):
    whole = events_of(cli("replay", session, "--json"))
    lines = (session / "session.csv").read_text().splitlines()[:18]
    (session / "session.csv").write_text("\n".join(line.rpartition(",")[0] for line in lines))
    *start, _ = events_of(cli("replay", session, "--json"))
    assert len(labels_of(start)) == 17
    assert start == whole[: len(start)]


def test_the_window_is_bounded(cli, session):
    final = events_of(cli("replay", session, "--json", "--window", 12))[-1]
    assert sorted(final["labels"]) == [f"{number:03d}" for number in range(18, 30)]


def test_bad_files_get_a_label_and_the_session_carries_on(cli, tmp_path):
    files = [turn_wav(0), b"not audio", turn_wav(1), wav_bytes(SILENCE)]
    for number, data in enumerate(files):
        (tmp_path / f"{number}.wav").write_bytes(data)
    outcome = cli("replay", tmp_path, "--json", "--csv", tmp_path / "out.csv")
    events = events_of(outcome, code=1)
    assert [label["status"] for label in labels_of(events)] == [
        "labelled",
        "rejected",
        "labelled",
        "no_speech",
    ]
    assert sorted(events[-1]["labels"]) == ["0", "2"]
    (line,) = outcome.err.splitlines()
    assert f"{tmp_path / '1.wav'}: not audio that can be decoded" in line
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + len(files)

    (tmp_path / "1.wav").unlink()
    assert cli("replay", tmp_path).code == 0  # silence is ordinary within a session


@pytest.mark.parametrize("data", [b"not audio", wav_bytes(SILENCE)], ids=["undecodable", "silent"])
def test_with_nothing_to_label_it_fails_in_one_line(cli, tmp_path, data):
    (tmp_path / "only.wav").write_bytes(data)
    outcome = cli("replay", tmp_path)
    (line,) = outcome.err.splitlines()
    assert outcome.code == 1
    assert line.startswith(f"streamclust: {tmp_path / 'only.wav'}: ")


def test_each_talkgroup_of_a_recorders_folder_is_a_stream_that_ends_on_a_clustering(cli, tmp_path):
    for number, talkgroup in enumerate([101, 202, 900, 101]):
        audio = wav_bytes(np.concatenate([turn(0, number), turn(1, number)]))
        write_call(tmp_path, metadata([0, 4], talkgroup=talkgroup, start_time=START + number), audio)
    events = events_of(cli("replay", tmp_path, "--json", "--ignore", 900))
    last = {event["stream"]: event for event in events}
    assert {stream: len(event["labels"]) for stream, event in last.items()} == {
        "county-101": 4,
        "county-202": 2,
    }


def test_the_summary_and_the_exports_agree_with_the_events(cli, session, tmp_path):
    final = events_of(cli("replay", session, "--json"))[-1]
    outcome = cli("replay", session, "--rttm", tmp_path / "a.rttm", "--csv", tmp_path / "a.csv")
    true_k = purities(list(final["labels"].values()), [int(id) % VOICES for id in final["labels"]]).k
    assert (
        f"True K {true_k:.2f} against estimated {final['quality']['k']:.2f}, 3 true speakers" in outcome.out
    )
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert {row["id"]: row["speaker"] for row in rows} == final["labels"]
    turns = [line.split() for line in (tmp_path / "a.rttm").read_text().splitlines()]
    assert [(float(line[3]), line[7]) for line in turns] == [
        (10 * int(row["id"]), row["speaker"]) for row in rows
    ]


@pytest.mark.parametrize("target", ["session.csv", "absent/out.csv", "."])
def test_an_output_that_would_fail_or_destroy_is_refused_first(cli, session, target):
    table = (session / "session.csv").read_bytes()
    outcome = cli("replay", session, "--json", "--csv", session / target)
    assert (outcome.code, outcome.out) == (1, "")
    assert (session / "session.csv").read_bytes() == table


def test_the_rttm_has_a_line_for_each_voice_of_a_segment(cli, tmp_path):
    turns = [*conversation(2, 5), (0, np.concatenate([turn(0, 6), turn(1, 8, 3.0)]))]
    assert cli("replay", write_session(tmp_path / "session", turns), "--rttm", tmp_path / "a.rttm").code == 0
    lines = [line.split() for line in (tmp_path / "a.rttm").read_text().splitlines()]
    assert [line[7] for line in lines] == [lines[0][7], lines[1][7]] * 6
    assert float(lines[-1][3]) == pytest.approx(104, abs=0.4)
