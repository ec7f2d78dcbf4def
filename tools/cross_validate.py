"""Score the quality estimator on speakers that it was not fitted to.

    python -m tools.cross_validate SPEECH_DIR P25_DIR WORK_DIR [--model MODEL_DIR]

The speakers are split in two. For each half, the linkage and the other classifiers are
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


def folds(clean: Path, p25: Path, work: Path, model_folder: Path | None = None) -> list[tuple[Path, Speech]]:
    """Two models, each with the speech that it has not met. Those that `work` holds already are kept."""
    model, found = load_model(model_folder), []
    with start_workers() as workers:
        speech = Speech(read_corpus([clean], workers), read_corpus([p25], workers))
        for fold in (0, 1):
            fitted, tested = speech.of(speech.speakers[fold::2]), speech.of(speech.speakers[1 - fold :: 2])
            if not (folder := work / f"{model.fingerprint[:8]}-fold-{fold}").exists():
                backend = calibrate(model.extractor, model.backend.plda, fitted, RECIPE, fold, workers)
                save_model(folder, model.extractor, backend, "")
            found.append((folder, tested))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("speech", "p25", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    runs, fitted = defaultdict(list), folds(args.speech, args.p25, args.work, args.model)
    with start_workers() as workers:
        for folder, tested in fitted:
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
