"""Yardstick sessions held in memory, for the tools that need many or play one often."""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamclust import Segment, Stream, load_model
from streamclust.sources.session import read_session
from streamclust.stream.frontend import EmbeddedSegment, embed_segments
from streamclust.training.corpus import Corpus
from streamclust.training.workers import Workers
from tools.yardstick import render

Run = tuple[list[dict], dict[str, str]]  # the events, and who spoke each segment
Session = tuple[list[EmbeddedSegment], dict[str, str]]  # likewise


@dataclass(frozen=True)
class Trial:
    name: str
    track: render.Track
    corpus: Corpus
    speakers: int
    model: Path | None = None

    def play(self) -> Run:
        recordings = {
            name: sorted((each.astype(np.float32) for each in takes), key=len, reverse=True)
            for name, takes in self.corpus.items()
        }
        rng = np.random.default_rng([self.speakers, *self.name.encode()])
        names, clips = render.session(recordings, self.track, self.speakers, rng)
        stream, events = Stream(model=load_model(self.model)), []
        for number, clip in enumerate(clips):
            events += stream.feed(Segment(np.clip(clip, -1, 1).astype(np.float32), id=str(number)))
        events.append(stream.recluster())
        return [json.loads(event.to_json()) for event in events], {
            str(n): name for n, name in enumerate(names)
        }


def play_all(trials: list[Trial], workers: Workers) -> dict[str, list[Run]]:
    runs = defaultdict(list)
    for trial, run in zip(trials, workers.map("Sessions", Trial.play, trials, len(trials)), strict=True):
        runs[trial.name].append(run)
    return runs


def tracks_asked_for(doc: str) -> dict[str, list[Path]]:
    """The truth files of each track that the command line names."""
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    parser.add_argument("sessions", type=Path)
    parser.add_argument("tracks", nargs="+")
    args = parser.parse_args()
    return {track: sorted(args.sessions.glob(f"{track}-*.truth.json")) for track in args.tracks}


def session_of(truth_file: Path) -> Path:
    return truth_file.with_name(truth_file.name.removesuffix(".truth.json"))


def read_embedded(truth_file: Path) -> Session:
    """The session beside a truth file, embedded by the default model, and who spoke each segment."""
    session = read_session(session_of(truth_file))
    embedded = embed_segments(load_model().extractor, [item.segment for item in session])
    return embedded, json.loads(truth_file.read_text())
