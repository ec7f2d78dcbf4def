"""Score `diarize` on sessions that are joined into one recording each, as a scanner archive would be.

    python -m tools.archive RADIO_DIR TRACK...

An archive leaves out the silence between transmissions, so the same pause follows each. The reference
counts a whole transmission as speech, its own silence included.
"""

import json
from pathlib import Path

import numpy as np

from streamclust import StreamSettings, load_model
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.offline.rttm import Span, error_rates
from streamclust.offline.whole import by_turns
from streamclust.quality.purity import purities
from streamclust.sources.session import read_session
from tools.room import TrueTurn, time_weighted_k
from tools.trials import session_of, tracks_asked_for

PAUSES = (1.0, 0.0)  # seconds


def measure(truth_file: Path, pause: float) -> dict[str, float]:
    truth, chunks, reference, start = json.loads(truth_file.read_text()), [], [], 0.0
    for item in read_session(session_of(truth_file)):
        samples = item.segment.samples()
        reference.append(Span(start, start + len(samples) / SAMPLE_RATE, truth[item.segment.id]))
        chunks.append(np.pad(samples, (0, round(pause * SAMPLE_RATE))))
        start = reference[-1].end + pause
    spans, clustering = by_turns(chunks, load_model(), StreamSettings())
    turns = [TrueTurn(speaker, start, end) for start, end, speaker in reference]
    labelled = [(speaker, start, end) for start, end, speaker in spans]
    main_voices = [
        max(reference, key=lambda true: min(true.end, each.end) - max(true.start, each.start)).speaker
        for each in spans
    ]
    return error_rates(reference, spans) | {
        "K by time": time_weighted_k(labelled, turns, missed=False),
        "K by turns": purities([each.speaker for each in spans], main_voices).k,
        "estimated K": clustering.quality.k,
    }


def main() -> None:
    for track, files in tracks_asked_for(__doc__).items():
        for pause in PAUSES:
            found = [measure(path, pause) for path in files]
            means = (f"{name} {np.mean([each[name] for each in found]):.3f}" for name in found[0])
            print(f"{track}, pauses of {pause:g} s:", ", ".join(means))


if __name__ == "__main__":
    main()
