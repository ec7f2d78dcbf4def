import asyncio
from types import SimpleNamespace

import pytest

from streamclust.agent.work import fair_queue


@pytest.fixture
def clock(monkeypatch):
    """It stands still, and a flood's pause is too long for a test to sit out."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(fair_queue, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(fair_queue, "_FLOOD_PAUSE_SECONDS", 1000)
    return clock


def filled(**lengths):
    queue = fair_queue.FairQueue()
    for lane, length in lengths.items():
        for _ in range(length):
            queue.put_nowait(SimpleNamespace(lane=lane))
    return queue


def taken(queue, count):
    return "".join(queue.get_nowait().lane for _ in range(count))


def test_lanes_take_turns_and_floods_go_last_but_for_a_share(clock):
    queue = filled(f=500, g=500, a=4, b=3)
    assert taken(queue, 5) == "fabab"
    clock.now += 1000
    assert taken(queue, 8) == "gabafgfg"


async def test_floods_are_held_back_until_other_traffic_comes_or_their_turn_is_due(clock):
    taken(queue := filled(f=500), 1)
    holding = asyncio.create_task(queue.hold_floods_back())
    for lane in "fa":
        await asyncio.sleep(0.01)
        assert not holding.done()
        queue.put_nowait(SimpleNamespace(lane=lane))
    await asyncio.wait_for(holding, 60)
    assert taken(queue, 1) == "a"
    clock.now += 1000
    await asyncio.wait_for(queue.hold_floods_back(), 60)


async def test_a_flood_that_could_use_up_what_the_broker_hands_over_is_not_held_back(clock):
    taken(queue := filled(f=6000), 1)
    await asyncio.wait_for(queue.hold_floods_back(), 60)
