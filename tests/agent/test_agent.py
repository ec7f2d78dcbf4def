"""The agent on a plain asyncio.Queue, with no broker."""

import asyncio
import itertools
import math
import socket
import sqlite3
import threading
from contextlib import closing
from functools import partial

import pytest

from streamclust.agent.agent import Agent
from streamclust.agent.messages import Control
from streamclust.agent.settings import AgentSettings
from streamclust.agent.tasks import wait_at_most
from streamclust.agent.work import reading
from streamclust.agent.work.delivery import DirectDelivery
from streamclust.agent.work.fair_queue import FairQueue
from streamclust.errors import InputError, StateError
from streamclust.sources.arrival import Arrival
from streamclust.stream.engine import Stream
from streamclust.stream.events import rejected
from streamclust.stream.reclustering import Job
from streamclust.stream.segment import Segment
from streamclust.stream.settings import StreamSettings
from tests.agent.agents import arrival, arrivals, next_event, run_through, until
from tools.mosquitto import PATIENCE

NEVER = 10**6  # seconds


async def test_labels_every_segment_in_order_and_ends_on_a_clustering():
    sent = arrivals(voices=2, turns_each=7)
    events = await run_through(sent)
    assert [event.id for event in events if event.type == "label"] == [each.segment.id for each in sent]
    last = events[-1]
    assert last.type == "clustering" and len(last.labels) == len(sent)
    first, second = ({last.labels[f"{voice}-{number}"] for number in range(7)} for voice in (0, 1))
    assert first.isdisjoint(second)


async def test_observers_get_each_label_with_its_arrival_and_cannot_stop_the_work():
    agent, told = Agent(asyncio.Queue()), []
    agent.observers += [lambda outcome: 1 / 0, told.append]
    speech, junk = arrival(0), Arrival("fire", Segment(b"junk"))
    async with agent.running():
        await agent.inbox.put(junk)
        await agent.inbox.put(speech)
    assert [(each.event.type, each.arrival) for each in told] == [
        ("label", junk),
        ("label", speech),
        ("clustering", None),
        ("turn", None),
    ]
    assert agent.counters.segments == {"labelled": 1, "rejected": 1}
    assert (agent.counters.latency.count, agent.counters.reclustering.count) == (2, 1)


async def test_faulty_input_is_answered_and_a_wrong_type_is_named():
    refused = rejected("fire", "1", "unreadable")
    passed_on, misnamed = await run_through([refused, arrival(0, stream="\ud800")])
    assert passed_on == refused and "stream name" in misnamed.reason
    with pytest.raises(InputError, match="takes Arrival"):
        await run_through([b"audio"])


@pytest.mark.parametrize(("quiet", "max_wait"), [(0.1, NEVER), (NEVER, 0.1)])
async def test_one_segment_is_clustered_when_either_wait_is_over(quiet, max_wait):
    inbox, events = asyncio.Queue(), asyncio.Queue()
    settings = AgentSettings(quiet_seconds=quiet, max_wait_seconds=max_wait)
    async with Agent(inbox, events, settings).running(finish=False):
        await inbox.put(arrival(0))
        assert list((await next_event(events, "clustering")).labels) == ["0-0"]


async def test_labels_do_not_wait_for_a_reclustering(monkeypatch):
    started, release, run = threading.Event(), threading.Event(), Job.run

    def held(job):
        started.set()
        release.wait(120)
        return run(job)

    monkeypatch.setattr(Job, "run", held)
    inbox, events = asyncio.Queue(), asyncio.Queue()
    async with Agent(inbox, events, AgentSettings(quiet_seconds=0.01)).running():
        await inbox.put(arrival(0))
        await until(started.is_set)
        await inbox.put(arrival(1))
        await inbox.join()
        assert [events.get_nowait().type for _ in range(events.qsize())] == ["label", "label"]
        release.set()
    assert len([events.get_nowait() for _ in range(events.qsize())][-1].labels) == 2


async def test_reclustering_rests_until_a_backlog_is_worked_off(monkeypatch):
    for name in ("_REST_FACTOR", "_LONGEST_REST_SECONDS"):
        monkeypatch.setattr(f"streamclust.agent.agent.{name}", NEVER)
    inbox = asyncio.Queue()
    for each in arrivals(voices=6, turns_each=20):
        inbox.put_nowait(each)
    kinds = [event.type for event in await run_through([], inbox=inbox)]
    while kinds[-1] == "clustering":
        kinds.pop()
    assert kinds.count("label") == 120
    assert kinds.count("clustering") <= 2  # the one before the rest, and one as the inbox empties


async def test_a_reclustering_waits_for_the_end_of_a_burst(monkeypatch):
    monkeypatch.setattr("streamclust.agent.agent._BURST_SECONDS", NEVER)
    inbox, events = asyncio.Queue(), asyncio.Queue()
    async with Agent(inbox, events).running(finish=False):
        for each in arrivals(voices=6, turns_each=20):
            inbox.put_nowait(each)
        assert len((await next_event(events, "clustering")).labels) == 120


