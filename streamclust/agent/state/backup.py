"""A state folder as one file, made while its daemon runs, and the way back."""

import os
import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from streamclust.agent.state.model_copy import COPY_NAME
from streamclust.agent.state.schema import DATABASE, check, read_only
from streamclust.errors import StateError, StreamclustError
from streamclust.model.folder import ARRAYS, CARD, MANIFEST, NETWORK, load_model


def back_up(folder: Path, file: Path) -> None:
    """A tar file of the database as it is at one moment, and of its model. Only its owner can read it."""
    if not (folder / DATABASE).is_file():
        raise StateError(f"{folder} holds no state: run this where the daemon runs, and give its --state")
    if file.is_dir() or not file.parent.is_dir() or folder.resolve() in file.resolve().parents:
        raise StateError(f"{file} cannot be written: name a file in a folder that exists, outside the state")
    if file.exists() and not _is_backup(file):
        raise StateError(f"{file} exists and is not a backup: choose another name")
    with tempfile.TemporaryDirectory(prefix=".streamclust-", dir=file.parent) as work:
        copy, draft = Path(work, DATABASE), Path(work, "backup")
        copy.touch(mode=0o600)
        draft.touch(mode=0o600)
        try:
            with read_only(folder / DATABASE) as live:
                live.execute("VACUUM INTO ?", (str(copy),))  # it leaves out what was deleted
            model = _model_of(copy)
        except sqlite3.Error as error:
            raise StateError(f"{folder} could not be copied to {file.parent} ({error})") from error
        with draft.open("wb") as written:
            with tarfile.open(fileobj=written, mode="w") as archive:
                archive.add(copy, DATABASE)
                archive.add(folder / model, model)
            written.flush()
            os.fsync(written.fileno())
        draft.replace(file)


def restore(file: Path, folder: Path) -> None:
    """Into a new or empty folder, which gets the whole state or nothing."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StateError(f"{folder} is not empty: stop its daemon and move it aside, or give another --state")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".streamclust-", dir=folder) as name:
        work = Path(name)
        try:
            with tarfile.open(file, "r:") as archive:
                _extract(archive, DATABASE, work)
                check(work / DATABASE)
                (work / (model := _model_of(work / DATABASE))).mkdir(mode=0o700)
                for part in {f"{model}/{each}" for each in (ARRAYS, CARD, MANIFEST, NETWORK)} & {
                    *archive.getnames()
                }:
                    _extract(archive, part, work)
            load_model(work / model)
        except (tarfile.TarError, KeyError, sqlite3.Error, StreamclustError) as error:
            raise StateError(f"{file} is not a whole backup of streamclust ({error})") from error
        for part in model, DATABASE:
            (work / part).rename(folder / part)


def _extract(archive: tarfile.TarFile, name: str, folder: Path) -> None:
    """By a name of our own, so that no archive can choose a path or make a link."""
    (folder / name).touch(mode=0o600)
    if (source := archive.extractfile(name)) is None:
        raise KeyError(name)
    with source, (folder / name).open("wb") as target:
        shutil.copyfileobj(source, target)


def _model_of(database: Path) -> str:
    with closing(sqlite3.connect(database)) as connection:
        row = connection.execute("SELECT value FROM facts WHERE name = 'model'").fetchone()
    if not (row and COPY_NAME.fullmatch(row[0])):
        raise StateError("the state names no model yet: start its daemon once")
    return str(row[0])


def _is_backup(file: Path) -> bool:
    try:
        with tarfile.open(file, "r:") as archive:
            return DATABASE in archive.getnames()
    except tarfile.TarError:
        return not file.stat().st_size
