"""Render simulated push-to-talk sessions from a folder of real speech.

    python render.py SPEECH_DIR OUT_DIR [--tracks paper,analog,digital] [--seed 0]

SPEECH_DIR holds <speaker>/<recording>.<ext>. Each session becomes OUT_DIR/<track>-<speakers>/
with its audio and session.csv; who spoke is kept beside it, in <track>-<speakers>.truth.json.
Needs numpy, scipy and soundfile, and ffmpeg (with libcodec2) for the digital track.
"""

import argparse
import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

RATE = 8000
FRAME = 160
SPEAKER_COUNTS = (2, 3, 5, 8, 12, 20, 30, 45, 60)
RADIO_BAND = signal.butter(4, [300, 3400], "bandpass", fs=RATE, output="sos")

Rng = np.random.Generator
Audio = np.ndarray


def quiet_line(speech: Audio, handset_db: Audio, rng: Rng) -> Audio:
    return speech


def handset(speech: Audio, handset_db: Audio, rng: Rng, snr_db: tuple[float, float]) -> Audio:
    """One radio's colouring, varied a little at each key-up, then noise and a limiter."""
    gains = 10 ** ((handset_db + rng.normal(0, 1.5, len(handset_db))) / 20)
    taps = signal.firwin2(65, np.linspace(0, 1, len(gains)), gains)
    voice = signal.fftconvolve(speech, taps, "same")
    noise = signal.lfilter([1], [1, -rng.uniform(0, 0.9)], rng.standard_normal(len(voice)))
    mix = voice / voice.std() + noise / noise.std() * 10 ** (-rng.uniform(*snr_db) / 20)
    knee = rng.uniform(2, 6)
    return signal.sosfilt(RADIO_BAND, np.tanh(mix / knee) * knee)


def analog_radio(speech: Audio, handset_db: Audio, rng: Rng) -> Audio:
    """FM: 10-30 dB SNR, and a squelch tail on one transmission in three."""
    heard = handset(speech, handset_db, rng, (10, 30))
    tail = rng.standard_normal(FRAME * rng.integers(3, 10)) if rng.random() < 1 / 3 else []
    return np.concatenate([heard, tail])


def digital_radio(speech: Audio, handset_db: Audio, rng: Rng) -> Audio:
    """What reaches the vocoder: 15-35 dB SNR and no squelch tail."""
    return handset(speech, handset_db, rng, (15, 35))


@dataclass(frozen=True)
class Track:
    channel: Callable[[Audio, Audio, Rng], Audio]
    even_turns: bool  # one recording a speaker and 34 +- 6 turns each; else all recordings, 3 to 60 turns
    codec: tuple[str, ...] = ()  # ffmpeg's output options


TRACKS = {
    "paper": Track(quiet_line, even_turns=True),
    "analog": Track(analog_radio, even_turns=False),
    "digital": Track(digital_radio, False, ("-c:a", "libcodec2", "-mode", "3200", "-f", "codec2")),
    "p25": Track(quiet_line, even_turns=False),  # for speech that is vocoded already
}


def load_speakers(folder: Path) -> dict[str, list[Audio]]:
    """Each speaker's recordings at 8 kHz, longest first."""
    speakers: dict[str, list[Audio]] = {}
    for path in sorted(folder.glob("*/*")):
        samples, rate = soundfile.read(path, dtype="float32")
        speakers.setdefault(path.parent.name, []).append(signal.resample_poly(samples, RATE, rate))
    return {name: sorted(takes, key=len, reverse=True) for name, takes in speakers.items()}


def cut(recording: Audio, rng: Rng) -> list[Audio]:
    """Pieces that never overlap: 0.7 s plus an exponential, 2.5 s on average."""
    pieces, start = [], 0
    while True:
        end = start + FRAME * round((0.7 + rng.exponential(1.8)) * RATE / FRAME)
        if end > len(recording):
            return pieces
        pieces.append(recording[start:end])
        start = end


def transcode(clips: list[Audio], codec: tuple[str, ...]) -> list[Audio]:
    """Pass the clips through a codec in one run, with silence between them."""
    gap = np.zeros(4 * FRAME)
    joined = np.concatenate([part for clip in clips for part in (clip, gap)]).astype("<f4")
    pcm = ["-f", "f32le", "-ar", str(RATE), "-ac", "1"]

    def ffmpeg(options: list[str], data: bytes) -> bytes:
        command = ["ffmpeg", "-v", "error", *options, "-"]
        return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout

    coded = ffmpeg([*pcm, "-i", "-", *codec], joined.tobytes())
    decoded = np.frombuffer(ffmpeg(["-f", codec[-1], "-i", "-", *pcm], coded), "<f4")
    starts = np.cumsum([0] + [len(clip) + len(gap) for clip in clips])
    return [decoded[start : start + len(clip)] for start, clip in zip(starts, clips, strict=False)]


def session(
    speakers: dict[str, list[Audio]], track: Track, count: int, rng: Rng
) -> tuple[list[str], list[Audio]]:
    """Who speaks and what is heard, in the order of transmission."""
    turns = []
    for name in rng.choice(sorted(speakers), count, replace=False):
        recordings = speakers[name][:1] if track.even_turns else speakers[name]
        pieces = [piece for recording in recordings for piece in cut(recording, rng)]
        wanted = rng.normal(34, 6) if track.even_turns else np.exp(rng.uniform(*np.log([3, 60])))
        handset_db = rng.normal(0, 3, 7)
        for index in rng.permutation(len(pieces))[: round(wanted)]:
            clip = track.channel(pieces[index], handset_db, rng)
            turns.append((str(name), clip / np.abs(clip).max() * rng.uniform(0.2, 0.9)))
    names, clips = zip(*(turns[index] for index in rng.permutation(len(turns))), strict=False)
    return list(names), transcode(list(clips), track.codec) if track.codec else list(clips)


def write(folder: Path, names: list[str], clips: list[Audio], rng: Rng) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows, truth, time = ["id,file,time"], {}, 1_800_000_000.0
    for number, (name, clip) in enumerate(zip(names, clips, strict=False)):
        segment = f"{number:05d}"
        soundfile.write(folder / f"{segment}.wav", np.clip(clip, -1, 1), RATE, "PCM_16")
        rows.append(f"{segment},{segment}.wav,{time:.2f}")
        truth[segment] = name
        time += len(clip) / RATE + rng.exponential(1.5)
    (folder / "session.csv").write_text("\n".join(rows) + "\n")
    folder.with_suffix(".truth.json").write_text(json.dumps(truth))


def render(speakers: dict[str, list[Audio]], tracks: dict[str, Track], out: Path, seed: int) -> None:
    for name, track in tracks.items():
        for count in SPEAKER_COUNTS:
            rng = np.random.default_rng([seed, count, *name.encode()])
            write(out / f"{name}-{count:02d}", *session(speakers, track, count, rng), rng)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--tracks", default="paper,analog,digital")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chosen = {name: TRACKS[name] for name in args.tracks.split(",")}
    render(load_speakers(args.speech), chosen, args.out, args.seed)
