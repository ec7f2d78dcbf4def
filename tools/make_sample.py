"""Make the demo's session: the lines that speak_sample.py spoke, each through its speaker's radio.

python tools/make_sample.py CLEAN_DIR streamclust/sample       # needs ffmpeg
"""

import csv
import subprocess
from pathlib import Path

import numpy as np
import typer

from streamclust.arrays import Samples
from streamclust.audio.decode import decode
from streamclust.audio.features import HOP
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.wav import wav_bytes
from streamclust.training.channel import Radio, audible_hops

SCRIPT = Path(__file__).with_name("sample_script.txt")
START = 1_800_000_000.0  # epoch seconds
MEAN_PAUSE_SECONDS = 1.0
SEED = 0
OPUS = ("-c:a", "libopus", "-b:a", "20k", "-fflags", "+bitexact", "-flags:a", "+bitexact")


def analog_radio(rng: np.random.Generator) -> Radio:
    """An ordinary FM handset: its own colouring, hiss, a limiter, and now and then a squelch tail."""
    return Radio(colour_db=tuple(rng.normal(0, 3, 7)), snr_db=rng.uniform(20, 28))


def trimmed(speech: Samples) -> Samples:
    """Without the synthesiser's long silence at each end."""
    audible = np.flatnonzero(audible_hops(speech))
    return speech[max(audible[0] - 10, 0) * HOP : (audible[-1] + 10) * HOP]


def make_sample(clean: Path, out: Path) -> None:
    rng, time = np.random.default_rng(SEED), START
    lines = [line.split(": ", 1) for line in SCRIPT.read_text().splitlines()]
    radios = {call_sign: analog_radio(rng) for call_sign in dict(lines)}
    out.mkdir(exist_ok=True)
    with (out / "session.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["file", "time", "speaker", "text"])
        for number, (call_sign, text) in enumerate(lines, 1):
            speech = trimmed(decode((clean / f"{number:03d}-{call_sign}.wav").read_bytes()))
            heard = radios[call_sign].transmit(speech, rng).samples
            path = out / f"{number:03d}.opus"
            subprocess.run(
                ["ffmpeg", "-v", "error", "-y", "-i", "-", *OPUS, path], input=wav_bytes(heard), check=True
            )
            table.writerow([path.name, f"{time:.2f}", call_sign, text])
            time += len(heard) / SAMPLE_RATE + rng.exponential(MEAN_PAUSE_SECONDS)


if __name__ == "__main__":
    typer.run(make_sample)
