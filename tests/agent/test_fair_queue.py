import asyncio
from types import SimpleNamespace

from streamclust.agent.work.fair_queue import FairQueue


def filled(**lengths):
    queue = FairQueue()
    for lane, length in lengths.items():
        for _ in range(length):
            queue.put_nowait(SimpleNamespace(lane=lane))
    return queue


def taken(queue, count):
    return "".join(queue.get_nowait().lane for _ in range(count))


def test_lanes_take_turns_and_floods_go_last():
    assert taken(filled(f=500, g=500, a=3, b=2), 9) == "ababafgfg"


def test_waiting_out_floods_ends_with_other_traffic():
    async def run():
        await asyncio.wait_for(filled().wait_out_floods(), 60)
        waiting = asyncio.create_task((queue := filled(f=500)).wait_out_floods())
        for lane in "fa":
            await asyncio.sleep(0.01)
            assert not waiting.done()
            queue.put_nowait(SimpleNamespace(lane=lane))
        await asyncio.wait_for(waiting, 60)
        assert taken(queue, 2) == "af"

    asyncio.run(run())
