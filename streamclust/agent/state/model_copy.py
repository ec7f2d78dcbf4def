"""Which model a state folder runs on, and the migration of its streams when that changes.

The folder keeps a copy even of the default model: an upgrade replaces the one in the package, and voiceprints
can be carried over only with the extractor that made them.
"""

import logging
import os
import re
import shutil
import sqlite3
import time
from pathlib import Path

from streamclust.agent.state.database import Database
from streamclust.agent.topics import PEOPLE
from streamclust.errors import ModelError, StateError
from streamclust.model.conversion import Conversion, before_tdnn
from streamclust.model.folder import SHIPPED, copy_model, load_model
from streamclust.model.model import Model
from streamclust.sources.sample import SAMPLE
from streamclust.stream.migration import migrate, migrate_people
from streamclust.table import RecordKey

log = logging.getLogger(__name__)

COPY_NAME = re.compile(r"model-[0-9a-f]{16}")
_FIRST_DEFAULT = "model-c35c797ad8ad6f8d"  # format 1 did not record whether its model was the default


def adopt_model(folder: Path, database: Database, asked_for: Path | None) -> Model:
    """The model that is asked for; else today's default, unless the state was once given another."""
    kept, choice = database.fact("model"), database.fact("model_choice")
    if asked_for is not None:
        model = load_model(asked_for)
    elif kept is None or choice == "default" or (choice is None and kept == _FIRST_DEFAULT):
        model = load_model()
    else:
        model = _load_copy(folder / kept)
    copy = folder / f"model-{model.fingerprint[:16]}"
    facts = {
        "model": copy.name,
        "extractor": model.extractor_fingerprint,
        "model_choice": "default" if model.folder.resolve() == SHIPPED.resolve() else "given",
    }
    try:
        _make_copy(model, copy)
        if database.outdated or kept not in (None, copy.name):
            _migrate(database, folder / (kept or copy.name), model, facts)
        else:
            database.set_facts(**facts)
    except (OSError, sqlite3.OperationalError) as error:
        raise StateError(
            f"{folder} could not take up the model ({error}), and its streams were left as they are: "
            "check its permissions and the disk's free space"
        ) from error
    # Only now is the old copy of no use. A crash may have left others.
    for path in folder.iterdir():
        if COPY_NAME.fullmatch(path.name) and path != copy:
            shutil.rmtree(path, ignore_errors=True)
    return model


def _migrate(database: Database, old_copy: Path, model: Model, facts: dict[str, str]) -> None:
    started, made_by, conversion = time.monotonic(), database.fact("extractor"), None
    if made_by and made_by != model.extractor_fingerprint:
        old = before_tdnn(model.extractor, made_by) or _load_copy(old_copy).extractor
        conversion = Conversion.between(old, model.extractor, sorted(SAMPLE.glob("*.opus")))

    def rewrite(stream: str) -> dict[RecordKey, bytes]:
        if stream == PEOPLE:
            return migrate_people(database.records(PEOPLE), model, conversion)
        return migrate(stream, database.records(stream), model, conversion)

    database.migrate(rewrite, **facts)
    log.info(
        "state migrated",
        extra={
            "from": old_copy.name,
            "to": facts["model"],
            "streams": len(database.streams()),
            "voiceprints": conversion.route if conversion else "kept",
            "seconds": round(time.monotonic() - started, 1),
        },
    )


def _load_copy(copy: Path) -> Model:
    try:
        return load_model(copy)
    except ModelError as error:
        raise StateError(
            f"the state's copy of its model cannot be used ({error}): restore it from a backup, "
            "or give the same model with --model"
        ) from error


def _make_copy(model: Model, copy: Path) -> None:
    """It is on the disk before the database names it."""
    if model.folder == copy or _holds(copy, model):
        return
    shutil.rmtree(copy, ignore_errors=True)
    copy_model(model.folder, copy)
    for path in (*copy.rglob("*"), copy):
        path.chmod(0o700 if path.is_dir() else 0o600)
    for path in (*copy.rglob("*"), copy, copy.parent):
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def _holds(copy: Path, model: Model) -> bool:
    try:
        return load_model(copy).fingerprint == model.fingerprint
    except ModelError:
        return False
