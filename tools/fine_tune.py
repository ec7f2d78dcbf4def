"""What a refit, and fine-tuning the network, gain on a channel that training lacks.

    python -m tools.fine_tune SPEECH_DIR WORK_DIR

Half of the speakers are a user's labelled radio, on mistuned sideband. The other half are scored on it.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile

from streamclust import load_model
from streamclust.training.corpus import Corpus, read_corpus
from streamclust.training.pipeline import TrainConfig, train
from streamclust.training.recipe import REFIT
from streamclust.training.workers import start_workers
from tools.trials import Trial, play_all
from tools.unseen_channels import SPEAKER_COUNTS, TRACKS
from tools.yardstick import render, score

TRACK = TRACKS["ssb"]
TURNS_EACH = 24  # about a minute
STEPS = {"refit": 0, "tuned": 500}


def write_radio(corpus: Corpus, folder: Path, rng: render.Rng) -> None:
    for name, recordings in corpus.items():
        (folder / name).mkdir(parents=True)
        speech, handset_db = np.concatenate(recordings, dtype=np.float32), rng.normal(0, 3, 7)
        for number, piece in enumerate(render.cut(speech, rng)[:TURNS_EACH]):
            heard = TRACK.channel(piece, handset_db, rng)
            soundfile.write(folder / name / f"{number}.wav", heard / np.abs(heard).max() / 2, render.RATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    with start_workers() as workers:
        people = sorted(read_corpus([args.speech], workers).items())
        write_radio(dict(people[::2]), radio := args.work / "radio", np.random.default_rng(0))
        models = {"default": load_model()}
        for name, steps in STEPS.items():
            config = TrainConfig((), args.work / name, [radio], base=models["default"], tdnn_steps=steps)
            models[name] = train(config, REFIT, workers)
        rows = {}
        for name, model in models.items():
            trials = [
                Trial("ssb", TRACK, dict(people[1::2]), count, model.folder) for count in SPEAKER_COUNTS
            ]
            rows[name] = score.summarise(play_all(trials, workers)["ssb"])
    for name, row in rows.items():
        print(name, *(f"{figure} {value:.3f}" for figure, value in row.items()), sep="  ")


if __name__ == "__main__":
    main()
