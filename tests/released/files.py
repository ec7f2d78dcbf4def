"""Model and state folders as the first release left them."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from streamclust import Segment
from streamclust.model.folder import ARRAYS, MANIFEST, NETWORK, SHIPPED
from streamclust.sources.sample import SAMPLE
from tests.speech import shared_path

HERE = Path(__file__).parent
_EXTRACTOR_FROM = {"default": SHIPPED, "scratch": HERE / "scratch-model", "fused": HERE / "scratch-model"}
_HEARD = 60  # turns of the sample that went into the fixtures


def released_model(kind, folder):
    """Its fingerprint proves, when it is loaded, that it is whole."""
    shutil.copytree(HERE / f"{kind}-model", folder)
    manifest = (folder / MANIFEST).read_text()
    with np.load(_EXTRACTOR_FROM[kind] / ARRAYS) as shared, np.load(folder / ARRAYS) as own:
        arrays = {name: shared[name] for name in shared if f'"{name}"' in manifest} | dict(own)
    np.savez(folder / ARRAYS, **arrays)
    if kind == "fused":
        shutil.copyfile(shared_path("models/campplus.onnx"), folder / NETWORK)
    return folder


def manifest_of(kind):
    return json.loads((HERE / f"{kind}-model" / MANIFEST).read_text())


def released_state(kind, folder):
    released_model(kind, folder / f"model-{manifest_of(kind)['fingerprint'][:16]}")
    shutil.copyfile(HERE / f"{kind}-state" / "state.db", folder / "state.db")
    return folder


def released_records(kind):
    """Those of its one stream, `fire`."""
    uri = f"{(HERE / f'{kind}-state' / 'state.db').as_uri()}?immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        rows = connection.execute("SELECT kind, key, value FROM records")
        return {(table, key): value for table, key, value in rows}


def told(kind):
    """What the first release said of the state: its `speakers` and its `clustering`."""
    return json.loads((HERE / f"{kind}-state" / "told.json").read_text())


def new_speech():
    """(speaker, segment) for the turns of the sample that the first release has not heard."""
    with (SAMPLE / "session.csv").open() as file:
        rows = list(csv.DictReader(file))[_HEARD:]
    return [(row["speaker"], Segment((SAMPLE / row["file"]).read_bytes(), row["file"])) for row in rows]
