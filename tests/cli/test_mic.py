import json
import os
import pty
import select
import signal
import termios

import numpy as np
import pytest

from tests import speech
from tests.cli.virtual_microphone import PATIENCE, VirtualMicrophone
from tests.synthetic import recording, turn
from tools.room import converse, time_weighted_k

ORDER = [0, 1, 2, 0, 2, 1, 0, 1, 2, 1, 0, 2]


@pytest.fixture
def microphone(tmp_path):
    microphone = VirtualMicrophone(tmp_path)
    yield microphone
    microphone.close()


def in_a_room(voices, gap, turn=turn):
    turns = [(voice, turn(voice, voices[:place].count(voice))) for place, voice in enumerate(voices)]
    return converse(turns, np.random.default_rng(0), gap)


def events_of(output, type):
    return [event for event in map(json.loads, output.splitlines()) if event["type"] == type]


def test_three_speakers_in_one_room_are_told_apart_across_quick_hand_offs(microphone, cli, tmp_path):
    sound, truth = in_a_room(ORDER, 0.2, speech.turn)
    result = microphone.run("--json", "--seconds", microphone.play(sound), "--record", tmp_path / "kept")
    assert result.returncode == 0, result.stderr
    labels, final = events_of(result.stdout, "label"), events_of(result.stdout, "clustering")[-1]["labels"]
    spans = [(final[each["id"]], *each["meta"].values()) for each in labels if each["id"] in final]

    def main_speaker(true):
        return max(spans, key=lambda span: min(span[2], true.end) - max(span[1], true.start))[0]

    pairs = {(true.voice, main_speaker(true)) for true in truth}
    assert len(pairs) == len({speaker for _, speaker in pairs}) == 3
    assert 12 <= len(spans) <= 15
    assert time_weighted_k(spans, truth) >= 0.9

    replayed = events_of(cli("replay", tmp_path / "kept", "--json").out, "label")
    for field in ("id", "time", "duration", "speech_seconds"):
        assert [each[field] for each in replayed] == [each[field] for each in labels]


def test_ctrl_c_ends_with_a_summary(microphone):
    microphone.play(in_a_room([0], gap=1)[0])
    process = microphone.start("--device", "head")
    assert " S1 " in process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 0
    assert "Estimated K" in process.stdout.read()
    assert process.stderr.readline() == "Listening to microphone headset, 44.1 kHz. Ctrl-C stops.\n"


def test_with_a_broker_the_daemon_gives_the_labels(microphone, broker, serve, subscriber):
    serve()
    seconds = microphone.play(in_a_room([0, 1], gap=1)[0])
    result = microphone.run("--json", "--seconds", seconds, "--broker", broker.url, "--stream", "desk")
    assert result.returncode == 0, result.stderr
    labels = events_of(result.stdout, "label")
    assert labels[0]["speaker"] != labels[-1]["speaker"]
    assert labels == subscriber.wait("desk/label", len(labels))


def test_with_a_broker_but_no_daemon_it_says_so(microphone, broker):
    result = microphone.run(env={"STREAMCLUST_BROKER": broker.url})
    assert result.returncode == 1
    assert "streamclust serve" in result.stderr


def test_on_a_terminal_the_key_makes_a_turn_and_the_terminal_is_left_as_it_was(microphone):
    microphone.play(np.tile(recording(0)[:240_000], 8) / 2)
    keyboard, terminal = pty.openpty()
    usual, seen = termios.tcgetattr(terminal), bytearray()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = microphone.start("--ptt", env={"TERM": "xterm", "COLUMNS": "90", "LINES": "24"}, **streams)

    def wait_to_see(text):
        seen.clear()
        while text.encode() not in seen:
            assert select.select([keyboard], [], [], PATIENCE)[0], seen[-2000:]
            seen.extend(os.read(keyboard, 65536))

    wait_to_see("key off")
    os.write(keyboard, b" ")
    wait_to_see("S1")
    os.write(keyboard, b" ")
    wait_to_see("key off")
    process.send_signal(signal.SIGINT)
    wait_to_see("Stream default: ")
    assert process.wait(PATIENCE) == 0
    assert termios.tcgetattr(terminal) == usual
    os.close(keyboard)
    os.close(terminal)


def test_devices_are_listed(microphone):
    listed = [line.split(maxsplit=1)[1] for line in microphone.run("--list-devices").stdout.splitlines()]
    assert sorted(listed) == ["default (44100 Hz, the default)", "headset (44100 Hz)"]


def test_a_muted_microphone_is_called_so(microphone):
    result = microphone.run("--seconds", 4)
    assert result.returncode == 1
    assert result.stderr.count("only silence. Unmute it") == 1


def test_a_device_that_stops_giving_sound_is_called_unplugged(microphone):
    microphone.sound.unlink()
    os.mkfifo(microphone.sound)
    with microphone.sound.open("r+b", buffering=0):
        result = microphone.run()
    assert result.returncode == 1
    assert "plug it in again" in result.stderr.splitlines()[-1]


def test_no_device_is_one_line(microphone):
    microphone.configuration.write_text("pcm.unplugged { type hw card NoSuchCard }")
    result = microphone.run()
    assert result.returncode == 1
    assert result.stderr.startswith("streamclust: no microphone was found: plug one in")


def test_no_portaudio_is_one_line(microphone, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import ctypes.util as u\nu.find_library = lambda name: None\n"
    )
    result = microphone.run(env={"PYTHONPATH": str(tmp_path)})
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "apt install libportaudio2" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"), [(["--ptt"], "needs a terminal"), (["--seconds", "nan"], "more than 0")]
)
def test_options_that_cannot_work_are_refused(microphone, options, cause):
    result = microphone.run(*options)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
