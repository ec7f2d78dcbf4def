"""Score the quality estimator on speakers that it was not fitted to.

    python -m tools.cross_validate SPEECH_DIR P25_DIR WORK_DIR [--model MODEL_DIR]

The speakers are split in two. For each half, the linkage, the arrival classifier and the estimator are
fitted anew to the other half, and the yardstick's sessions are made from this one.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from streamclust.model.folder import load_model, save_model
from streamclust.training.corpus import Speech, read_corpus
from streamclust.training.pipeline import calibrate
from streamclust.training.recipe import FULL
from streamclust.training.workers import start_workers
from tools.trials import Trial, play_all
from tools.yardstick import render, score

RECIPE = replace(FULL, calibration_systems=40)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("speech", "p25", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    model, runs = load_model(args.model), defaultdict(list)
    with start_workers() as workers:
        speech = Speech(read_corpus([args.speech], workers), read_corpus([args.p25], workers))
        for fold in (0, 1):
            fitted, tested = speech.of(speech.speakers[fold::2]), speech.of(speech.speakers[1 - fold :: 2])
            backend = calibrate(model.extractor, model.backend.plda, fitted, RECIPE, fold, workers)
            folder = save_model(args.work / f"fold-{fold}", model.extractor, backend, "").folder
            trials = [
                Trial(name, track, tested.as_is if name == "p25" else tested.clean, count, folder)
                for name, track in render.TRACKS.items()
                for count in render.SPEAKER_COUNTS
                if count <= len(tested.speakers)
            ]
            for name, found in play_all(trials, workers).items():
                runs[name] += found
    runs["all"] = [run for found in runs.values() for run in found]
    print(score.table({name: score.summarise(found) for name, found in runs.items()}))


if __name__ == "__main__":
    main()
