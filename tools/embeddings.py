"""What each embedding of the default model tells of a voice, alone and with the other.

    python -m tools.embeddings SESSIONS_DIR TRACK...

Every pair of a session's turns is scored by its cosine in the PLDA space, about the session's mean.
Times and radio ids play no part. The equal error rates are averaged over a track's sessions.
"""

from pathlib import Path

import numpy as np
from sklearn.metrics import roc_curve

from streamclust import load_model
from streamclust.embedding.geometry import unit_length
from tools.trials import read_embedded, tracks_asked_for


def equal_error_rate(vectors: np.ndarray, voices: np.ndarray) -> float:
    directions, (ones, others) = unit_length(vectors), np.triu_indices(len(voices), 1)
    cosines = (directions @ directions.T)[ones, others]
    false_alarms, hits, _ = roc_curve(voices[ones] == voices[others], cosines)
    return float(false_alarms[np.argmax(false_alarms >= 1 - hits)])


def error_rates(truth_file: Path) -> list[float]:
    embedded, truth = read_embedded(truth_file)
    heard = [each for each in embedded if each.voiceprint]
    plda, voices = load_model().backend.plda, np.array([truth[each.segment.id] for each in heard])
    vectors = plda.stats([each.voiceprint for each in heard]).vectors * plda.space.axis_scales
    vectors -= vectors.mean(axis=0)
    return [equal_error_rate(each, voices) for each in (*np.hsplit(vectors, 2), vectors)]


def main() -> None:
    for track, files in tracks_asked_for(__doc__).items():
        rates = np.mean([error_rates(each) for each in files], axis=0)
        print("{}: i-vector {:.1%}, network {:.1%}, both {:.1%}".format(track, *rates))


if __name__ == "__main__":
    main()
