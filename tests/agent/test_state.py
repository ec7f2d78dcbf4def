"""The state folder: its checks, its modes, and what `forget` leaves in it."""

import asyncio
import re
import sqlite3
import stat
from contextlib import closing

import pytest

from streamclust.agent.agent import Agent
from streamclust.agent.messages import Control
from streamclust.agent.settings import AgentSettings, Shard
from streamclust.agent.state import database
from streamclust.agent.state.database import Batch, Database, OutboxMessage
from streamclust.agent.state.folder import open_state
from streamclust.agent.state.schema import FORMAT_VERSION, connect
from streamclust.agent.work.delivery import Outcome
from streamclust.agent.work.unit_of_work import UnitOfWork
from streamclust.errors import StateError
from streamclust.stream.events import LabelEvent
from tests.agent.agents import arrivals, run_through

RECORD = b"a record that is easy to find"


@pytest.fixture
def state(tmp_path):
    with open_state(tmp_path / "state", None) as opened:
        records = {("kind", str(number)): RECORD * 20 for number in range(100)}
        opened.database.commit(Batch(changes={"fire": records}))
    return tmp_path / "state"


def contents(state):
    return b"".join(path.read_bytes() for path in state.glob("state.db*"))


def refusal(state):
    before = (state / "state.db").read_bytes()
    with pytest.raises(StateError) as caught, open_state(state, None):
        pass
    assert (state / "state.db").read_bytes() == before
    return str(caught.value)


DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "overwritten": lambda data: b"not a database" * 1000,
    "a page wiped": lambda data: data[:-8192] + bytes(4096) + data[-4096:],
    "one record changed": lambda data: data[::-1].replace(RECORD[::-1], RECORD.upper()[::-1], 1)[::-1],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_database_is_refused_with_the_remedy(state, damage):
    (state / "state.db").write_bytes(DAMAGE[damage]((state / "state.db").read_bytes()))
    assert "from a backup" in refusal(state)


@pytest.mark.parametrize(
    ("pragma", "remedy"),
    [
        (f"user_version = {FORMAT_VERSION + 1}", "upgrade streamclust"),
        ("application_id = 0", "another --state"),
    ],
)
def test_a_later_format_or_a_foreign_database_is_refused(state, pragma, remedy):
    with closing(sqlite3.connect(state / "state.db")) as connection:
        connection.execute(f"PRAGMA {pragma}")
    assert remedy in refusal(state)


def test_only_the_owner_can_read_the_state(tmp_path):
    tmp_path.chmod(0o755)
    with open_state(tmp_path, None):
        paths = [tmp_path, *tmp_path.rglob("*")]
        assert tmp_path / "state.db-wal" in paths
        assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


async def test_forget_leaves_no_trace_in_the_database_or_its_journal(tmp_path):
    settings = AgentSettings(state=tmp_path)
    labels = (await run_through(arrivals(voices=2, turns_each=10), settings))[-1].labels
    async with Agent(asyncio.Queue(), None, settings).running(outbox=True) as agent:
        assert (
            await agent.request("fire", Control(action="name", speaker=labels["0-0"], name="Engine Nine"))
        ).ok
        before = await agent._in_worker(agent._worker.database.records, "fire")
        assert b"Engine Nine" in contents(tmp_path)
        assert (await agent.request("fire", Control(action="forget", speaker="Engine Nine"))).ok
        after = await agent._in_worker(agent._worker.database.records, "fire")
        left = contents(tmp_path)
    remaining = b"".join(after.values())
    removed = b"".join(value for key, value in before.items() if key not in after)
    # Long words are the voiceprints and digests; those of silence are the same in every voice.
    traces = [word for word in re.findall(rb"[\w+/]{32}", removed) if word not in remaining]
    assert len(traces) >= 20
    assert [trace for trace in [b"Engine Nine", *traces] if trace in left] == []


@pytest.mark.parametrize("committed", [True, False])
def test_a_label_that_waited_during_a_forget_is_erased_once_it_is_delivered(tmp_path, committed):
    with closing(Database(connect(tmp_path / "state.db"), 100)) as store:
        work = UnitOfWork(store, Shard(), outbox=True)
        work.emit(Outcome(LabelEvent(stream="fire", id="1", status="labelled", name="Engine Nine")))
        if committed:
            work.commit()
        work.purge("fire")
        work.commit()
        (number,) = store.undelivered(0, 10)
        assert not store.undelivered(number, 10)
        store.commit(Batch())
        assert b"Engine Nine" not in contents(tmp_path)


def test_the_outbox_keeps_every_label_but_only_the_latest_clusterings(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "RETAINED_KEPT", 2)
    with closing(Database(connect(tmp_path / "state.db"), 100)) as store:
        for text in "abc":
            store.commit(
                Batch(
                    outbox=[
                        OutboxMessage("fire", "label", text),
                        OutboxMessage("fire", "clustering", text.upper()),
                    ]
                )
            )
    with closing(Database(connect(tmp_path / "state.db"), 100)) as store:
        assert "".join(message.payload for message in store.undelivered(0, 10).values()) == "abBcC"