async def test_a_backlog_is_waited_for_once_and_not_before_each_reclustering(monkeypatch):
    waits = []

    async def noted(seconds, waiting):
        waits.append(seconds)
        await wait_at_most(seconds, waiting)

    monkeypatch.setattr("streamclust.agent.agent.wait_at_most", noted)
    inbox, events = FairQueue(), asyncio.Queue()
    async with Agent(inbox, events, AgentSettings(quiet_seconds=0.01)).running(finish=False):
        for each in [arrival(0, stream="flood")] * 20_000 + [arrival(1, stream=name) for name in "abcdef"]:
            inbox.put_nowait(DirectDelivery(each))
        await next_event(events, "clustering")
        waits.clear()
        for _ in range(5):
            await next_event(events, "clustering")
        assert inbox.qsize() and max(waits) <= 0


async def test_a_flooded_stream_does_not_hold_up_another():
    inbox = FairQueue()
    for each in [*arrivals(voices=1, turns_each=10, stream="busy"), arrival(1, stream="quiet")]:
        inbox.put_nowait(DirectDelivery(each))
    labels = [event for event in await run_through([], inbox=inbox) if event.type == "label"]
    assert [label.id for label in labels] == ["0-0", "1-0", *(f"0-{number}" for number in range(1, 10))]


@pytest.mark.parametrize(("others", "burst"), [("abc", 1), ("abcdefghijkl", 20)])
async def test_a_flooded_stream_does_not_hold_up_the_clusterings_of_another(monkeypatch, others, burst):
    for name in ("_REST_FACTOR", "_LONGEST_REST_SECONDS"):
        monkeypatch.setattr(f"streamclust.agent.agent.{name}", NEVER)
    inbox, events = FairQueue(), asyncio.Queue()
    async with Agent(inbox, events, AgentSettings(quiet_seconds=0.01)).running(finish=False):
        for each in [arrival(0, stream="flood")] * 5000 + [
            arrival(1, stream=name) for name in others
        ] * burst:
            inbox.put_nowait(DirectDelivery(each))
        clustered = set()
        while not clustered >= {*others}:
            clustered.add((await next_event(events, "clustering")).stream)
        assert not inbox.empty()


async def test_audio_that_holds_up_the_labels_is_a_problem_until_it_is_read(monkeypatch):
    released, read = threading.Event(), reading.read
    monkeypatch.setattr(reading, "read", lambda *arguments: released.wait(PATIENCE) and read(*arguments))
    monkeypatch.setattr("streamclust.agent.counters.STALLED_SECONDS", 0.1)

    def held_up():
        return any("one message's audio" in problem for problem in agent.counters.problems())

    async with Agent(asyncio.Queue()).running() as agent:
        await agent.inbox.put(arrival(0))
        await until(held_up)
        released.set()
        await agent.inbox.join()
        assert not held_up()


async def test_an_internal_error_rejects_one_segment_and_leaves_no_trace(monkeypatch):
    add = Stream.add

    def faulty(stream, segment, now):
        label = add(stream, segment, now)
        assert label.id != "1-0"
        return label

    monkeypatch.setattr(Stream, "add", faulty)
    events = await run_through([arrival(0), arrival(1), arrival(2)])
    assert [event.status for event in events if event.type == "label"] == ["labelled", "rejected", "labelled"]
    assert list(events[-1].labels) == ["0-0", "2-0"]


async def test_a_failed_reclustering_does_not_stop_the_labels(monkeypatch, caplog):
    monkeypatch.setattr(Job, "run", lambda job: 1 / 0)
    events = await run_through(arrivals(voices=2, turns_each=4))
    assert [event.status for event in events] == ["labelled"] * 8
    assert caplog.text.count("re-clustering failed") == 1


@pytest.mark.parametrize("max_streams", [1, 2])
async def test_more_streams_than_there_is_room_for_take_turns_and_lose_nothing(max_streams):
    sent = [arrival(voice, number, stream) for number in range(3) for voice in range(2) for stream in "abcde"]
    events = await run_through(sent, AgentSettings(max_streams=max_streams, quiet_seconds=NEVER))
    assert [event.status for event in events if event.type == "label"] == ["labelled"] * len(sent)
    clustered = {event.stream: len(event.labels) for event in events if event.type == "clustering"}
    assert clustered == dict.fromkeys("abcde", 6)


