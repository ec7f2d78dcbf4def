"""Conversations in a simulated room, and how well the microphone's turn cutter follows them.

    python -m tools.room SPEECH_DIR [--conversations 12] [--gap 0.2] [--seed 0] [--model MODEL_DIR]

SPEECH_DIR holds a folder of audio files for each speaker, none of whom the model was trained on.
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal

from streamclust.audio.decode import decode
from streamclust.audio.features import HOP
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.model.folder import load_model
from streamclust.quality.purity import purities
from streamclust.sources.live.cutter import TurnCutter
from streamclust.stream.engine import Stream
from streamclust.stream.segment import Segment
from streamclust.training.channel import audible_hops
from streamclust.training.noise import broadband

ECHO_SECONDS = 0.35  # to fall by 60 dB
ECHO_DB = -6  # against the direct sound
NOISE_DB = -30  # against the speech
TOLERANCE_SECONDS = 0.5


class TrueTurn(NamedTuple):
    voice: int
    start: float
    end: float


def converse(turns, rng, gap=0.2):
    """(voice, samples) pairs, equally loud and `gap` seconds apart, in one room: its sound and the truth."""
    parts, truth = [np.zeros(SAMPLE_RATE)], []
    for voice, samples in turns:
        audible = np.flatnonzero(audible_hops(samples))  # so that the gap is no longer than it says
        spoken = samples[audible[0] * HOP : (audible[-1] + 1) * HOP]
        start = sum(map(len, parts)) / SAMPLE_RATE
        truth.append(TrueTurn(voice, start, start + len(spoken) / SAMPLE_RATE))
        parts += [spoken / spoken.std(), np.zeros(round(gap * SAMPLE_RATE))]
    dry = np.concatenate([*parts, np.zeros(2 * SAMPLE_RATE)])
    decay = np.logspace(0, -3, int(ECHO_SECONDS * SAMPLE_RATE))
    echo = rng.standard_normal(len(decay)) * decay
    echo *= 10 ** (ECHO_DB / 20) / np.linalg.norm(echo)
    echo[0] = 1
    sound = signal.fftconvolve(dry, echo)[: len(dry)] + broadband(len(dry), rng) * 10 ** (NOISE_DB / 20)
    return (0.04 * sound).astype(np.float32), truth


def time_weighted_k(labelled, truth, missed=True):
    """K over each 10 ms of the true turns, from (speaker, start, end). What is `missed` is one cluster."""
    moments = [(turn.voice, moment) for turn in truth for moment in np.arange(turn.start, turn.end, 0.01)]
    found = [next((who for who, start, end in labelled if start <= at < end), "none") for _, at in moments]
    pairs = [(who, voice) for who, (voice, _) in zip(found, moments, strict=True) if missed or who != "none"]
    return purities(*zip(*pairs, strict=True)).k


def draw_turns(folders, rng, voices=3, count=12):
    """Turns of 2 to 6 s. Nobody follows themselves."""
    chosen = [folders[index] for index in rng.choice(len(folders), voices, replace=False)]
    speech = [
        decode(max(each.iterdir(), key=lambda path: path.stat().st_size).read_bytes()) for each in chosen
    ]
    voice = 0
    for _ in range(count):
        voice = (voice + rng.integers(1, voices)) % voices
        samples, speech[voice] = np.split(speech[voice], [int(rng.uniform(2, 6) * SAMPLE_RATE)])
        yield voice, samples


def final_labels(model, spans):
    """(speaker, start, end) for each (segment, start, end), after the last re-clustering."""
    stream = Stream(model=model)
    ids = [stream.feed(segment)[0].id for segment, _, _ in spans]
    labels = stream.recluster().labels
    return [(labels[id], start, end) for id, (_, start, end) in zip(ids, spans, strict=True) if id in labels]


def measure(model, sound, truth, live=True):
    began, cutter = time.process_time(), TurnCutter(model, live)
    turns = cutter.feed(sound) + cutter.finish()
    cpu = time.process_time() - began
    cut = final_labels(model, [(Segment(turn.samples), turn.start, turn.end) for turn in turns])
    given = [(Segment(sound[int(a * SAMPLE_RATE) : int(b * SAMPLE_RATE)]), a, b) for _, a, b in truth]
    starts = np.array([turn.start for turn in turns[1:]])
    found = sum(bool(np.any(np.abs(starts - turn.start) <= TOLERANCE_SECONDS)) for turn in truth[1:])
    return {
        "changes": len(truth) - 1,
        "found": found,
        "extra": len(starts) - found,
        "k": time_weighted_k(cut, truth),
        "k_given": time_weighted_k(final_labels(model, given), truth),
        "cpu": cpu / (len(sound) / SAMPLE_RATE),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--conversations", type=int, default=12)
    parser.add_argument("--gap", type=float, default=0.2, help="seconds between turns")
    parser.add_argument("--recording", action="store_true", help="cut as diarize does, and not as mic")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    model, rng, count = load_model(options.model), np.random.default_rng(options.seed), options.conversations
    folders, total = sorted(each for each in options.speech.iterdir() if each.is_dir()), Counter()
    for _ in range(count):
        total.update(
            measure(model, *converse(draw_turns(folders, rng), rng, options.gap), not options.recording)
        )
    print(f"changes found: {total['found']} of {total['changes']}; other cuts: {total['extra']}")
    print(
        f"mean K by time: {total['k'] / count:.2f}; with the true turns given: {total['k_given'] / count:.2f}"
    )
    print(f"cutter's CPU: {total['cpu'] / count:.1%} of real time")


if __name__ == "__main__":
    main()
