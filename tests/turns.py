"""Turns and sessions cut from one long recording of each voice. A voice is a number."""

import csv
from collections.abc import Callable
from dataclasses import dataclass

from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.wav import wav_bytes

TURN_SECONDS = 4.0


@dataclass(frozen=True)
class Voices:
    recording: Callable

    def turn(self, voice, number=0, seconds=TURN_SECONDS):
        """Samples of one turn. A voice's turns of one length never overlap."""
        length = round(seconds * SAMPLE_RATE)
        samples = self.recording(voice)[number * length : (number + 1) * length]
        assert len(samples) == length, f"voice {voice} has no turn {number} of {seconds} s"
        return samples.copy()

    def turn_wav(self, voice, number=0, seconds=TURN_SECONDS):
        return wav_bytes(self.turn(voice, number, seconds))

    def conversation(self, voices=3, turns_each=8, seconds=TURN_SECONDS):
        """(voice, samples) for each turn, the voices speaking in rotation."""
        order = [(voice, number) for number in range(turns_each) for voice in range(voices)]
        return [(voice, self.turn(voice, number, seconds)) for voice, number in order]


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
