"""Score a model on channels that training does not simulate.

    python -m tools.unseen_channels SPEECH_DIR [--model MODEL_DIR]

Keep the pump, the mistuning and the two codecs out of streamclust/training, or this measures nothing.
The last two channels are of kinds that training has, taken far beyond it.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import signal

from streamclust.training.corpus import read_corpus
from streamclust.training.workers import start_workers
from tools.trials import Trial, play_all
from tools.yardstick import render, score
from tools.yardstick.render import RADIO_BAND, RATE, Audio, Rng, Track

SPEAKER_COUNTS = (2, 3, 5, 8, 12, 20, 30)
REAL_AUDIO = ("-c:a", "real_144", "-f", "rm")  # 8 kbit/s VSELP
CODEC2_700 = ("-c:a", "libcodec2", "-mode", "700C", "-f", "codec2")
BEEP = np.sin(2 * np.pi * 1250 * np.arange(8 * render.FRAME) / RATE)


def with_noise(speech: Audio, noise: Audio, snr_db: float) -> Audio:
    return speech / speech.std() + noise / noise.std() * 10 ** (-snr_db / 20)


def machine(count: int, rng: Rng) -> Audio:
    """A pump: knocks that ring at the same three resonances, behind every speaker."""
    knocks = (np.arange(count) + rng.integers(RATE)) % 730 == 0
    time = np.arange(600) / RATE
    ring = sum(np.sin(2 * np.pi * hertz * time) for hertz in (520, 1370, 2210)) * np.exp(-45 * time)
    return signal.fftconvolve(knocks + 0.01 * rng.standard_normal(count), ring, "same")


def pump_and_beep(speech: Audio, handset_db: Audio, rng: Rng) -> Audio:
    noisy = with_noise(speech, machine(len(speech), rng), rng.uniform(10, 20))
    return np.concatenate([render.digital_radio(noisy, handset_db, rng), 1.5 * BEEP])


def loud_pump(speech: Audio, handset_db: Audio, rng: Rng) -> Audio:
    return render.analog_radio(with_noise(speech, machine(len(speech), rng), 0), handset_db, rng)


def mistuned_sideband(speech: Audio, handset_db: Audio, rng: Rng) -> Audio:
    shifted = signal.hilbert(speech) * np.exp(2j * np.pi * 250 * np.arange(len(speech)) / RATE)
    return render.analog_radio(shifted.real, handset_db, rng)


def narrow_band(speech: Audio, handset_db: Audio, rng: Rng) -> Audio:
    band = signal.butter(8, [700, 1700], "bandpass", fs=RATE, output="sos")
    return signal.sosfilt(band, render.analog_radio(speech, handset_db, rng))


def tunnel(speech: Audio, handset_db: Audio, rng: Rng) -> Audio:
    """Everyone in one long echo, driven into hard clipping."""
    room = np.random.default_rng(0).standard_normal(RATE) * np.logspace(0, -2, RATE)
    echoing = signal.fftconvolve(speech, room)[: len(speech)]
    return signal.sosfilt(RADIO_BAND, np.clip(echoing / echoing.std(), -0.3, 0.3))


TRACKS = {
    "pump": Track(pump_and_beep, False, REAL_AUDIO),
    "vselp": Track(render.digital_radio, False, REAL_AUDIO),
    "700c": Track(render.digital_radio, False, CODEC2_700),
    "ssb": Track(mistuned_sideband, False),
    "loud": Track(loud_pump, False),
    "narrow": Track(narrow_band, False),
    "tunnel": Track(tunnel, False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    with start_workers() as workers:
        corpus = read_corpus([args.speech], workers)
        trials = [
            Trial(name, track, corpus, count, args.model)
            for name, track in TRACKS.items()
            for count in SPEAKER_COUNTS
        ]
        runs = play_all(trials, workers)
    runs["all"] = [run for found in runs.values() for run in found]
    print(score.table({name: score.summarise(found) for name, found in runs.items()}))


if __name__ == "__main__":
    main()
