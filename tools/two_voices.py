"""How often a transmission with two voices gets `parts`, and how often one with a single voice does.

    python -m tools.two_voices SESSION...

Each session has a truth file beside it. It is played as it is; then pairs of its turns by two speakers, each
with a second of speech or more, are joined with no pause and played too.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from streamclust import Segment, Stream
from streamclust.sources.session import read_session

PAIRS = 40  # of each session


def play(session: Path) -> tuple[list[bool], list[bool]]:
    """Whether each turn of a second or more got parts, and each pair a cut within 0.5 s of its joint."""
    truth = json.loads(session.with_suffix(".truth.json").read_text())
    stream, rng, turns = Stream(), np.random.default_rng(0), []
    for item in read_session(session):
        if ((label := stream.feed(item.segment)[0]).speech_seconds or 0) >= 1:
            turns.append((item.segment.samples(), truth[label.id], bool(label.parts)))
    found = []
    while len(found) < PAIRS:
        (first, one, _), (second, other, _) = (turns[index] for index in rng.integers(len(turns), size=2))
        if one != other:
            label = stream.add(Segment(np.concatenate([first, second])))
            joint = (label.duration or 0) * len(first) / (len(first) + len(second))
            if label.status == "labelled":
                found.append(any(abs(part.start - joint) < 0.5 for part in (label.parts or [])[1:]))
    return [parted for *_, parted in turns], found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sessions", type=Path, nargs="+")
    threadpool_limits(1)
    for session in parser.parse_args().sessions:
        single, double = play(session)
        print(
            f"{session.name}: two voices {sum(double)}/{len(double)}, one voice {sum(single)}/{len(single)}"
        )


if __name__ == "__main__":
    main()
