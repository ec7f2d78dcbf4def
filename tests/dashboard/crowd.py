"""A made-up view of a full window, which would take long to reach with audio."""

import numpy as np

from streamclust.dashboard.view import DrawnTurn, Point, StreamView
from streamclust.stream.events import Candidate, ClusteringEvent, KnownSpeaker, Quality, Speaker


def crowded_view(stream="county", segments=2500, speakers=60):
    rng = np.random.default_rng(0)
    ids, centres = [f"S{number + 1}" for number in range(speakers)], rng.normal(0, 3, (speakers, 2))
    talkers = rng.permutation(np.arange(segments) % speakers).tolist()
    times = (1.8e9 + rng.exponential(20, segments).cumsum()).tolist()
    turns = [
        DrawnTurn(
            f"{number:04d}",
            time,
            0.7 + rng.exponential(2.5),
            ids[who],
            place=tuple(rng.normal(centres[who], 0.4)),
        )
        for number, (who, time) in enumerate(zip(talkers, times, strict=True))
    ]
    estimates = [
        Point(
            10 * (number + 1), Quality(k=k, acp=k, asp=k, k_low=k - 0.07, usable=k >= 0.87, reason="K is low")
        )
        for number, k in enumerate(np.clip(0.86 + rng.normal(0, 0.005, 200).cumsum(), 0.1, 1).tolist())
    ]
    rows = [
        {
            "speaker": id,
            "name": None,
            "segments": talkers.count(who),
            "seconds": 130,
            "radios": [f"70{who:02d}"],
        }
        for who, id in enumerate(ids)
    ]
    kept = estimates[-1].quality
    sizes = range(speakers - 20, speakers + 21, 4)
    clustering = ClusteringEvent(
        stream=stream,
        revision=len(estimates),
        method="vq",
        quality=kept,
        speakers=[Speaker(**row, purity=0.9, usable=bool(number % 4)) for number, row in enumerate(rows)],
        labels={},
        changed={},
        retired={},
        candidates=[Candidate(method="vq", clusters=q, k=kept.k - abs(q - speakers) / 200) for q in sizes],
    )
    known = [KnownSpeaker(**row, present=True, last_time=None) for row in rows]
    return StreamView(
        stream=stream, min_k=0.8, turns=turns, speakers=known, clustering=clustering, estimates=estimates
    )
