"""Which model a state folder runs on, beginning with folders that the first release wrote."""

import asyncio
import json
import logging
import math
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from streamclust import Arrival, LabelEvent, Segment, Stream, StreamSettings
from streamclust.agent.agent import Agent
from streamclust.agent.messages import Control, DaemonControl, PeopleControl
from streamclust.agent.settings import AgentSettings
from streamclust.agent.state import model_copy
from streamclust.agent.state.folder import open_state
from streamclust.agent.state.schema import FORMAT_VERSION
from streamclust.errors import StateError
from streamclust.model import folder
from streamclust.model.folder import SHIPPED, load_model, save_model
from streamclust.sources.recording import SessionRecorder
from streamclust.sources.session import read_session
from streamclust.stream.migration import OUTDATED
from tests.agent.agents import arrivals, next_event, run_through
from tests.released.files import (
    manifest_of,
    new_speech,
    released_model,
    released_records,
    released_state,
    told,
)
from tests.synthetic import conversation, turn_wav
from tests.turns import write_session

FOR_EVER = StreamSettings(forget_after_days=math.inf)  # the fixtures grow older


@pytest.fixture
def state(tmp_path):
    return released_state("default", tmp_path / "state")


def opened(state, model=None):
    """The model that the state runs on, and its speakers."""
    with open_state(state, model) as held:
        stream = Stream.restore("fire", held.model, None, held.database.records("fire"))
    assert stream.take_changes() == {}, "the folder's own migration must leave nothing to do"
    assert [path.name for path in state.glob("model-*")] == [f"model-{held.model.fingerprint[:16]}"]
    return held.model.fingerprint, [json.loads(each.to_json()) for each in stream.speakers()]


