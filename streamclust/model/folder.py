"""A model on disk: model.json, arrays.npz, a model card and, with neural embeddings, network.onnx."""

import hashlib
import json
import shutil
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from streamclust.embedding.extractor import Extractor
from streamclust.errors import ModelError
from streamclust.model.archive import Blobs, put_together, take_apart
from streamclust.model.backend import Backend
from streamclust.model.model import Model

FORMAT = 1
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
        "backend": take_apart(backend, "backend", blobs),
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
        if manifest["format"] != FORMAT:
            raise ModelError(
                f"{folder}: the model has format {manifest['format']} and this streamclust reads "
                f"format {FORMAT}; upgrade streamclust"
            )
        with (folder / ARRAYS).open("rb") as file:
            blobs: Blobs = dict(np.load(file, allow_pickle=False))
        if manifest["extractor"]["network"]:
            blobs[_NETWORK_BLOB] = (folder / NETWORK).read_bytes()
        found = _fingerprints(manifest, blobs)
        if found["network_fingerprint"] != manifest["network_fingerprint"]:
            raise ModelError(
                f"{folder / NETWORK}: by its fingerprint, not the file that the model was fitted to"
            )
        if found["fingerprint"] != manifest["fingerprint"]:
            raise ModelError(
                f"{folder}: the model does not match its fingerprint; a file was changed or damaged"
            )
        extractor: Extractor = put_together(Extractor, manifest["extractor"], blobs)
        backend = put_together(Backend, manifest["backend"], blobs)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(f"{folder}: the model is damaged ({type(error).__name__}: {error})") from error
    if extractor.network:
        extractor.network.check()
    return Model(extractor, backend, folder, manifest["fingerprint"], found["extractor_fingerprint"])


def _fingerprints(outlines: dict[str, Any], blobs: Blobs) -> dict[str, str]:
    """SHA-256 of the settings and values, so that how they are laid out in files does not matter."""
    digest, found = hashlib.sha256(), {}
    for part, name in (("extractor", "extractor_fingerprint"), ("backend", "fingerprint")):
        digest.update(json.dumps(outlines[part], sort_keys=True).encode())
        for path in sorted(path for path in blobs if path.startswith(part)):
            digest.update(blobs[path] if path == _NETWORK_BLOB else blobs[path].tobytes())
        found[name] = digest.hexdigest()
    network = blobs.get(_NETWORK_BLOB)
    return found | {"network_fingerprint": hashlib.sha256(network).hexdigest() if network else ""}
