"""Forgetting and expiry reach the history and every recording, whatever has become of the files."""

import asyncio
import csv
import shutil
import time
from contextlib import asynccontextmanager
from dataclasses import replace

import numpy as np
import pytest

from streamclust import Agent, Arrival, Segment, StreamSettings
from streamclust.agent.messages import Control, DaemonControl, PeopleControl
from streamclust.agent.settings import AgentSettings
from streamclust.agent.work import recordings
from streamclust.sources.session import read_session
from tests.agent.agents import arrival, arrivals, until
from tests.synthetic import turn, turn_wav


@pytest.fixture
def settings(tmp_path):
    return AgentSettings(StreamSettings(window=9), state=tmp_path / "state", record=tmp_path / "recording")


@asynccontextmanager
async def running(settings, sent=()):
    async with Agent(asyncio.Queue(), settings=settings).running() as agent:
        for each in sent:
            await agent.inbox.put(each)
            await agent.drain()
        yield agent


async def history(agent):
    reply = await agent.request("_daemon", DaemonControl(action="history", limit=1000))
    return {each.id: each.speaker for each in reply.turns}


async def forget(agent, segment):
    return await agent.request("fire", Control(action="forget", speaker=(await history(agent))[segment]))


def recorded(folder):
    """The ids in the table, which must list just the files that are there."""
    items = list(read_session(folder))
    assert sorted(item.segment.source.path for item in items) == sorted(map(str, folder.glob("*.wav")))
    return [item.segment.id for item in items]


