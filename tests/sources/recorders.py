"""Files and messages in the forms that radio recorders write."""

import base64
import json
import shutil
import subprocess

import numpy as np
import pytest

from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.wav import wav_bytes

START = 1_800_000_000


def hiss(seconds=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, round(seconds * SAMPLE_RATE)).astype(np.float32)


def hiss_wav(seconds=1.0, seed=0):
    return wav_bytes(hiss(seconds, seed))


def require_ffmpeg():
    return shutil.which("ffmpeg") or pytest.skip("needs ffmpeg")


def ffmpeg(samples, *options, to="-"):
    """The samples as ffmpeg writes them: to a pipe, or to the file `to`."""
    command = [require_ffmpeg(), "-v", "error", "-y", "-i", "-", *options, str(to)]
    piped = subprocess.run(command, input=wav_bytes(samples), stdout=subprocess.PIPE, check=True).stdout
    return piped if to == "-" else to.read_bytes()


def metadata(positions=(0,), radios=None, **changes):
    """A call's JSON. Each `time` is later than its `pos`, as the pauses between transmissions are cut out."""
    start = changes.get("start_time", START)
    radios = radios or range(7001, 7001 + len(positions))
    sources = [
        {"src": radio, "time": start + 10 * number, "pos": pos, "emergency": 0, "tag": ""}
        for number, (pos, radio) in enumerate(zip(positions, radios, strict=True))
    ]
    return {
        "freq": 851012500,
        "start_time": start,
        "stop_time": start + 30,
        "emergency": 0,
        "encrypted": 0,
        "call_length": 3,
        "talkgroup": 101,
        "talkgroup_tag": "Fire Dispatch",
        "audio_type": "digital",
        "short_name": "county",
        "freqList": [{"freq": 851012500, "time": start, "pos": 0, "len": 3, "error_count": "0"}],
        "srcList": sources,
        **changes,
    }


def message(call, wav=b"", m4a=b""):
    audio = {
        "audio_wav_base64": base64.b64encode(wav).decode(),
        "audio_m4a_base64": base64.b64encode(m4a).decode(),
    }
    return json.dumps(
        {"type": "audio", "timestamp": START, "instance_id": "a", "call": {**audio, "metadata": call}}
    ).encode()


def call_path(root, call, suffix, number=1):
    folder = root / call["short_name"] / "2027" / "1" / "15"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{call['talkgroup']}-{call['start_time']}_{call['freq']}-call_{number}{suffix}"


def write_call(root, call, wav, number=1):
    call_path(root, call, ".json", number).write_text(json.dumps(call))
    path = call_path(root, call, ".wav", number)
    path.write_bytes(wav)
    return path
