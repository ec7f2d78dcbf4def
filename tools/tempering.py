"""Fit how much a label's confidence is lowered on real radio, and score it on systems left out of the fit.

    python -m tools.tempering SESSIONS_DIR TRACK...

Sessions whose names differ only in their track and a last number are of one system.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss

from streamclust import Stream
from streamclust.speakers import assigner
from tools.trials import read_embedded, tracks_asked_for
from tools.yardstick.score import first_labels

VALUES = np.arange(0, 2.6, 0.25).tolist()


def claims(truth_file: Path) -> dict[float, list[tuple[float, bool]]]:
    """For each value: every label's confidence, and whether it was right."""
    (embedded, truth), found = read_embedded(truth_file), {}
    for value in VALUES:
        assigner.TEMPERING, stream = value, Stream()
        events = [event.model_dump() for each in embedded for event in stream.feed(each)]
        found[value] = first_labels(events, truth)[1]
    return found


def fitted(files: list[Path], found: dict) -> float:
    def loss(value: float) -> float:
        confidence, right = np.vstack([found[file][value] for file in files]).T
        return log_loss(right, confidence.clip(1e-3, 1 - 1e-3))

    return min(VALUES, key=loss)


def main() -> None:
    files = [file for files in tracks_asked_for(__doc__).values() for file in files]
    found = {file: claims(file) for file in files}
    systems = {file: file.name.split(".")[0].split("-")[1].rstrip("0123456789") for file in files}
    sure = defaultdict(list)
    for file in files:
        value = fitted([each for each in files if systems[each] != systems[file]], found)
        sure[file.name.split("-")[0]] += [right for chance, right in found[file][value] if chance >= 0.9]
    print(f"Fitted to all: {fitted(files, found)}")
    for track, rights in sure.items():
        print(f"{track}, with each system left out: sure_right {np.mean(rights):.3f} of {len(rights)}")


if __name__ == "__main__":
    main()