def save_as_a_spreadsheet_would(folder):
    with (folder / "session.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    with (folder / "session.csv").open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(["Speaker", "ID", "File"])
        writer.writerows(["someone", f"Jan-{row['id']}", row["file"]] for row in reversed(rows))


@pytest.mark.parametrize("since", ["nothing", "no --record", "another --record", "a spreadsheet", "a move"])
async def test_forget_removes_every_recording_and_row_of_the_voice(settings, tmp_path, since):
    folder, copy = settings.record, Arrival("fire", Segment(turn(0, 1) / 2, "0-copy"))
    sent = arrivals(3, 10)
    async with running(settings, [*sent[:6], copy, *sent[6:]]):
        pass
    if since == "a spreadsheet":
        save_as_a_spreadsheet_would(folder)
    if since == "a move":
        folder = folder.rename(tmp_path / "moved")
    record = {"no --record": None, "another --record": tmp_path / "another"}.get(since, folder)
    async with running(replace(settings, record=record)) as agent:
        assert (await forget(agent, "0-0")).ok
        others = [each.segment.id for each in sent if not each.segment.id.startswith("0-")]
        assert list(await history(agent)) == others
        assert sorted(id.removeprefix("Jan-") for id in recorded(folder)) == sorted(others)


async def test_a_table_saved_while_the_daemon_runs_keeps_its_edits_and_the_newer_rows(settings):
    async with running(settings, arrivals(2, 3)) as agent:
        opened = shutil.copytree(settings.record, settings.record.with_name("open in a spreadsheet"))
        for late in arrival(1, 3), arrival(1, 4):
            await agent.inbox.put(late)
            await agent.drain()
            if late.segment.id == "1-3":
                save_as_a_spreadsheet_would(opened)
                shutil.copy(opened / "session.csv", settings.record)
        assert (await forget(agent, "0-0")).ok
    assert sorted(recorded(settings.record)) == ["1-3", "1-4", "Jan-1-0", "Jan-1-1", "Jan-1-2"]


async def test_a_recording_follows_corrections_and_goes_with_any_voice_in_it(settings):
    both = Arrival("fire", Segment(np.concatenate([turn(1, 9, 5), turn(0, 9, 3)]), "both"))
    async with running(replace(settings, stream=StreamSettings()), [*arrivals(3, 4), both]) as agent:
        speakers = await history(agent)
        assert speakers["both"] == speakers["1-0"]
        await agent.request("fire", Control(action="assign", segments=["0-3"], to=speakers["1-0"]))
        await agent.request("fire", Control(action="assign", segments=["2-3"], to=speakers["0-0"]))
        assert (await forget(agent, "0-0")).ok
    assert sorted(recorded(settings.record)) == ["0-3", "1-0", "1-1", "1-2", "1-3", "2-0", "2-1", "2-2"]


async def test_what_cannot_be_removed_is_reported_remembered_and_retried(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "_RETRY_SECONDS", 0.1)
    async with running(settings, arrivals(2, 4)):
        pass
    unmounted, without = settings.record.rename(tmp_path / "unmounted"), replace(settings, record=None)
    async with running(without) as agent:
        reply = await forget(agent, "0-0")
        assert not reply.ok and f"{settings.record} is not there" in reply.error
    async with running(without) as agent:
        await until(lambda: agent.counters.unremoved == 4)
        assert "forgotten audio is still recorded" in agent.counters.troubles["forgetting"]
        unmounted.rename(settings.record)
        await until(lambda: not agent.counters.troubles)
    assert recorded(settings.record) == [f"1-{number}" for number in range(4)]


async def test_a_later_recording_under_the_same_names_is_left_alone(settings, tmp_path):
    async with running(settings, arrivals(2, 3)):
        pass
    shutil.rmtree(settings.record)
    async with running(
        replace(settings, state=tmp_path / "other"), [arrival(3, number) for number in range(6)]
    ):
        pass
    async with running(replace(settings, record=None)) as agent:
        assert (await forget(agent, "0-0")).ok
    assert len(recorded(settings.record)) == 6


async def test_expiry_takes_the_recordings_and_rows_of_unnamed_voices_even_from_a_full_gallery(settings):
    sent = [*arrivals(2, 3), *(arrival(voice, number) for number in range(6) for voice in (2, 3))]
    days = 6 / 86400
    settings = replace(settings, stream=StreamSettings(window=9, gallery=0, forget_after_days=days))
    async with running(settings) as agent:
        started = time.monotonic()
        for each in sent:
            agent.inbox.put_nowait(each)
        await agent.drain()
        speakers = await history(agent)
        reply = await agent.request("fire", Control(action="name", speaker=speakers["2-5"], name="Desk"))
        assert speakers["0-0"] not in [each.speaker for each in reply.speakers]  # it had to make room
        assert len(speakers) == len(sent) or time.monotonic() - started > 6
        assert (await forget(agent, "1-0")).ok and "1-0" not in await history(agent)
        await until(lambda: len(list(settings.record.glob("*.wav"))) == 6)
        assert (
            list(await history(agent)) == recorded(settings.record) == [f"2-{number}" for number in range(6)]
        )


async def test_the_history_is_bounded_and_comes_in_pages(settings):
    sent = [
        replace(each, segment=replace(each.segment, time=1000 + n // 4))
        for n, each in enumerate(arrivals(3, 8))
    ]
    async with running(replace(settings, history_turns=12), sent) as agent:
        pages, after = [], None
        while turns := (
            await agent.request("_daemon", DaemonControl(action="history", limit=5, after=after))
        ).turns:
            pages.append([each.id for each in turns])
            after = turns[-1].time, turns[-1].stream, turns[-1].sequence
    ids = [each.segment.id for each in sent[12:]]
    assert pages == [ids[:5], ids[5:10], ids[10:]]


async def test_a_person_is_forgotten_with_nothing_in_the_outbox(settings):
    async with running(settings) as agent:
        await agent.request("_people", PeopleControl(action="enrol", name="Desk", audio_base64=[turn_wav(0)]))
        assert (await agent.request("_people", PeopleControl(action="forget", name="Desk"))).ok
    async with running(settings, [arrival(0)]) as agent:
        assert list(await history(agent)) == ["0-0"]


async def test_a_merged_speaker_that_makes_room_in_the_gallery_keeps_its_history(settings):
    async with running(
        replace(settings, stream=StreamSettings(window=9, gallery=0)), arrivals(2, 4)
    ) as agent:
        speakers = await history(agent)
        reply = await agent.request("fire", Control(action="enrol", name="Desk", audio_base64=[turn_wav(4)]))
        await agent.request("fire", Control(action="merge", speaker=speakers["0-0"], into=reply.speaker))
        await agent.request("fire", Control(action="name", speaker=reply.speaker, name=None))
        for number in range(10):
            await agent.inbox.put(arrival(2, number))
        await agent.drain()
        assert (await history(agent)).keys() >= speakers.keys()
