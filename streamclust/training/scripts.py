"""Who speaks when, and under which radio id: sessions drawn from a talkgroup's turns.

Every habit is drawn anew for each session and is absent from some, so that the classifiers learn to read
from the window whether order, times and ids mean anything.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats, Indices
from streamclust.backend.context import EmbeddedTurn
from streamclust.clustering.labels import members, numbered
from streamclust.embedding.geometry import mean_by_cluster, squared_distances
from streamclust.training.realism import on_duty, on_foreign_system, with_strays
from streamclust.training.listening import Talkgroup

_MOST_TURNS = 500
_DISPATCH_SHARE = 0.6
_FOREIGN_SHARE = 0.55  # of sessions, that are made more like real traffic than simulated radios can
_UNTIMED_SHARE = 0.12
_SILENCE_SECONDS = 0.6  # in a turn beside its speech


class Script(NamedTuple):
    turns: list[EmbeddedTurn]
    voices: Indices


def draw_script(talkgroup: Talkgroup, rng: Generator) -> Script:
    voices, voiceprints = numbered(talkgroup.voices), talkgroup.voiceprints
    if talkgroup.spoken:
        order = _excerpt(voices, rng)
        times, durations = np.array([talkgroup.spoken[index] for index in order], float).T
    else:
        foreign = rng.uniform(0.5, 1) * (rng.random() < _FOREIGN_SHARE)
        if rng.random() < _DISPATCH_SHARE and voices.max() >= 3:
            cast = _cast(talkgroup, voices, rng)
            order, pauses = _dispatch(voices, cast, rng)
            voiceprints = on_duty(voiceprints, voices, cast[:2], foreign, rng)
            voiceprints = with_strays(voiceprints, order, foreign, rng)
        else:
            order, pauses = _open(voices, rng)
            foreign *= rng.random() < 0.5
        voiceprints = on_foreign_system(voiceprints, foreign, rng)
        durations = np.array([voiceprints[index].speech_seconds for index in order]) + _SILENCE_SECONDS
        times = np.cumsum(pauses + durations) - durations
    timed = rng.random() > _UNTIMED_SHARE and np.isfinite(times).all()
    turns = zip(order, times.tolist(), durations.tolist(), radio_ids(voices[order], rng), strict=True)
    return Script(
        [EmbeddedTurn(voiceprints[i], time if timed else None, *rest) for i, time, *rest in turns],
        voices[order],
    )


def _excerpt(voices: Indices, rng: Generator) -> Indices:
    """A stretch of a recorded session, sometimes without some of its people."""
    kept = np.flatnonzero((rng.random(voices.max() + 1) >= rng.choice([0, 0, 0.2]))[voices])
    kept = kept if len(kept) else np.arange(len(voices))
    return kept[int(max(0, rng.uniform(-0.3, 0.7)) * len(kept)) :][:_MOST_TURNS]


def _open(voices: Indices, rng: Generator) -> tuple[Indices, Floats]:
    """From one speaker to all of them, with their shares as they come, or evened out, or one turn each."""
    groups = members(voices)
    people = len(groups) if rng.random() < 0.1 else int((len(groups) + 1) ** rng.random())
    # A small group is drawn from those who talk most, or it would hardly make a window.
    talkers = np.argsort([-len(group) * rng.lognormal(0, 1) for group in groups])[:people]
    most = rng.choice(
        [1, 3, 12, 40, len(voices)], p=[0.06, 0.06, 0.18, 0.45, 0.25] if people > 6 else [0, 0, 0.3, 0.4, 0.3]
    )
    said = [rng.permutation(groups[talker])[:most] for talker in talkers]
    order = np.concatenate(said)
    if (habit := rng.random()) < 0.7:
        places = rng.random(len(order))
    elif habit < 0.85:  # round the table
        places = np.concatenate([np.arange(len(each)) + rng.random() for each in said])
    else:  # in runs, as a long turn is when pauses cut it up
        places = np.concatenate(
            [rng.random(len(each))[np.cumsum(rng.random(len(each)) < 0.4) - 1] for each in said]
        )
    order = order[np.argsort(places)][:_MOST_TURNS]
    return order, rng.exponential(np.exp(rng.uniform(-0.7, 2.5)), len(order))


def _cast(talkgroup: Talkgroup, voices: Indices, rng: Generator) -> list[int]:
    """Two dispatchers and then the units, who are often those of the talkgroup that sound most alike."""
    by_talk = np.argsort(-np.bincount(voices), kind="stable")
    dispatchers, units = rng.permutation(by_talk[:2]), rng.permutation(by_talk[2:])
    count = max(2, round(len(units) * rng.uniform(0.15, 1)))
    if rng.random() < 0.6:
        centres = mean_by_cluster(
            np.array([each.vector for each in talkgroup.voiceprints], np.float32), voices
        )
        units = units[np.argsort(squared_distances(centres[units[:1]], centres[units])[0])]
    return [*dispatchers.tolist(), *rng.permutation(units[:count]).tolist()]


def _dispatch(voices: Indices, cast: list[int], rng: Generator) -> tuple[Indices, Floats]:
    """Exchanges, mostly of a unit with a dispatcher. Units join late, and return or are never heard again."""
    unsaid = [rng.permutation(group).tolist() for group in members(voices)]
    dispatchers, waiting, known = cast[:2], cast[2:], list[int]()
    newcomers, alone, aside, carries_on, ends, third = rng.uniform(
        [0.2, 0, 0, 0.05, 0.2, 0], [0.9, 0.45, 0.3, 0.4, 0.65, 0.25]
    )
    shift = rng.choice(
        [0, 0.03, 0.03, 0.3]
    )  # the chance, at each exchange, that the other dispatcher answers
    lull, reply = rng.uniform(2.5, 5), rng.uniform(0.5, 3.5)

    def unit() -> int:
        if waiting and (not known or rng.random() < newcomers):
            known.append(waiting.pop())
            return known[-1]
        known.append(known.pop(-1 - int(len(known) * rng.random() ** 1.5)))
        return known[-1]

    order, pauses = [], []
    for _ in range(round(len(waiting) / newcomers * rng.uniform(1, 2))):
        dispatchers = dispatchers[::-1] if rng.random() < shift else dispatchers
        pair = rng.permutation([unit(), unit() if rng.random() < aside else dispatchers[0]]).tolist()
        pause = rng.lognormal(lull, 1.2)
        for speaker in [dispatchers[0]] if rng.random() < alone else [None] * rng.geometric(ends):
            if unsaid[speaker := pair[0] if speaker is None else speaker]:
                order.append(unsaid[speaker].pop())
                pauses.append(pause)
                pause = rng.exponential(reply)
            pair = (
                pair if rng.random() < carries_on else [unit() if rng.random() < third else pair[1], pair[0]]
            )
    return np.array(order[:_MOST_TURNS]), np.array(pauses[:_MOST_TURNS])


def radio_ids(voices: Indices, rng: Generator) -> list[str | None]:
    """None at all, useless ones, or each person's own with the faults of radios and recorders."""
    count, people = len(voices), int(voices.max()) + 1
    kind = rng.choice(["none", "random", "few", "faulty"], p=[0.42, 0.07, 0.05, 0.46])
    if kind == "none":
        return [None] * count
    if kind == "random":
        radios = rng.integers(round(np.exp(rng.uniform(0.5, 7))), size=count)
    elif kind == "few":
        radios = rng.integers(rng.choice([1, 1, 2, 4]), size=people)[voices]
    else:
        faults = rng.choice([0, 0.5, 1, 1.5], p=[0.15, 0.3, 0.4, 0.15])
        first, second = np.arange(people), np.arange(people, 2 * people)
        for radios in (first, second):
            shared = rng.random(people) < faults * rng.uniform(0, 0.25)
            radios[shared] = rng.choice(np.unique(voices), shared.sum())
        if rng.random() < 0.4:  # one console for those who talk most
            first[np.argsort(-np.bincount(voices))[:2]] = np.bincount(voices).argmax()
        radios = first[voices]
        for group in members(voices):
            if rng.random() < 0.17 * faults:
                swapped = group[rng.integers(len(group) + 1) :]
                radios[swapped] = second[voices[swapped]]
        wrong = rng.random(count) < faults * rng.uniform(0, 0.12)
        radios = np.where(
            wrong, np.roll(radios, 1) if rng.random() < 0.7 else rng.permutation(radios), radios
        )
    missing = rng.random(count) < max(0, rng.uniform(-0.15, 0.45))
    return [None if gone else str(radio) for radio, gone in zip(radios, missing, strict=True)]
