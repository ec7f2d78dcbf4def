"""What happens to a watched folder over the lives of a daemon."""

import asyncio
import os
import sqlite3
import time
from contextlib import asynccontextmanager, closing
from itertools import count

import pytest

from streamclust.agent.agent import Agent
from streamclust.agent.settings import AgentSettings
from streamclust.agent.tasks import background
from streamclust.agent.watching import Watching
from streamclust.agent.work.fair_queue import FairQueue
from streamclust.sources import watch
from streamclust.sources.talkgroups import Talkgroups
from tests.agent.agents import next_event
from tests.sources.recorders import START, ffmpeg, hiss, hiss_wav, metadata, write_call


class Site:
    def __init__(self, folder):
        self.root, self.state, self._seeds = folder / "calls", folder / "state", count()
        self.root.mkdir()

    def write(self, name):
        """Files of one length, and no two alike."""
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / name).write_bytes(hiss_wav(0.2, next(self._seeds)))

    @asynccontextmanager
    async def daemon(self, backfill=False):
        self._events = asyncio.Queue()
        await asyncio.sleep(0.02)  # files' times come from a coarser clock
        async with Agent(FairQueue(), self._events, AgentSettings(state=self.state)).running() as agent:
            self.watching = Watching(self.root, agent)
            await self.watching.open(Talkgroups(), backfill)
            async with background(self.watching.run()):
                await asyncio.sleep(0.02)
                yield

    async def labels(self):
        """Those up to a file that is written last, in a folder of its own."""
        await asyncio.sleep(0.3)
        self.write(f"last/{next(self._seeds)}.wav")
        labels = []
        while "/last/" not in (label := await next_event(self._events, "label")).source.path:
            labels.append(label)
        return labels

    async def read(self):
        return sorted(label.source.path.removeprefix(f"{self.root}/") for label in await self.labels())

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.state / "state.db")) as database, database:
            return database.execute(query, values).fetchall()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "SETTLE_SECONDS", 0.05)
    monkeypatch.setattr("streamclust.agent.watching._POLL_SECONDS", 0.02)
    return Site(tmp_path)


@pytest.mark.parametrize("running", [True, False])
async def test_rotation_loses_no_new_call_and_repeats_no_old_one(site, running):
    def rotate():
        (site.root / "today").rename(site.root / "2027-01-01")
        site.write("today/1.wav")
        site.write("today/before.wav")

    site.write("today/before.wav")
    async with site.daemon():
        site.write("today/1.wav")
        assert await site.read() == ["today/1.wav"]
        if running:
            rotate()
            await site.watching.prune()
            assert await site.read() == ["today/1.wav", "today/before.wav"]
    if not running:
        rotate()
    async with site.daemon():
        assert await site.read() == ([] if running else ["today/1.wav", "today/before.wav"])


async def test_the_watched_folder_itself_may_be_rotated(site):
    async with site.daemon():
        site.write("1.wav")
        assert await site.read() == ["1.wav"]
        site.root.rename(site.root.with_name("yesterday"))
        site.root.mkdir()
        site.write("1.wav")
        assert await site.read() == ["1.wav"]


async def test_chmod_relabels_nothing_and_backfill_still_reads_the_archive(site):
    site.write("old.wav")
    async with site.daemon():
        site.write("new.wav")
        assert await site.read() == ["new.wav"]
    for path in site.root.rglob("*"):
        path.chmod(0o700)
    async with site.daemon():
        assert await site.read() == []
    async with site.daemon(backfill=True):
        assert await site.read() == ["old.wav"]


async def test_no_file_is_missed_after_the_clock_is_set_back(site, monkeypatch):
    site.write("old.wav")
    with monkeypatch.context() as clock:
        clock.setattr(time, "time", lambda now=time.time: now() + 86400)
        async with site.daemon():
            await asyncio.sleep(0.3)
            clock.undo()
            site.write("during.wav")
            assert await site.read() == ["during.wav"]
    site.write("while down.wav")
    async with site.daemon():
        assert await site.read() == ["while down.wav"]


async def test_what_a_paused_writer_adds_to_an_mp3_is_labelled_too(site):
    first, second = (ffmpeg(hiss(2, seed), "-id3v2_version", "0", "-f", "mp3") for seed in (0, 1))
    path = site.root / "a.mp3"
    async with site.daemon():
        path.write_bytes(first)
        (start,) = await site.labels()
        with path.open("ab") as file:
            file.write(second)
        (rest,) = await site.labels()
    assert (rest.id, rest.source.start) == ("a@2.2", start.source.end)
    assert rest.source.end == pytest.approx(2 * start.source.end)


async def test_the_keys_of_the_first_release_still_count_and_end_with_their_files(site):
    async with site.daemon():
        pass
    site.write("today/read 1.wav")
    site.write("today/unread.wav")
    call = write_call(site.root, metadata(), hiss_wav()).relative_to(site.root).with_suffix("")
    site.sql("DELETE FROM calls")
    for key in "today/read%201.wav", str(call):
        site.sql("INSERT INTO calls VALUES (?, ?)", str(site.root), key)
    async with site.daemon():
        assert await site.read() == ["today/unread.wav"]
        (site.root / "today").rename(site.root / "yesterday")
        site.write("today/read 1.wav")
        assert await site.read() == ["today/read 1.wav"]


async def test_the_keys_of_a_removed_file_are_dropped(site):
    async with site.daemon():
        for name in "kept.wav", "removed.wav":
            site.write(name)
        await site.read()
        (site.root / "removed.wav").unlink()
        for _ in range(2):
            await site.watching.prune()
    keys = str(site.sql("SELECT key FROM calls"))
    assert ("kept" in keys, "removed" in keys) == (True, False)


async def test_a_quiet_talkgroup_does_not_wait_for_a_busy_one(site):
    for number in range(81):
        call = metadata(start_time=START + number, talkgroup=101 if number < 80 else 202)
        os.utime(write_call(site.root, call, hiss_wav(0.2, number), number), (number, number))
    async with site.daemon(backfill=True):
        streams = [label.stream for label in await site.labels()]
    assert streams.index("county-202") == 1
