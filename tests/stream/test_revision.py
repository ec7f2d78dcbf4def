"""Random walks through everything that can happen to a stream while its jobs are under way."""

import random
from collections import Counter

import pytest

from streamclust import Segment
from tests.stream.talk import new_stream, restarted, save
from tests.synthetic import turn, turn_wav


def act(stream, rng, now):
    ids = [each.speaker for each in stream.speakers()]
    action = rng.choice(["name", "merge", "forget", "enrol", "expire"]) if len(ids) > 1 else "expire"
    if action == "name":
        stream.name_speaker(rng.choice(ids), rng.choice([None, f"name {now}"]))
    elif action == "merge":
        stream.merge(*rng.sample(ids, 2))
    elif action == "forget":
        stream.forget(rng.choice(ids))
    elif action == "enrol":
        stream.enrol(f"name {now}", [turn_wav(rng.randrange(6), 20)])
    else:
        stream.expire(now)


def names(stream):
    return {each.speaker: each.name for each in stream.speakers() if each.name}


@pytest.mark.parametrize("seed", range(6))
def test_ids_names_and_records_stay_consistent(seed):
    rng = random.Random(seed)
    stream = new_stream(window=rng.choice([3, 12, 30]), gallery=rng.choice([0, 3]), forget_after_days=1)
    store, ended, job = {}, set(), stream.plan()
    for now in range(0, 200 * 2000, 2000):
        step, named = rng.random(), names(stream)
        if step < 0.7:
            stream.add(Segment(turn(rng.randrange(6), rng.randrange(40), 1.2), str(rng.randrange(60))), now)
        elif step < 0.88:
            stream.apply(job.run())
            job = stream.plan()
        elif step < 0.92:
            stream = restarted(stream, store)
        else:
            act(stream, rng, now)
        assert step >= 0.92 or names(stream) == named
        known = {each.speaker for each in stream.speakers()}
        assert {each.speaker for each in stream.window()} <= known
        if event := stream.clustering:
            assert {entry.speaker: entry.segments for entry in event.speakers} == Counter(
                event.labels.values()
            )
            ended |= event.retired.keys()
        assert not ended & known
    assert ended
    assert restarted(stream, save(stream, store)).speakers() == stream.speakers()