async def test_windows_that_are_left_on_the_disk_give_the_same_labels(tmp_path, monkeypatch):
    async def life(state, rows):
        said = []
        async with Agent(asyncio.Queue(), None, AgentSettings(state=state)).running() as agent:
            agent.observers.append(lambda outcome: said.append(outcome.event))
            for number, stream in itertools.product(range(4), "ab"):
                for voice in range(3):
                    await agent.inbox.put(arrival(voice, number, stream))
                await agent.drain()
            assert (await agent.request("a", Control(action="forget", speaker="S1"))).ok
            async with asyncio.timeout(PATIENCE):
                while await agent.read_stream("b", lambda stream: stream.rows_in_memory) != rows:  # noqa: ASYNC110
                    await asyncio.sleep(0.01)
        return {event.stream: event.labels for event in said if event.type == "clustering"}

    labels = await life(tmp_path / "roomy", rows=12)
    assert (len(labels["a"]), len(labels["b"])) == (8, 12)
    monkeypatch.setattr("streamclust.agent.work.streams.MAX_ROWS", 0)
    assert await life(tmp_path / "lean", rows=0) == labels


async def test_a_label_does_not_read_the_window_when_nothing_can_expire(monkeypatch):
    monkeypatch.setattr("streamclust.agent.work.streams.MAX_ROWS", 0)
    settings = AgentSettings(StreamSettings(forget_after_days=math.inf), quiet_seconds=NEVER)
    async with Agent(asyncio.Queue(), None, settings).running(finish=False) as agent:
        for each in arrivals(3, 6):
            await agent.inbox.put(each)
        await agent.drain()
        await agent.read_stream("fire", Stream.shed)
        monkeypatch.setattr("streamclust.agent.work.streams.MAX_ROWS", NEVER)
        await agent.inbox.put(arrival(0, 6))
        await agent.inbox.join()
        assert await agent.read_stream("fire", lambda stream: stream.rows_in_memory) <= 5


async def test_child_readers_keep_the_order_and_refuse_what_cannot_reach_them():
    sent, inbox, events = arrivals(3, 3), asyncio.Queue(), asyncio.Queue()
    sent.insert(4, Arrival("fire", Segment(sent[0].segment.audio, "odd", meta={"call": lambda: 0})))
    async with Agent(inbox, events).running(readers=2):
        for each in sent:
            await inbox.put(each)
    labels = [event for _ in range(events.qsize()) if (event := events.get_nowait()).type == "label"]
    assert [label.id for label in labels] == [each.segment.id for each in sent]
    assert [label.id for label in labels if label.status != "labelled"] == ["odd"]


async def test_readers_work_in_a_program_that_gives_its_sockets_a_timeout(request):
    request.addfinalizer(partial(socket.setdefaulttimeout, socket.getdefaulttimeout()))
    socket.setdefaulttimeout(PATIENCE)
    inbox, events = asyncio.Queue(), asyncio.Queue()
    async with Agent(inbox, events).running(readers=1):
        for number in range(2):  # so that the reader has to wait for one
            await inbox.put(arrival(0, number))
            await inbox.join()
    assert events.get_nowait().status == "labelled"


async def test_a_missing_record_stops_the_agent_with_the_remedy(tmp_path):
    await run_through(arrivals(2, 2), settings := AgentSettings(state=tmp_path))
    with closing(sqlite3.connect(tmp_path / "state.db")) as database, database:
        database.execute("DELETE FROM records WHERE kind = 'turn' AND key = '0-0'")
    with pytest.raises(StateError, match=r"missing.*from a backup"):
        await run_through([arrival(2)], settings)


async def test_a_stream_that_awaited_a_clustering_gets_it_after_a_restart(tmp_path):
    inbox, events = asyncio.Queue(), asyncio.Queue()
    async with Agent(inbox, None, AgentSettings(state=tmp_path, quiet_seconds=NEVER)).running(finish=False):
        await inbox.put(arrival(0))
        await inbox.join()
    async with Agent(inbox, events, AgentSettings(state=str(tmp_path), quiet_seconds=0.01)).running(
        finish=False
    ):
        assert list((await next_event(events, "clustering")).labels) == ["0-0"]


async def test_unnamed_voices_expire_with_no_traffic_and_named_ones_stay(tmp_path):
    events = await run_through(arrivals(voices=2, turns_each=5), AgentSettings(state=tmp_path))
    named = events[-1].labels["0-0"]
    async with Agent(asyncio.Queue(), None, AgentSettings(state=tmp_path)).running() as agent:
        assert (await agent.request("fire", Control(action="name", speaker=named, name="Dispatch"))).ok
    events, settings = asyncio.Queue(), AgentSettings(StreamSettings(forget_after_days=1e-5), state=tmp_path)
    async with Agent(asyncio.Queue(), events, settings).running() as agent:
        while set((await next_event(events, "clustering")).labels.values()) != {named}:
            pass
        reply = await agent.request("fire", Control(action="list"))
    assert [(each.speaker, each.name) for each in reply.speakers] == [(named, "Dispatch")]
