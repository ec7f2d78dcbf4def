"""Writes tests/released with the first release's own code. All its speech is the synthetic sample.

    mkdir /tmp/first && git archive 5bd6c9b | tar -x -C /tmp/first
    cp tests/manual.py /tmp/first/tests/
    PYTHONPATH=/tmp/first python tools/make_released_fixtures.py tests/released ../shared/models/campplus.onnx

The files stand for what users have on their disks, so never write them again with later code.
"""

import asyncio
import base64
import csv
import json
import shutil
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import signal
from streamclust.embedding.network import Network

import streamclust
from streamclust import Agent, Arrival, Segment, StreamSettings, load_model
from streamclust.agent.messages import Control
from streamclust.agent.settings import AgentSettings
from streamclust.audio.decode import decode
from streamclust.audio.wav import wav_bytes
from streamclust.cli.app import build_command
from streamclust.embedding.whitening import Whitening
from streamclust.model.folder import FORMAT, copy_model, save_model
from streamclust.sources.recording import SessionRecorder
from streamclust.sources.sample import SAMPLE
from streamclust.training.pipeline import Order, train
from streamclust.training.recipe import Recipe
from streamclust.training.workers import start_workers
from tests import manual

TINY = Recipe(60, 80, gaussians=8, rank=20, calibration_systems=3, sessions_per_system=2)
HEARD, WINDOW = 60, 16  # turns of the sample; the rest is new speech for the tests
NETWORK_SIZE, NETWORK_KEPT = 192, 10
# What the manual and its example consumer name, beside what the package and its classes list themselves.
NAMED = """agent.messages.Control agent.settings.AgentSettings agent.settings.AgentSettings.state
    audio.decode.decode audio.limits.SAMPLE_RATE audio.wav.wav_bytes quality.purity.purities
    sources.live.cutter.TurnCutter Agent.running Agent.request ClusteringEvent.speaker_of
    ClusteringEvent.to_json LabelEvent.to_json"""


def turns():
    with (SAMPLE / "session.csv").open() as file:
        return [(SAMPLE / row["file"], row["speaker"]) for row in csv.DictReader(file)][:HEARD]


def train_from_scratch(speech, out):
    """Training asks for more speakers than the sample has, so each is played at four speeds."""
    for path, speaker in turns():
        for length in (17, 19, 21, 23):
            folder = speech / f"{speaker} {length}"
            folder.mkdir(parents=True, exist_ok=True)
            samples = signal.resample_poly(decode(path.read_bytes()), length, 20)
            (folder / f"{path.stem}.wav").write_bytes(wav_bytes(samples))
    with start_workers(1) as workers:
        return train(Order([speech], out), TINY, workers)


def fuse(base, network, out):
    """Laid out as by `train --onnx`, with a block that PLDA ignores: nothing comes from the network."""
    whitening = Whitening(np.zeros(NETWORK_SIZE, "f4"), np.eye(NETWORK_SIZE, NETWORK_KEPT, dtype="f4"))
    extractor = replace(base.extractor, network=Network(network.read_bytes()), network_whitening=whitening)
    plda, more = base.judge.plda, (0, NETWORK_KEPT)
    plda = replace(plda, mean=np.pad(plda.mean, more), transform=np.pad(plda.transform, (more, (0, 0))))
    return save_model(out, extractor, replace(base.judge, plda=plda), "")


def keep_model(model, out, base=None):
    """Without the network and the arrays that it shares with `base`, which the tests put back."""
    copy_model(model.folder, out)
    shared = np.load(base.folder / "arrays.npz") if base else {}
    own = {
        name: array
        for name, array in np.load(model.folder / "arrays.npz").items()
        if not (name.startswith("extractor") and name in shared)
    }
    np.savez_compressed(out / "arrays.npz", **own)
    for name in ("network.onnx", "MODEL_CARD.md"):
        (out / name).unlink(missing_ok=True)


async def serve(settings, heard):
    inbox, events = asyncio.Queue(1), asyncio.Queue()
    async with Agent(inbox, events, settings).running():
        for path, _ in heard:
            await inbox.put(Arrival("fire", Segment(path.read_bytes(), id=path.stem)))
    return [events.get_nowait() for _ in range(events.qsize())][-1]


