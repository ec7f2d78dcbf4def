"""Score a stream over a long life: shift changes, a dominant dispatcher, one-off voices and shared radios.

    python -m tools.long_session SPEECH_DIR [--sessions 10] [--model MODEL_DIR]

SPEECH_DIR holds <speaker>/**/<audio files>: at least 64 speakers whom the extractor never met, with about
160 s each. Four crews work two shifts each, and a shift is as long as the window, so everyone has left the
window before coming back. Nobody says anything twice. The radios are simulated.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from streamclust import ClusteringEvent, Segment, Stream, StreamSettings, load_model
from streamclust.arrays import Samples
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.quality.purity import purities
from streamclust.training.channel import Radio
from streamclust.training.corpus import read_corpus
from streamclust.training.workers import start_workers

WINDOW = 100  # segments, and about the length of a shift
CREWS, ROUNDS = 4, 2
UNITS, ONE_OFFS = 7, 4  # voices in a shift, beside its dispatcher
DISPATCHER_TURNS, UNIT_TURNS, ONE_OFF_TURNS = 30, (4, 15), (1, 4)  # a shift; ranges exclude their end
SHARED_RADIOS, SHARING = 3, 0.4  # the chance that a unit takes one of these for a shift, and not its own
SPEAKERS = CREWS * (1 + UNITS + ROUNDS * ONE_OFFS)


@dataclass(frozen=True)
class Call:
    shift: int
    voice: str
    samples: Samples


def load_speakers(folder: Path) -> dict[str, Samples]:
    """Each speaker's recordings end to end, so that a later shift mostly comes from another recording."""
    with start_workers(1) as workers:
        corpus = read_corpus([folder], workers)
    return {name: np.concatenate(recordings).astype(np.float32) for name, recordings in corpus.items()}


def pieces(speech: Samples, rng: np.random.Generator) -> Iterator[Samples]:
    """Turns of 0.7 s plus an exponential, 2.5 s on average, that never overlap."""
    start = 0
    while (end := start + round((0.7 + rng.exponential(1.8)) * SAMPLE_RATE)) <= len(speech):
        yield speech[start:end]
        start = end