def sql(state, statement):
    with closing(sqlite3.connect(state / "state.db", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def everything(state):
    with closing(sqlite3.connect(state / "state.db")) as connection:
        return list(connection.iterdump()), connection.execute("PRAGMA user_version").fetchone()


def add_second_stream(state):
    sql(state, "INSERT INTO records SELECT 'police', kind, key, crc32, value FROM records")


def later_default(path, monkeypatch):
    """Ship a model with another TDNN."""
    model = load_model()
    tdnn = replace(model.extractor.tdnn, attention=replace(model.extractor.tdnn.attention, bias=0.5))
    later = save_model(path, replace(model.extractor, tdnn=tdnn), model.backend, "")
    monkeypatch.setattr(folder, "_shipped", lambda: later)
    monkeypatch.setattr(model_copy, "SHIPPED", path)
    return later


def test_the_first_default_gives_way_to_todays_once_and_says_so(state, caplog):
    caplog.set_level(logging.INFO)
    for _ in range(2):
        assert opened(state) == (load_model().fingerprint, told("default")["speakers"])
    (record,) = caplog.records
    assert (record.message, record.streams, record.voiceprints) == ("state migrated", 1, "imputed")
    assert sql(state, "PRAGMA user_version") == [(FORMAT_VERSION,)]


def test_it_goes_on_following_the_default(state, tmp_path, monkeypatch):
    opened(state)
    later = later_default(tmp_path / "later", monkeypatch)
    assert opened(state) == (later.fingerprint, told("default")["speakers"])


def test_a_model_that_the_first_release_was_given_stays(tmp_path):
    state = released_state("scratch", tmp_path / "state")
    for _ in range(2):
        assert opened(state) == (manifest_of("scratch")["fingerprint"], told("scratch")["speakers"])
    assert sql(state, "PRAGMA user_version") == [(FORMAT_VERSION,)]


def test_a_given_model_stays_until_the_default_is_asked_for(state, tmp_path, monkeypatch):
    given, speakers = released_model("default", tmp_path / "given"), told("default")["speakers"]
    opened(state, given)
    shutil.rmtree(given)
    assert opened(state) == (manifest_of("default")["fingerprint"], speakers)
    assert opened(state, SHIPPED) == (load_model().fingerprint, speakers)
    later = later_default(tmp_path / "later", monkeypatch)
    assert opened(state) == (later.fingerprint, speakers)


async def test_a_model_that_shares_nothing_is_migrated_from_with_every_id_and_name(tmp_path):
    state = released_state("scratch", tmp_path / "state")
    assert opened(state, SHIPPED) == (load_model().fingerprint, told("scratch")["speakers"])
    await assert_recognised(state, {"Dispatch": "Dispatch", "Medic 7": "Medic 7"})


async def test_the_upgraded_daemon_recognises_named_merged_and_enrolled_people(state):
    await assert_recognised(
        state, {"Dispatch": "Dispatch", "Medic 7": "Medic 7", "Engine 4": "Crew", "Ladder 2": "Crew"}
    )


async def assert_recognised(state, expected):
    turns = new_speech()
    sent = [Arrival("fire", segment) for _, segment in turns]
    # One re-clustering after the upgrade and one at the end, so that their timing decides nothing.
    settings = AgentSettings(replace(FOR_EVER, growth=1), state=state)
    await run_through([], settings)
    clustering = (await run_through(sent, settings))[-1]
    names = {each.speaker: each.name for each in clustering.speakers}
    given = {(who, names[clustering.labels[segment.id]]) for who, segment in turns}
    assert given == {(who, expected.get(who)) for who, _ in turns}


async def test_the_upgraded_daemon_publishes_a_new_clustering_unasked(state):
    events = asyncio.Queue()
    async with Agent(asyncio.Queue(), events, AgentSettings(FOR_EVER, state=state)).running():
        clustering = await next_event(events, "clustering")
    assert clustering.revision == told("default")["clustering"]["revision"] + 1
    assert clustering.quality.reason != OUTDATED
    assert all(each.usable or each.reason for each in clustering.speakers)


_DIES_IN_THE_SECOND_STREAM = """
import os, pathlib, sys
from streamclust.agent.state import folder, model_copy
migrate = model_copy.migrate
model_copy.migrate = lambda stream, *rest: migrate(stream, *rest) if stream == "fire" else os._exit(9)
folder.open_state(pathlib.Path(sys.argv[1]), None).__enter__()
"""


def test_a_crash_in_the_middle_changes_nothing_and_the_next_start_migrates(state):
    add_second_stream(state)
    before, (old_copy,) = everything(state), state.glob("model-*")
    assert subprocess.run([sys.executable, "-c", _DIES_IN_THE_SECOND_STREAM, state]).returncode == 9
    assert everything(state) == before
    assert load_model(old_copy)
    assert opened(state) == (load_model().fingerprint, told("default")["speakers"])


def test_a_full_disk_changes_nothing_and_is_named(state, monkeypatch):
    add_second_stream(state)
    before, migrate = everything(state), model_copy.migrate

    def fills_up(stream, *rest):
        if stream == "police":
            raise sqlite3.OperationalError("database or disk is full")
        return migrate(stream, *rest)

    monkeypatch.setattr(model_copy, "migrate", fills_up)
    with pytest.raises(StateError, match="free space"):
        opened(state)
    assert everything(state) == before


def test_a_lost_copy_of_the_first_default_is_not_needed(state):
    shutil.rmtree(*state.glob("model-*"))
    assert opened(state) == (load_model().fingerprint, told("default")["speakers"])


def test_a_lost_copy_of_a_given_model_is_refused_until_it_is_given_again(tmp_path):
    state = released_state("scratch", tmp_path / "state")
    for path in state.glob("model-*/*"):
        path.write_bytes(b"")
    before = everything(state)
    for model in (None, SHIPPED):
        with pytest.raises(StateError, match="give the same model with --model"):
            opened(state, model)
    assert everything(state) == before
    for model in (released_model("scratch", tmp_path / "again"), None):
        assert opened(state, model)[1] == told("scratch")["speakers"]


async def test_forget_also_erases_what_the_first_release_stored_of_the_voice(state):
    record = released_records("default")["voice", "S1"]
    traces = [b"Dispatch", *re.findall(rb"[\w+/]{32}", record)]
    assert len(traces) > 5
    async with Agent(asyncio.Queue(), None, AgentSettings(FOR_EVER, state=state)).running() as agent:
        assert (await agent.request("fire", Control(action="forget", speaker="Dispatch"))).ok
        left = b"".join(path.read_bytes() for path in state.glob("state.db*"))
    assert [trace for trace in traces if trace in left] == []


async def test_the_first_releases_window_is_in_the_history_and_its_recording_within_reach(state, tmp_path):
    labels = told("default")["clustering"]["labels"]
    with closing(SessionRecorder(tmp_path / "recording", 2**20)) as recorder:  # nothing notes these files
        for id in ["long gone", *labels]:
            label = LabelEvent(stream="fire", id=id, status="labelled")
            recorder.write(Arrival("fire", Segment(np.zeros(80, np.float32))), label)
    settings = AgentSettings(FOR_EVER, state=state, record=tmp_path / "recording")
    async with Agent(asyncio.Queue(), None, settings).running() as agent:
        before = (await agent.request("_daemon", DaemonControl(action="history"))).turns
        assert {turn.id for turn in before} == labels.keys()
        await agent.drain()
        now = {
            turn.id: turn.speaker
            for turn in (await agent.request("_daemon", DaemonControl(action="history"))).turns
        }
        reply = await agent.request("fire", Control(action="forget", speaker=now[before[0].id]))
    assert reply.ok and "1 files that an earlier release recorded are left" in reply.note
    kept = [item.segment.id for item in read_session(tmp_path / "recording")]
    assert kept == ["long gone", *(id for id in labels if now[id] != now[before[0].id])]


async def test_people_and_corrections_come_through_a_change_of_model(tmp_path, monkeypatch):
    settings = AgentSettings(state=tmp_path / "state")
    await run_through(arrivals(3, 6), settings)
    async with Agent(asyncio.Queue(), None, settings).running() as agent:
        audio = [turn_wav(0, number) for number in range(20, 24)]
        await agent.request("_people", PeopleControl(action="enrol", name="Desk", audio_base64=audio))
        new = (await agent.request("fire", Control(action="assign", segments=["1-1"], to="new"))).speaker
    later_default(tmp_path / "later", monkeypatch)
    events = await run_through(arrivals(3, 6, "police"), settings)
    last = {each.stream: each for each in events if each.type == "clustering"}
    assert [id for id, speaker in last["fire"].labels.items() if speaker == new] == ["1-1"]
    assert [each.speaker for each in last["police"].speakers if each.name == "Desk"] == [
        last["police"].labels["0-0"]
    ]


def test_default_names_the_shipped_model_unless_a_users_model_has_that_name(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = write_session(tmp_path / "session", conversation(1, 1))
    assert cli("replay", session, "--model", "default").code == 0
    (released_model("scratch", tmp_path / "default") / "arrays.npz").unlink()
    assert "default: the model is damaged" in cli("replay", session, "--model", "default").err
