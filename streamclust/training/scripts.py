"""Who speaks when, and under which radio id: sessions drawn from a talkgroup's turns.

Every habit is drawn anew for each session and is absent from some, so that the classifiers learn to read
from the window whether order, times and ids mean anything.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats, Indices
from streamclust.backend.context import EmbeddedTurn
from streamclust.embedding.geometry import mean_by_cluster, squared_distances
from streamclust.labels import members, numbered
from streamclust.training.embedded import EmbeddedTraffic
from streamclust.training.realism import brought_together, on_console, on_duty, on_foreign_system, with_strays

_TURNS = (20, 700)  # the range of a session's limit
_SOLO_SHARE = 0.07  # of sessions: one voice that talks and talks, as on a paging channel
_DISPATCH_SHARE = 0.5
_DUET_SHARE = 0.08  # two alike voices: without them, any window that looks like a solo is taken for one
_CURT_SECONDS = 1.2  # of speech, at most, in the turns of half the duets
_FOREIGN_SHARE = 0.55  # of sessions, that are made more like real traffic than simulated radios can
_UNTIMED_SHARE = 0.12
_SILENCE_SECONDS = 0.6  # in a turn beside its speech


class Script(NamedTuple):
    turns: list[EmbeddedTurn]
    voices: Indices


def draw_script(traffic: EmbeddedTraffic, rng: Generator) -> Script:
    voices, voiceprints = numbered(traffic.voices), traffic.voiceprints
    foreign = rng.uniform(0.5, 1) * (rng.random() < _FOREIGN_SHARE)
    if (kind := rng.random()) < _SOLO_SHARE:
        order = rng.permutation(np.flatnonzero(voices == rng.choice(_two_busiest(voices))))
        voiceprints = on_console(voiceprints, order, foreign, rng)
        pauses: Floats = rng.lognormal(rng.uniform(0, 5), 1, len(order))
    elif kind < _SOLO_SHARE + _DISPATCH_SHARE and voices.max() >= 3:
        cast = _cast(traffic, voices, rng)
        order, pauses = _dispatch(voices, cast, rng)
        voiceprints = with_strays(on_duty(voiceprints, voices, cast[:2], foreign, rng), order, foreign, rng)
    elif kind > 1 - _DUET_SHARE and voices.max() >= 1:
        ones, others = (np.flatnonzero(voices == voice) for voice in _two_busiest(voices))
        voiceprints = on_console(on_console(voiceprints, ones, foreign, rng), others, foreign, rng)
        voiceprints = brought_together(voiceprints, ones, others, rng)
        order = rng.permutation(np.concatenate([ones, others]))
        curt = order[[voiceprints[index].speech_seconds < _CURT_SECONDS for index in order]]
        order = curt if rng.random() < 0.5 and len(curt) >= _TURNS[0] else order
        pauses = rng.lognormal(rng.uniform(0, 5), 1, len(order))
    else:
        order, pauses = _open(voices, rng)
        # Without a console's steadiness, a lone foreign voice looks like a fleet, and teaches lumping.
        foreign *= rng.random() < 0.5 and len(set(voices[order])) > 2
    # Many short sessions teach more than a few long ones, which are needed too.
    count = round(np.exp(rng.uniform(*np.log(_TURNS))))
    order, pauses = order[:count], pauses[:count]
    spoken = on_foreign_system([voiceprints[index] for index in order], foreign, rng)
    durations = np.array([each.speech_seconds for each in spoken]) + _SILENCE_SECONDS
    times = (np.cumsum(pauses + durations) - durations).tolist()
    times = times if rng.random() > _UNTIMED_SHARE else [None] * len(times)
    turns = map(EmbeddedTurn, spoken, times, durations.tolist(), radio_ids(voices[order], rng))
    return Script(list(turns), voices[order])


def _two_busiest(voices: Indices) -> Indices:
    return np.argsort(-np.bincount(voices))[:2]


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
    if rng.random() < 0.5:  # passers-by
        others = np.setdiff1d(np.arange(len(groups)), talkers)
        said += [
            groups[each][: rng.geometric(0.6)]
            for each in rng.permutation(others)[: rng.integers(2 * people + 2)]
        ]
    order = np.concatenate(said)
    if (habit := rng.random()) < 0.65:
        places = rng.random(len(order))
    elif habit < 0.88:  # round the table
        places = np.concatenate([np.arange(len(each)) + rng.random() for each in said])
    else:  # in runs, as a long turn is when pauses cut it up
        places = np.concatenate(
            [rng.random(len(each))[np.cumsum(rng.random(len(each)) < 0.4) - 1] for each in said]
        )
    if rng.random() < 0.6:  # late joiners
        joins = np.where(
            rng.random(len(said)) < rng.uniform(0.2, 0.8), rng.random(len(said)) * places.max(), 0
        )
        since = np.repeat(joins, [len(each) for each in said])
        places = since + places * (1 - since / (places.max() + 1e-9))
    order = order[np.argsort(places)]
    return order, rng.exponential(np.exp(rng.uniform(-0.7, 2.5)), len(order))


def _cast(traffic: EmbeddedTraffic, voices: Indices, rng: Generator) -> list[int]:
    """Two dispatchers and then the units, who are often those of the talkgroup that sound most alike."""
    by_talk = np.argsort(-np.bincount(voices), kind="stable")
    dispatchers, units = rng.permutation(by_talk[:2]), rng.permutation(by_talk[2:])
    count = max(2, round(len(units) * rng.uniform(0.15, 1)))
    if rng.random() < 0.6:
        centres = mean_by_cluster(np.array([each.vector for each in traffic.voiceprints], np.float32), voices)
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
    return np.array(order), np.array(pauses)


def radio_ids(voices: Indices, rng: Generator) -> list[str | None]:
    """None at all, useless ones, or each person's own with the faults of radios and recorders."""
    count, people = len(voices), int(voices.max()) + 1
    kind = rng.choice(["none", "random", "few", "faulty"], p=[0.4, 0.06, 0.07, 0.47])
    if kind == "none":
        return [None] * count
    if kind == "random":
        radios = rng.integers(round(np.exp(rng.uniform(0.5, 7))), size=count)
    elif kind == "few":
        radios = (rng.geometric(rng.uniform(0.4, 0.95), people))[voices]  # as behind a repeater or a patch
    else:
        faults = rng.choice([0, 0.5, 1, 1.5], p=[0.15, 0.3, 0.4, 0.15])
        first, second = np.arange(people), np.arange(people, 2 * people)
        for radios in (first, second):
            shared = rng.random(people) < faults * rng.uniform(0, 0.25)
            radios[shared] = rng.choice(np.unique(voices), shared.sum())
        if rng.random() < 0.4:  # one console for those who talk most
            first[_two_busiest(voices)] = np.bincount(voices).argmax()
        radios = first[voices]
        for group in members(voices):
            if rng.random() < 0.17 * faults:
                swapped = group[rng.integers(len(group) + 1) :]
                radios[swapped] = second[voices[swapped]]
        wrong = rng.random(count) < 0.03 + faults * rng.uniform(0, 0.1)
        radios = np.where(
            wrong, np.roll(radios, 1) if rng.random() < 0.5 else rng.permutation(radios), radios
        )
    missing = rng.random(count) < max(0, rng.uniform(-0.15, 0.45))
    return [None if gone else str(radio) for radio, gone in zip(radios, missing, strict=True)]