def simulate(speech: dict[str, Samples], harshness: float, rng: np.random.Generator) -> Iterator[Call]:
    people = [str(name) for name in rng.permutation(sorted(speech))]
    crews = [[people.pop() for _ in range(1 + UNITS)] for _ in range(CREWS)]
    console = Radio.draw(rng, harshness=0)
    shared = [Radio.draw(rng, harshness=harshness) for _ in range(SHARED_RADIOS)]
    own = {name: Radio.draw(rng, harshness=harshness) for name in speech}
    for shift in range(CREWS * ROUNDS):
        dispatcher, *units = crews[shift % CREWS]
        turns = {dispatcher: DISPATCHER_TURNS} | {unit: rng.integers(*UNIT_TURNS) for unit in units}
        turns |= {people.pop(): rng.integers(*ONE_OFF_TURNS) for _ in range(ONE_OFFS)}
        calls = []
        for name, count in turns.items():
            field_radio = shared[rng.integers(SHARED_RADIOS)] if rng.random() < SHARING else own[name]
            radio = console if name == dispatcher else field_radio
            part = np.array_split(speech[name], ROUNDS)[shift // CREWS]
            for piece in list(pieces(part, rng))[:count]:
                calls.append(Call(shift, name, radio.transmit(piece, rng).samples))
        yield from (calls[index] for index in rng.permutation(len(calls)))


class Life:
    """One session, as a subscriber who knew the truth would follow it."""

    def __init__(self, stream: Stream, calls: list[Call]) -> None:
        self.calls = {str(number): call for number, call in enumerate(calls)}
        self.first: dict[str, str] = {}
        self.final: dict[str, str] = {}
        self.gallery: dict[tuple[int, str], set[str]] = {}  # when each visit began: ids out of the window
        for id, call in self.calls.items():
            if (call.shift, call.voice) not in self.gallery:
                self.gallery[call.shift, call.voice] = {s.speaker for s in stream.speakers() if not s.present}
            for event in stream.feed(Segment(call.samples, id)):
                if isinstance(event, ClusteringEvent):
                    self.follow(event)
                elif event.status == "labelled" and event.speaker:
                    self.first[id] = self.final[id] = event.speaker
        self.last = stream.recluster()
        self.follow(self.last)

    def follow(self, event: ClusteringEvent) -> None:
        self.final = {id: event.speaker_of(id, was) or was for id, was in self.final.items()}

    def visits(self) -> Iterator[tuple[str, str, str]]:
        """For each voice in each shift: whether it returns, and whose id its first and its main label are."""
        by_visit: dict[tuple[int, str], list[str]] = defaultdict(list)
        for id in self.final:
            by_visit[self.calls[id].shift, self.calls[id].voice].append(id)
        for (shift, voice), ids in by_visit.items():
            heard: dict[str, Counter[str]] = defaultdict(Counter)
            for id, speaker in self.final.items():
                if self.calls[id].shift < shift:
                    heard[speaker][self.calls[id].voice] += 1
            owners = {speaker: voices.most_common(1)[0][0] for speaker, voices in heard.items()}
            main = Counter(self.final[id] for id in ids).most_common(1)[0][0]
            gallery = self.gallery[shift, voice]
            whose = {id: "present" if (shift, owners.get(id)) in by_visit else "absent" for id in gallery}
            whose |= {id: "own" for id, owner in owners.items() if owner == voice}
            first, final = (whose.get(speaker, "other") for speaker in (self.first[ids[0]], main))
            if gallery:
                yield "returning" if (shift - CREWS, voice) in by_visit else "stranger", first, final

    def last_window(self) -> dict[str, float]:
        labels, quality = self.last.labels, self.last.quality
        heard: dict[str, Counter[str]] = defaultdict(Counter)
        for id, speaker in labels.items():
            heard[speaker][self.calls[id].voice] += 1
        usable = [heard[entry.speaker] for entry in self.last.speakers if entry.usable]
        return {
            "K": purities(list(labels.values()), [self.calls[id].voice for id in labels]).k,
            "estimate": quality.k,
            "k_low": quality.k_low,
            "usable": quality.usable,
            "covered": sum(voices.total() for voices in usable) / len(labels),
            "covered_right": sum(max(voices.values()) for voices in usable) / len(labels),
        }


def report(lives: list[Life], min_k: float) -> None:
    rows = [life.last_window() for life in lives]
    mean = {name: np.mean([row[name] for row in rows]) for name in rows[0]}
    passed = [row for row in rows if row["usable"]]
    print(f"{len(lives)} sessions, {sum(len(life.calls) for life in lives)} segments, window {WINDOW}")
    print(f"last window: K {mean['K']:.3f}, estimated {mean['estimate']:.3f}, k_low {mean['k_low']:.3f}")
    print(f"  K at least k_low: {share(sum(row['K'] >= row['k_low'] for row in rows), len(rows))}")
    print(f"  usable: {share(len(passed), len(rows))}")
    print(f"  K at least {min_k} when usable: {share(sum(row['K'] >= min_k for row in passed), len(passed))}")
    purity = f", and {mean['covered_right'] / mean['covered']:.1%} pure" if mean["covered"] else ""
    print(f"  usable speakers: {mean['covered']:.1%} of the segments{purity}")
    visits = [visit for life in lives for visit in life.visits()]
    for who, whose, text in (
        ("returning", "own", "a returning voice gets its id back"),
        ("returning", "absent", "a returning voice gets the id of another who is away"),
        ("stranger", "absent", "a stranger gets the id of someone who is away"),
        ("stranger", "present", "a stranger gets the id of someone who returns in the same shift"),
    ):
        outcomes = [visit[1:] for visit in visits if visit[0] == who]
        first, final = (share(sum(each[at] == whose for each in outcomes), len(outcomes)) for at in (0, 1))
        print(f"{text}: on its first segment {first}, in the end {final}")


def share(count: int, total: int) -> str:
    return f"{count}/{total}" + (f" ({count / total:.1%})" if total else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("--sessions", type=int, default=10)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--harshness", type=float, default=0.3, help="of the field radios, from 0 to 1")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    speech = load_speakers(args.speech)
    if len(speech) < SPEAKERS:
        parser.error(f"{args.speech} holds {len(speech)} speakers, and {SPEAKERS} are needed")
    threadpool_limits(1)
    model, settings = load_model(args.model), StreamSettings(window=WINDOW)
    lives = []
    for session in range(args.sessions):
        calls = simulate(speech, args.harshness, np.random.default_rng([args.seed, session]))
        lives.append(Life(Stream("long", model, settings), list(calls)))
    report(lives, settings.min_k)


if __name__ == "__main__":
    main()
