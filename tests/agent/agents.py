"""Drives an agent in the test's own process, and watches a daemon's child processes."""

import asyncio
import os
import subprocess
import sys

from streamclust.agent.agent import Agent
from streamclust.sources.arrival import Arrival
from streamclust.stream.segment import Segment
from tests.synthetic import turn_wav
from tools.mosquitto import PATIENCE, wait_for


def arrival(voice, number=0, stream="fire", time=None):
    return Arrival(stream, Segment(turn_wav(voice, number), id=f"{voice}-{number}", time=time))


def arrivals(voices, turns_each, stream="fire"):
    return [arrival(voice, number, stream) for number in range(turns_each) for voice in range(voices)]


async def run_through(sent, settings=None, inbox=None):
    """Every event of an agent's life."""
    inbox, events = inbox or asyncio.Queue(2), asyncio.Queue()
    async with Agent(inbox, events, settings).running():
        for each in sent:
            await inbox.put(each)
    return [events.get_nowait() for _ in range(events.qsize())]


async def next_event(events, type):
    async with asyncio.timeout(PATIENCE):
        while (event := await events.get()).type != type:
            pass
    return event


def planted(tmp_path, code):
    """An environment in which every Python process first runs this."""
    (tmp_path / "sitecustomize.py").write_text(f"import os, signal, sys\n{code}")
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}


def children(process, command="."):
    found = subprocess.run(["pgrep", "-P", str(process.pid), "-f", command], capture_output=True)
    return [int(pid) for pid in found.stdout.split()]


def wait_for_end(pid):
    state = ["ps", "-o", "state=", "-p", str(pid)]
    wait_for(lambda: subprocess.run(state, capture_output=True).stdout.strip() in (b"", b"Z"), "its end")


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():  # noqa: ASYNC110 - the condition is set by other threads and processes
            await asyncio.sleep(0.01)
