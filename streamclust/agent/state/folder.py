"""The state folder: private to its owner, used by one daemon, and holding its own copy of the model."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from streamclust.agent.state.crashes import CrashGuard
from streamclust.agent.state.database import Database
from streamclust.agent.state.schema import connect
from streamclust.errors import ModelError, StateError
from streamclust.model.folder import copy_model, load_model
from streamclust.model.model import Model

_OUR_NAMES = re.compile(r"lock|working|state\.db(-wal|-shm)?|model-\w{16}")


@dataclass(frozen=True)
class State:
    database: Database
    model: Model
    guard: CrashGuard


@contextmanager
def open_state(folder: Path | None, model_folder: Path | None) -> Iterator[State]:
    """Raise StateError if the folder is in use, damaged or made with another extractor."""
    if folder is None:
        with closing(Database(connect(None))) as database:
            yield State(database, load_model(model_folder), CrashGuard(None))
        return
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        _lock(stack.enter_context(_private_file(folder / "lock")), folder)
        database = stack.enter_context(closing(Database(connect(folder / "state.db"))))
        _restrict(folder)
        model = _adopt_model(folder, database, model_folder)
        yield State(database, model, CrashGuard(stack.enter_context(_private_file(folder / "working"))))


@contextmanager
def _private_file(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _lock(descriptor: int, folder: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StateError(
            f"{folder} is in use by another streamclust: stop that one, or give this one its own --state"
        ) from None


def _restrict(folder: Path) -> None:
    """A restored backup may have lost its modes. A folder that holds other things keeps its own."""
    entries = [path for path in folder.iterdir() if _OUR_NAMES.fullmatch(path.name)]
    for path in entries:
        path.chmod(0o700 if path.is_dir() else 0o600)
    if len(entries) == len(list(folder.iterdir())) and folder.stat().st_uid == os.getuid():
        folder.chmod(0o700)


def _adopt_model(folder: Path, database: Database, asked_for: Path | None) -> Model:
    """Voiceprints mean nothing to another extractor, so the model stays with them across upgrades."""
    kept = database.fact("model")
    if kept and asked_for is None:
        try:
            return load_model(folder / kept)
        except ModelError as error:
            raise StateError(
                f"the state's copy of its model cannot be used ({error}): restore it from a backup, "
                "or give the same model with --model"
            ) from error
    model = load_model(asked_for)
    if kept and model.extractor_fingerprint != database.fact("extractor"):
        raise StateError(
            f"{asked_for} has another extractor than the one that made the voiceprints in {folder}: "
            "leave out --model, refit that one with train --from, or start a new --state"
        )
    copy = folder / f"model-{model.fingerprint[:16]}"
    if not _holds(copy, model):
        shutil.rmtree(copy, ignore_errors=True)
        copy_model(model.folder, copy)
        _make_durable(copy)
    database.set_facts(model=copy.name, extractor=model.extractor_fingerprint)
    if kept and kept != copy.name:
        shutil.rmtree(folder / kept, ignore_errors=True)
    return model


def _holds(copy: Path, model: Model) -> bool:
    try:
        return load_model(copy).fingerprint == model.fingerprint
    except ModelError:
        return False


def _make_durable(copy: Path) -> None:
    for path in (*copy.rglob("*"), copy):
        path.chmod(0o700 if path.is_dir() else 0o600)
    for path in (*copy.rglob("*"), copy, copy.parent):
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
