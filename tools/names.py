"""Measure how often a turn carries the right name, and how often a stranger's carries one.

    python -m tools.names RADIO_DIR TRACK...

Each session's three busiest voices are enrolled from five of their turns, which are then left out of it:
the first five, and five drawn at random in each further trial. They are enrolled once as people, and once
as the stream's own speakers.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from streamclust import People, Stream
from streamclust.errors import SpeakerError
from streamclust.quality.purity import purities
from streamclust.stream.frontend import EmbeddedSegment
from tools.trials import Session, read_embedded, tracks_asked_for

VOICES, TURNS, LONG_SECONDS, TRIALS = 3, 5, 2.0, 5
ROUTES = ("people", "speakers")


def enrolments(session: Session, trial: int) -> dict[str, list[EmbeddedSegment]]:
    embedded, truth = session
    rng, chosen = np.random.default_rng(trial), {}
    for voice, _ in Counter(truth.values()).most_common(VOICES):
        own = [each for each in embedded if each.voiceprint and truth[each.segment.id] == voice]
        chosen[voice] = [own[place] for place in (rng.permutation(len(own)) if trial else range(len(own)))][
            :TURNS
        ]
    return chosen


def play(session: Session, route: str, trial: int) -> Counter[str]:
    """Counts of turns, by whose they are and the name that they carry."""
    (embedded, truth), chosen, counts = session, enrolments(session, trial), Counter[str]()
    stream = Stream(people=People())
    for voice, turns in chosen.items():
        try:
            (stream.people if route == "people" else stream).enrol(
                voice, [each.segment.audio for each in turns]
            )
        except SpeakerError:
            counts["refused"] += 1
    used = {each.segment.id for turns in chosen.values() for each in turns}
    labels = [stream.feed(each)[0] for each in embedded if each.segment.id not in used]
    clustering = stream.recluster()
    names = {speaker.speaker: speaker.name for speaker in clustering.speakers}
    for label in (label for label in labels if label.status == "labelled"):
        voice = truth[label.id]
        kind = "stranger" if voice not in chosen else "long" if label.duration >= LONG_SECONDS else "short"
        counts[kind] += 1
        for when, name in ("first", label.name), ("last", names[clustering.labels[label.id]]):
            counts[f"{kind} {when}"] += name is not None if kind == "stranger" else name == voice
    counts["K"] += purities(clustering.labels.values(), map(truth.get, clustering.labels)).k
    counts["sessions"] += 1
    return counts


def figures(sessions: Sequence[Session], route: str) -> dict[str, float]:
    counts = Counter[str]()
    for session in sessions:
        for trial in range(TRIALS):
            counts.update(play(session, route, trial))
    shares = {
        f"{kind} {when}": counts[f"{kind} {when}"] / counts[kind]
        for kind in ("stranger", "long", "short")
        for when in ("first", "last")
    }
    return shares | {"K": counts["K"] / counts["sessions"], "refused": counts["refused"]}


def main() -> None:
    for track, files in tracks_asked_for(__doc__).items():
        sessions = [read_embedded(path) for path in files]
        for route in ROUTES:
            print(
                track,
                route,
                *(f"{name}={value:.3g}" for name, value in figures(sessions, route).items()),
                sep="  ",
            )


if __name__ == "__main__":
    main()
