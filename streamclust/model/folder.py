"""A model on disk: model.json, arrays.npz, a model card and, with neural embeddings, network.onnx."""

import hashlib
import json
import shutil
import zipfile
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from streamclust.backend.plda import Plda
from streamclust.embedding.extractor import Extractor
from streamclust.errors import ModelError
from streamclust.model.archive import Blobs, digest_of, put_together, read_fields, take_apart
from streamclust.model.backend import Backend
from streamclust.model.model import Model
from streamclust.model.schema import FEATURES_VERSION, FORMAT
from streamclust.quality.out_of_domain import OutOfDomainDetector

SHIPPED = Path(__file__).parent / "default"
MANIFEST, ARRAYS, NETWORK, CARD = "model.json", "arrays.npz", "network.onnx", "MODEL_CARD.md"
_NETWORK_BLOB = "extractor.network.onnx"


def load_model(folder: Path | str | None = None) -> Model:
    """Load a model and check it against its fingerprints. With no folder, the one that ships."""
    return _shipped() if folder is None else _load(Path(folder))


def save_model(folder: Path, extractor: Extractor, backend: Backend, card: str) -> Model:
    blobs: Blobs = {}
    manifest: dict[str, Any] = {"format": FORMAT}
    outlines = {
        "extractor": take_apart(extractor, "extractor", blobs),
        "backend": {"features_version": FEATURES_VERSION} | take_apart(backend, "backend", blobs),
    }
    manifest |= _fingerprints(outlines, blobs) | outlines
    folder.mkdir(parents=True, exist_ok=True)
    if _NETWORK_BLOB in blobs:
        (folder / NETWORK).write_bytes(blobs.pop(_NETWORK_BLOB))
    np.savez_compressed(folder / ARRAYS, **blobs)
    (folder / CARD).write_text(card, encoding="utf-8")
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    return _load(folder)


def copy_model(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name in (ARRAYS, NETWORK, CARD, MANIFEST):
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)


@cache
def _shipped() -> Model:
    return _load(SHIPPED)


def _load(folder: Path) -> Model:
    if not (folder / MANIFEST).is_file():
        raise ModelError(f"{folder}: not a model folder, as it has no {MANIFEST}")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        _check_version(folder, "format", manifest["format"], FORMAT)
        with (folder / ARRAYS).open("rb") as file:
            blobs: Blobs = dict(np.load(file, allow_pickle=False))
        if manifest["extractor"]["network"]:
            blobs[_NETWORK_BLOB] = (folder / NETWORK).read_bytes()
        backend_key = "judge" if manifest["format"] == 1 else "backend"
        found = _fingerprints({key: manifest[key] for key in ("extractor", backend_key)}, blobs)
        if found["network_fingerprint"] != manifest["network_fingerprint"]:
            raise ModelError(
                f"{folder / NETWORK}: by its fingerprint, not the file that the model was fitted to"
            )
        if found["fingerprint"] != manifest["fingerprint"]:
            raise ModelError(
                f"{folder}: the model does not match its fingerprint; a file was changed or damaged"
            )
        extractor: Extractor = put_together(Extractor, manifest["extractor"], blobs)
        backend = _read_backend(folder, manifest[backend_key], blobs)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(f"{folder}: the model is damaged ({type(error).__name__}: {error})") from error
    if extractor.network:
        extractor.network.check()
    return Model(extractor, backend, folder, manifest["fingerprint"], found["extractor_fingerprint"])


def _check_version(folder: Path, what: str, version: int, latest: int) -> None:
    if version > latest:
        raise ModelError(
            f"{folder}: the model has {what} {version} and this streamclust reads up to {latest}; "
            "upgrade streamclust"
        )


def _read_backend(folder: Path, outline: dict[str, Any], blobs: Blobs) -> Backend:
    """Classifiers of older features give way to the shipped ones, which serve any embedding."""
    version = outline.get("features_version", 0)  # format 1 has none
    _check_version(folder, "features version", version, FEATURES_VERSION)
    if version == FEATURES_VERSION or folder == SHIPPED:
        return Backend(**read_fields(Backend, outline, blobs))
    shipped = _shipped().backend
    # What is in domain depends on the model's own PLDA and speech. Only limits that it lacks are borrowed.
    out_of_domain = replace(
        shipped.out_of_domain, **read_fields(OutOfDomainDetector, outline["familiarity"], blobs)
    )
    return replace(shipped, plda=put_together(Plda, outline["plda"], blobs), out_of_domain=out_of_domain)


def _fingerprints(outlines: dict[str, Any], blobs: Blobs) -> dict[str, str]:
    network = blobs.get(_NETWORK_BLOB)
    return {
        "extractor_fingerprint": digest_of({"extractor": outlines["extractor"]}, blobs),
        "fingerprint": digest_of(outlines, blobs),
        "network_fingerprint": hashlib.sha256(network).hexdigest() if network else "",
    }
