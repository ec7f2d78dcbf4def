"""Re-clustering in a child process."""

import asyncio
import os
import signal

import pytest

from streamclust import Agent, StreamSettings
from streamclust.agent.messages import Control
from streamclust.agent.settings import AgentSettings
from streamclust.agent.work import clusterer
from streamclust.stream.reclustering import Job
from tests.agent.agents import arrival, children, planted, wait_for_end
from tests.stream.talk import new_stream, talk
from tests.synthetic import turn_wav

ALL_APART = "from streamclust.agent.work import clusterer\nclusterer._SMALL_WINDOW = 0\n"
FAILS_ON_POISON = """
from streamclust.stream.reclustering import Job
run = Job.run
Job.run = lambda job: {} if job.turns[0].id == "poison" else run(job)
"""


@pytest.mark.parametrize("rows_in_memory", [0, 1000])
async def test_a_child_gives_the_events_that_a_thread_gives(monkeypatch, rows_in_memory):
    async def life(readers):
        settings = AgentSettings(StreamSettings(window=12, growth=1), quiet_seconds=1e6)
        inbox, events = asyncio.Queue(), asyncio.Queue()
        async with Agent(inbox, events, settings).running(readers=readers) as agent:
            for number in range(8):
                for voice in range(number // 3, number // 3 + 3):
                    await inbox.put(arrival(voice, number, time=100.0 * number + voice))
                await agent.drain()
                if number == 3:
                    answer = Control(action="answer", segments=["1-2", "2-3"], same=True)
                    assert (await agent.request("fire", answer)).ok
        return [events.get_nowait() for _ in range(events.qsize())]

    in_thread = await life(readers=0)
    monkeypatch.setattr(Job, "run", lambda job: pytest.fail("it ran in the daemon's process"))
    monkeypatch.setattr(clusterer, "_SMALL_WINDOW", 0)
    monkeypatch.setattr("streamclust.agent.work.streams.MAX_ROWS", rows_in_memory)
    assert await life(readers=1) == in_thread
    assert sum(event.type == "clustering" for event in in_thread) == 9


def test_a_result_brings_no_copy_of_the_job_or_the_model(monkeypatch, request):
    monkeypatch.setattr(clusterer, "_SMALL_WINDOW", 0)
    talk(stream := new_stream(), voices=range(2), numbers=range(3))
    apart, job = clusterer.Clusterer(apart=True), stream.plan()
    request.addfinalizer(apart.close)
    result = apart.submit(job).result()
    parts = {id(each) for each in vars(result.assigner).values()}
    assert result.job is job
    assert parts >= {id(job.backend.plda), id(job.backend.linkage), id(job.backend.arrival)}


def test_a_killed_or_stopped_child_is_replaced_and_none_outlives_the_daemon(subscriber, serve, tmp_path):
    daemon = serve(env=planted(tmp_path, f"{ALL_APART}clusterer.HUNG_SECONDS = 10"))
    for number, fate in enumerate([signal.SIGKILL, signal.SIGSTOP, signal.SIGCONT]):
        subscriber.publish(f"streamclust/fire/audio/{number}", turn_wav(number))
        subscriber.wait("/clustering", number + 1)
        (child,) = children(daemon.process, "clusterer")
        os.kill(child, fate)
    assert os.getsid(child) == child  # out of reach of the terminal's Ctrl-C and job control
    assert "re-clustering failed" not in daemon.log
    assert os.getpriority(os.PRIO_PROCESS, child) > os.getpriority(os.PRIO_PROCESS, daemon.process.pid)
    daemon.kill()
    wait_for_end(child)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("1 / 0", "ZeroDivisionError"), ("os._exit(7)", "died on this window (exit status 7)")],
)
def test_a_window_that_fails_in_the_child_stops_no_other(subscriber, serve, tmp_path, fault, cause):
    daemon = serve(env=planted(tmp_path, ALL_APART + FAILS_ON_POISON.format(fault)))
    subscriber.publish("streamclust/fire/audio/poison", turn_wav(0))
    daemon.wait_for_log(cause)
    subscriber.publish("streamclust/ems/audio/sound", turn_wav(1))
    assert [event["stream"] for event in subscriber.wait("/clustering")] == ["ems"]


def test_a_stop_does_not_wait_for_a_long_reclustering(subscriber, serve, tmp_path):
    endless = FAILS_ON_POISON.format("(print('begun', flush=True), signal.pause())")
    daemon = serve(env=planted(tmp_path, ALL_APART + endless))
    subscriber.publish("streamclust/fire/audio/poison", turn_wav(0))
    daemon.wait_for_log("begun")
    (child,) = children(daemon.process, "clusterer")
    assert (daemon.stop(), "re-clustering failed" in daemon.log) == (0, False)
    wait_for_end(child)
