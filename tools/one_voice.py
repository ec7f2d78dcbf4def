"""Whether one person who talks 200 times stays one speaker, and thirty who talk once are not overrated.

    python -m tools.one_voice SPEECH_DIR [--sessions 10]

Nobody has 200 turns of speech, so each person's is cut several times over. All turns go over analog radios.
"""

import argparse
from itertools import count, islice
from pathlib import Path

import numpy as np

from streamclust import ClusteringEvent, Segment, Stream
from streamclust.quality.purity import purities
from streamclust.training.corpus import read_corpus
from streamclust.training.workers import start_workers
from tools.yardstick import render


def cluster(job: tuple[list[list[np.ndarray]], int, int]) -> tuple[ClusteringEvent, float]:
    """Each person takes so many turns. Gives the last clustering and its true K."""
    people, turns, seed = job
    rng, stream = np.random.default_rng(seed), Stream()
    for person, recordings in enumerate(people):
        passes = (render.cut(each[rng.integers(render.RATE) :], rng) for _ in count() for each in recordings)
        pieces, handset_db = (
            list(islice((piece for each in passes for piece in each), turns)),
            rng.normal(0, 3, 7),
        )
        for number in rng.permutation(turns):
            heard = render.analog_radio(pieces[number].astype(np.float32), handset_db, rng)
            stream.feed(Segment((heard / np.abs(heard).max() / 2).astype(np.float32), f"{person}/{number}"))
    last = stream.recluster()
    return last, purities(last.labels.values(), [id.split("/")[0] for id in last.labels]).k


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("--sessions", type=int, default=10)
    args, rng = parser.parse_args(), np.random.default_rng(0)
    with start_workers() as workers:
        people = list(read_corpus([args.speech], workers).values())
        for size, turns in (1, 200), (30, 1):
            groups = (rng.choice(len(people), size, replace=False) for _ in range(args.sessions))
            jobs = (([people[each] for each in group], turns, seed) for seed, group in enumerate(groups))
            for last, true_k in workers.map(f"{size} by {turns}", cluster, jobs, args.sessions):
                print(f"{len(last.speakers)} for {size}, K {true_k:.2f}, usable {last.quality.usable}")


if __name__ == "__main__":
    main()