async def act(settings, *controls):
    async with Agent(asyncio.Queue(), None, settings).running() as agent:
        replies = [await agent.request("fire", control) for control in controls]
    assert all(reply.ok for reply in replies), replies
    return replies[-1]


async def keep_state(state, model, out):
    """A name, a merge, an enrolment, a forgotten voice, and a named voice that is in the gallery."""
    settings = AgentSettings(StreamSettings(window=WINDOW), model, state=state)
    heard = [turn for turn in turns() if turn[1] != "Medic 7"]
    early, late = heard[:30], [turn for turn in heard[30:] if turn[1] not in ("Dispatch", "Engine 11")]
    labels = (await serve(settings, early)).labels
    ids = {speaker: labels[path.stem] for path, speaker in early if path.stem in labels}
    medic = [base64.b64encode(path.read_bytes()).decode() for path, who in turns() if who == "Medic 7"]
    controls = [{"action": "name", "speaker": ids["Dispatch"], "name": "Dispatch"}]
    if model is None:  # the tiny model mixes these people up
        controls += [
            {"action": "name", "speaker": ids["Engine 4"], "name": "Crew"},
            {"action": "merge", "speaker": ids["Ladder 2"], "into": ids["Engine 4"]},
            {"action": "forget", "speaker": ids["Engine 11"]},
        ]
    controls.append({"action": "enrol", "name": "Medic 7", "audio_base64": medic})
    await act(settings, *(Control.model_validate_json(json.dumps(each)) for each in controls))
    clustering = await serve(settings, late)
    known = await act(settings, Control(action="list"))
    out.mkdir()
    shutil.copyfile(state / "state.db", out / "state.db")
    told = {
        "speakers": json.loads(known.to_json())["speakers"],
        "clustering": json.loads(clustering.to_json()),
    }
    (out / "told.json").write_text(json.dumps(told) + "\n")


def keep_recording(out):
    stream = streamclust.Stream("fire")
    with closing(SessionRecorder(out, 10**6)) as recorder:
        for number, (path, _) in enumerate(turns()[:2]):
            samples = decode(path.read_bytes())[4000:12000]
            segment = Segment(samples, f"={path.stem}", 1_800_000_000.25 + number, str(7001 + number))
            recorder.write(Arrival("fire", segment), stream.add(segment))


def keep_interface(out):
    root = Path(streamclust.__file__).parents[1]
    names = [*streamclust.__all__, *NAMED.split()]
    names += [f"errors.{name}" for name in vars(streamclust.errors) if name.endswith("Error")]
    names += [f"Stream.{name}" for name in vars(streamclust.Stream) if not name.startswith("_")]
    names += [
        f"{kind.__name__}.{name}" for kind in (Segment, StreamSettings) for name in kind.__annotations__
    ]
    schemas = sorted(root.glob("docs/schemas/*.json"))
    interface = {
        "names": [f"streamclust.{name}" for name in names],
        "options": manual.options(build_command()),
        "fields": {path.name: list(json.loads(path.read_text())["properties"]) for path in schemas},
        **{language: manual.examples(root, language) for language in ("python", "sh")},
    }
    out.write_text(json.dumps(interface, indent=1) + "\n")


def main(out, network):
    assert FORMAT == 1, "run this with the first release on PYTHONPATH"
    keep_interface(out / "interface.json")
    keep_recording(out / "recording")
    with tempfile.TemporaryDirectory() as name:
        work, default = Path(name), load_model()
        scratch = train_from_scratch(work / "speech", work / "scratch")
        keep_model(default, out / "default-model", base=default)
        keep_model(scratch, out / "scratch-model")
        keep_model(fuse(scratch, network, work / "fused"), out / "fused-model", base=scratch)
        asyncio.run(keep_state(work / "default-state", None, out / "default-state"))
        asyncio.run(keep_state(work / "scratch-state", scratch.folder, out / "scratch-state"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
