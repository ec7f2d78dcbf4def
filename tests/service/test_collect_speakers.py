"""The example consumer."""

import subprocess
import sys

import numpy as np
import pytest

from service import collect_speakers
from streamclust.audio.decode import decode
from streamclust.audio.wav import wav_bytes
from tests.sources.recorders import message, metadata, write_call
from tests.synthetic import conversation
from tools.mosquitto import free_port, wait_for


def files(folder):
    return {path.stem: path.read_bytes() for path in folder.glob("*.wav")}


def test_collects_each_usable_speaker_from_the_daemon(broker, subscriber, serve, tmp_path):
    folder, turns = tmp_path / "voices", conversation(voices=3, turns_each=15)
    audio = {f"{voice}-{number}": decode(wav_bytes(samples)) for number, (voice, samples) in enumerate(turns)}

    def expected():
        clustering = subscriber.received("/clustering")[-1]
        usable = [each["speaker"] for each in clustering["speakers"] if each["usable"]]
        labels = clustering["labels"]
        return {
            speaker: wav_bytes(np.concatenate([audio[id] for id in audio if labels.get(id) == speaker]))
            for speaker in usable
        }

    serve()
    command = [sys.executable, collect_speakers.__file__, "fire", folder, "--host", "127.0.0.1"]
    with subprocess.Popen([*command, "--port", str(broker.port)], stdout=subprocess.PIPE) as consumer:
        try:
            assert consumer.stdout.readline() == b"listening\n"
            subscriber.send_turns("fire", turns)
            assert expected()
            wait_for(lambda: files(folder) == expected(), "the speakers' files")
            forgotten = min(expected())
            assert subscriber.ask("fire", action="forget", speaker=forgotten)["ok"]
            assert forgotten not in expected()
            wait_for(lambda: files(folder) == expected(), "the file to be removed")
        finally:
            consumer.kill()


@pytest.mark.parametrize("source", ["--watch", "--trunk-recorder"])
def test_collects_a_recorders_calls(broker, subscriber, serve, tmp_path, source):
    folder, calls, port = tmp_path / "voices", tmp_path / "calls", free_port()
    calls.mkdir()
    serve(*([source, calls] if source == "--watch" else [source, "tr", "--http", port]))
    command = [sys.executable, collect_speakers.__file__, "county-101", folder, "--host", "127.0.0.1"]
    command += ["--port", str(broker.port), "--dashboard", f"http://127.0.0.1:{port}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as consumer:
        try:
            assert consumer.stdout.readline() == b"listening\n"
            said = [samples for _, samples in conversation(voices=2, turns_each=6)]
            call, wav = metadata(range(0, 48, 4), [7001, 7002] * 6), wav_bytes(np.concatenate(said))
            if source == "--watch":
                write_call(calls, call, wav)
            else:
                subscriber.publish("tr/audio", message(call, wav))
            expected = sorted(wav_bytes(np.concatenate(said[voice::2])) for voice in range(2))
            wait_for(lambda: sorted(files(folder).values()) == expected, "the speakers' files")
        finally:
            consumer.kill()


def test_follows_corrections_and_retired_ids_and_keeps_what_left_the_window(tmp_path):
    collector = collect_speakers.Collector(tmp_path)
    for number in (1, 2, 3, 4):
        collector.on_audio(str(number), wav_bytes(np.full(80, number / 8)))
        collector.on_label({"id": str(number), "sent_id": None, "duration": 0.01, "status": "labelled"})

    def collected(labels, usable, retired=None):
        speakers = [{"speaker": each, "usable": each in usable} for each in set(labels.values())]
        collector.on_clustering({"labels": labels, "speakers": speakers, "retired": retired or {}})
        return {speaker: list(decode(wav)[::80] * 8) for speaker, wav in files(tmp_path).items()}

    assert collected({"1": "S1", "2": "S1", "3": "S2", "4": "S3"}, {"S1", "S2"}) == {"S1": [1, 2], "S2": [3]}
    assert collected({"2": "S2", "3": "S2", "4": "S3"}, {"S2"}) == {"S1": [1], "S2": [2, 3]}
    assert collected({"3": "S2", "4": "S3"}, {"S2"}, {"S1": "S2"}) == {"S2": [1, 2, 3]}
    assert collected({"4": "S3"}, {"S3"}, {"S2": None}) == {"S3": [4]}
