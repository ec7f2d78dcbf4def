"""The state folder: private to its owner, used by one daemon, and holding its own copy of the model."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from streamclust.agent.settings import AgentSettings
from streamclust.agent.state.database import Database
from streamclust.agent.state.model_copy import COPY_NAME, adopt_model
from streamclust.agent.state.schema import DATABASE, connect
from streamclust.errors import StateError
from streamclust.model.folder import load_model
from streamclust.model.model import Model

# `working` is a file that 0.1.0 leaves.
_OUR_NAMES = re.compile(rf"lock|working|state\.db(-wal|-shm)?|{COPY_NAME.pattern}")


@dataclass(frozen=True)
class State:
    database: Database
    model: Model


@contextmanager
def open_state(
    folder: Path | None, model_folder: Path | None, history_turns: int = AgentSettings.history_turns
) -> Iterator[State]:
    """Migrate the state to its model if need be. Raise StateError if the folder is in use or damaged."""
    if folder is None:
        with closing(Database(connect(None), history_turns)) as database:
            yield State(database, load_model(model_folder))
        return
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        _lock(stack.enter_context(_private_file(folder / "lock")), folder)
        database = stack.enter_context(closing(Database(connect(folder / DATABASE), history_turns)))
        _restrict(folder)
        yield State(database, adopt_model(folder, database, model_folder))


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
            f"{folder} is in use by another streamclust: "
            "stop it, or give this one its own --state and --prefix"
        ) from None


def _restrict(folder: Path) -> None:
    """A restored backup may have lost its modes. A folder that holds other things keeps its own."""
    entries = [path for path in folder.iterdir() if _OUR_NAMES.fullmatch(path.name)]
    for path in entries:
        path.chmod(0o700 if path.is_dir() else 0o600)
    if len(entries) == len(list(folder.iterdir())) and folder.stat().st_uid == os.getuid():
        folder.chmod(0o700)
