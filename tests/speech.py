"""Real speech for tests, from LibriSpeech dev speakers kept beside the checkout.

A voice is a number. Voices 0 to 7 alternate between men and women and differ clearly; each has
at least 90 s of speech. A test that asks for speech is skipped where there is none.
"""

import csv
import functools
from pathlib import Path

import pytest

from streamclust.audio.decode import decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.wav import wav_bytes

SHARED = Path(__file__).resolve().parents[2] / "shared"
TURN_SECONDS = 4.0
_DISTINCT = [f"libri-{number}" for number in (1272, 1462, 2803, 1988, 3752, 5895, 422, 84)]


def shared_path(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative} beside the checkout")
    return path


def speaker_folders():
    """Every dev speaker's folder; a voice is an index into this list."""
    dev = shared_path("speech/dev")
    others = sorted(folder for folder in dev.iterdir() if folder.name not in _DISTINCT)
    return [dev / name for name in _DISTINCT] + others


@functools.cache
def recording(voice):
    """The voice's longest recording, at the working rate."""
    longest = max(speaker_folders()[voice].iterdir(), key=lambda path: path.stat().st_size)
    return decode(longest.read_bytes())


def turn(voice, number=0, seconds=TURN_SECONDS):
    """Samples of one turn. A voice's turns of one length never overlap."""
    length = round(seconds * SAMPLE_RATE)
    samples = recording(voice)[number * length : (number + 1) * length]
    assert len(samples) == length, f"voice {voice} has no turn {number} of {seconds} s"
    return samples.copy()


def turn_wav(voice, number=0, seconds=TURN_SECONDS):
    return wav_bytes(turn(voice, number, seconds))


def conversation(voices=3, turns_each=8, seconds=TURN_SECONDS):
    """(voice, samples) for each turn, the voices speaking in rotation."""
    return [(voice, turn(voice, number, seconds)) for number in range(turns_each) for voice in range(voices)]


def write_session(folder, turns):
    """Write (voice, samples) pairs as a session with the truth in it, and return its folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "session.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "id", "time", "speaker"])
        for number, (voice, samples) in enumerate(turns):
            name = f"{number:03d}"
            (folder / f"{name}.wav").write_bytes(wav_bytes(samples))
            writer.writerow([f"{name}.wav", name, 1_800_000_000 + 10 * number, f"voice-{voice}"])
    return folder
