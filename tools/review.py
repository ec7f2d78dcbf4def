"""Measure what answering the review's questions does for K, beside answering about random pairs.

    python -m tools.review RADIO_DIR TRACK...

The truth answers, at the end of each session, and a re-clustering follows the last answer.
"""

import numpy as np

from streamclust import Stream
from streamclust.quality.purity import purities
from tools.trials import Session, read_embedded, session_of, tracks_asked_for

ANSWERS, RANDOM_TRIALS = 20, 3


def gain(session: Session, rng: np.random.Generator | None = None) -> float:
    """In K. With `rng`, the pairs are random."""
    (embedded, truth), stream = session, Stream()
    for each in embedded:
        stream.feed(each)

    def true_k() -> float:
        labels = stream.recluster().labels
        return purities(labels.values(), map(truth.get, labels)).k

    before, ids = true_k(), [turn.id for turn in stream.window()]
    for _ in range(ANSWERS):
        if not (question := stream.question()):
            break
        first, second = rng.choice(ids, 2, replace=False).tolist() if rng else question.segments
        stream.answer([first, second], truth[first] == truth[second])
    return true_k() - before


def main() -> None:
    for files in tracks_asked_for(__doc__).values():
        for path in files:
            session = read_embedded(path)
            by_chance = np.mean([gain(session, np.random.default_rng(seed)) for seed in range(RANDOM_TRIALS)])
            name = session_of(path).name
            print(f"{name} ({len(session[1])} turns): {gain(session):+.3f}; random pairs {by_chance:+.3f}")


if __name__ == "__main__":
    main()
