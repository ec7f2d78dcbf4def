import time

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamclust.agent.counters import STALLED_SECONDS
from streamclust.agent.settings import AgentSettings
from streamclust.audio.wav import wav_bytes
from streamclust.sources.arrival import Arrival
from streamclust.stream.segment import Segment
from streamclust.stream.settings import StreamSettings
from tests.agent.agents import arrival, arrivals, until
from tests.dashboard.site import running_site
from tests.synthetic import turn, turn_wav

SILENCE = Arrival("fire", Segment(wav_bytes(np.zeros(8000, np.float32)), id="silence"))


async def speaker_of(site, id):
    return next(each["speaker"] for each in (await site.view())["turns"] if each["id"] == id)


async def test_the_view_has_each_turn_in_its_order_and_a_place_for_each_voice(site):
    sent = arrivals(2, 4)
    await site.send([SILENCE, *sent[:3], Arrival("fire", Segment(b"text", id="broken")), *sent[3:]])
    view, ids = await site.view(), [each.segment.id for each in sent]
    assert [each["id"] for each in view["turns"]] == ["silence", *ids[:3], "broken", *ids[3:]]
    assert [each["id"] for each in view["turns"] if not each["playable"]] == ["broken"]
    assert [each["id"] for each in view["turns"] if each["place"]] == ids
    assert view["estimates"][-1]["quality"] == view["clustering"]["quality"]
    assert (await site.get("/api/view?stream=other")).status == 404


@pytest.mark.parametrize(("stream", "id"), [("fire", "17"), ("Süd {1} %41?", "a/b.wav #%2F")])
async def test_audio_is_served_as_it_was_heard(site, stream, id):
    await site.send([Arrival(stream, Segment(turn(0), id=id))])
    response = await site.audio(stream, id)
    assert (response.content_type, response.headers["Cache-Control"]) == ("audio/wav", "no-store")
    assert await (await site.http.get(response.url)).read() == turn_wav(0)
    assert (await site.audio(stream, "other")).status == (await site.audio("other", id)).status == 404


async def test_a_forgotten_speakers_audio_leaves_memory_even_from_before_the_window():
    async with running_site(AgentSettings(StreamSettings(window=4))) as site:
        for each in [arrival(0), Arrival("fire", Segment(turn_wav(0), id="copy")), *arrivals(2, 7)[1:]]:
            await site.send([each])
        theirs = ["0-0", "copy", "0-6"]
        assert [(await site.audio("fire", id)).status for id in theirs] == [200] * 3
        assert (await site.control(action="forget", speaker=await speaker_of(site, "0-6"))).ok
        assert [site.board.clips.find("fire", id) for id in theirs] == [None] * 3
        assert [(await site.audio("fire", id)).status for id in [*theirs, "1-6"]] == [404, 404, 404, 200]


async def test_after_a_restart_the_window_is_shown_and_recorded_audio_is_served(tmp_path):
    settings = AgentSettings(state=tmp_path / "state", record=tmp_path / "recording")
    async with running_site(settings) as site:
        await site.send(arrivals(2, 2))
    async with running_site(settings) as site:
        await until(lambda: "fire" in site.board.activities and site.board.activities["fire"].estimates)
        assert not list(site.agent._worker.streams)  # listing wakes none
        assert [each["playable"] for each in (await site.view())["turns"]] == [True] * 4
        assert await (await site.http.get("/streams/fire/segments/1-1.wav")).read() == turn_wav(1, 1)


async def test_a_faulty_request_gets_its_cause(site):
    await site.send([arrival(0)])
    for request, cause in (
        ({"action": "merge"}, "merge needs"),
        ({"action": "forget", "speaker": "S9"}, "S9"),
    ):
        response = await site.control(**request)
        assert response.status == 400 and cause in await response.text()


async def test_a_dashboard_that_had_to_move_works_and_says_so(site, caplog):
    async with running_site(taken_port=site.port.number) as second:
        assert (await second.get("/")).status == 200
    (warning,) = (record for record in caplog.records if "in use" in record.message)
    assert (warning.taken, warning.url) == (site.port.number, second.port.url)


async def test_metrics_count_what_happened(site):
    stream = 'a "quoted\\" name'
    await site.send([*arrivals(2, 2, stream), SILENCE])
    families = text_string_to_metric_families(await (await site.get("/metrics")).text())
    values = {
        (each.name, *each.labels.values()): each.value for family in families for each in family.samples
    }
    assert all(name.startswith("streamclust_") for name, *_ in values)
    counts = [values["streamclust_segments_total", each] for each in ("labelled", "no_speech", "rejected")]
    assert counts == [4, 1, 0]
    assert values["streamclust_queue_depth",] == 0
    assert values["streamclust_label_latency_seconds_count",] == 5
    assert values["streamclust_reclustering_seconds", "0.5"] > 0
    assert (
        values["streamclust_estimated_k", stream] == (await site.view(stream))["clustering"]["quality"]["k"]
    )


async def test_health_needs_the_broker_and_work_that_advances(site):
    await site.agent.drain()
    counters = site.agent.counters
    counters.connected = False
    response = await site.get("/healthz")
    assert (response.status, (await response.json())["problems"]) == (503, ["the broker is not connected"])
    counters.connected = True
    assert (await site.get("/healthz")).status == 200
    counters.last_commit = time.monotonic() - STALLED_SECONDS - 1
    assert counters.problems() == ["no work has been committed for over 60 s"]


async def test_audio_goes_with_its_lesser_voice_and_after_a_merge_that_was_undone():
    both = Arrival("fire", Segment(np.concatenate([turn(2, 15, 2), turn(1, 8, 4)]), "both"))
    async with running_site(AgentSettings(StreamSettings(window=12))) as site:
        await site.send(arrivals(3, 4))
        await site.send([both])
        speakers = {each["id"][0]: each["speaker"] for each in (await site.view())["turns"]}
        await site.control(action="merge", speaker=speakers["0"], into=speakers["1"])
        await site.send([arrival(1, number) for number in range(4, 30) if number != 8])
        await site.control(action="undo")
        for voice, gone in ("0", "0-3"), ("2", "both"):
            assert (await site.audio("fire", gone)).status == 200
            assert (await site.control(action="forget", speaker=speakers[voice])).status == 200
            assert (await site.audio("fire", gone)).status == 404
        assert (await site.audio("fire", "1-0")).status == 200
