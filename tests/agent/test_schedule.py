import time
from dataclasses import replace

from streamclust import Segment, Stream, load_model
from streamclust.agent.settings import AgentSettings
from streamclust.agent.work.schedule import Schedule
from streamclust.agent.work.streams import LiveStream
from streamclust.stream.frontend import embed_segments
from tests.synthetic import turn_wav


def busy(waited):
    """A stream that still has traffic, and whose oldest label has waited this many seconds."""
    (stream := Stream()).add(turn_wav(0))
    return LiveStream(stream, waiting_since=time.monotonic() - waited)


def test_one_stream_waits_for_its_deadline_but_a_crowd_starts_early_with_its_oldest():
    schedule, oldest = Schedule(AgentSettings()), busy(31)
    assert schedule.next([oldest], hurry=False) is None and not schedule.pressing
    assert schedule.next([*(busy(30) for _ in range(100)), oldest], hurry=False) is oldest
    assert schedule.pressing


def test_a_flood_is_clustered_before_an_older_stream_but_not_twice_in_a_row():
    schedule, streams = Schedule(AgentSettings()), [flood := busy(1), older := busy(59)]
    (embedded,) = embed_segments(load_model().extractor, [Segment(turn_wav(1))])
    while flood.stream.waiting < 250:
        assert schedule.next(streams, hurry=False) is older
        segment = replace(embedded.segment, audio=b"%d" % flood.stream.waiting)
        flood.stream.add(embedded._replace(segment=segment, signature=b""))
    assert [schedule.next(streams, hurry=False) for _ in range(3)] == [flood, older, flood]


def test_a_stream_whose_job_failed_neither_runs_nor_hurries_the_others():
    failed = busy(100)
    failed.not_before = time.monotonic() + 60
    assert Schedule(AgentSettings()).next([failed, busy(1)], hurry=False) is None
