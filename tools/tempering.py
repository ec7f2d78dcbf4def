"""Fit how much a label's confidence is lowered on real radio, and score it on systems left out of the fit.

    python -m tools.tempering SESSIONS_DIR TRACK...

Sessions whose names differ only in their track and a last number are of one system.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss

from streamclust import StreamSettings, load_model
from streamclust.offline.playback import play
from streamclust.sources.session import read_session
from streamclust.speakers import assigner
from tools.yardstick.score import first_labels

VALUES = np.arange(0, 2.6, 0.25).tolist()


def claims(truth_file: Path, tempering: float) -> list[tuple[float, bool]]:
    assigner.TEMPERING = tempering
    session = read_session(truth_file.with_name(truth_file.name.removesuffix(".truth.json")))
    events = [event.model_dump() for event, _ in play(session, load_model(), StreamSettings())]
    return first_labels(events, json.loads(truth_file.read_text()))[1]


def fitted(files: list[Path], found: dict) -> float:
    def loss(value: float) -> float:
        confidence, right = np.vstack([found[file, value] for file in files]).T
        return log_loss(right, confidence.clip(1e-3, 1 - 1e-3))

    return min(VALUES, key=loss)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sessions", type=Path)
    parser.add_argument("tracks", nargs="+")
    args = parser.parse_args()
    files = [file for track in args.tracks for file in args.sessions.glob(f"{track}-*.truth.json")]
    found = {(file, value): claims(file, value) for file in files for value in VALUES}
    systems = {file: file.name.split(".")[0].split("-")[1].rstrip("0123456789") for file in files}
    sure = defaultdict(list)
    for file in files:
        value = fitted([each for each in files if systems[each] != systems[file]], found)
        sure[file.name.split("-")[0]] += [right for chance, right in found[file, value] if chance >= 0.9]
    print(f"Fitted to all: {fitted(files, found)}")
    for track, rights in sure.items():
        print(f"{track}, with each system left out: sure_right {np.mean(rights):.3f} of {len(rights)}")


if __name__ == "__main__":
    main()
