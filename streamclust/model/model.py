"""A trained model."""

from dataclasses import dataclass
from pathlib import Path

from streamclust.embedding.extractor import Extractor
from streamclust.model.backend import Backend


@dataclass(frozen=True, eq=False)
class Model:
    extractor: Extractor
    backend: Backend
    folder: Path
    fingerprint: str
    extractor_fingerprint: str  # voiceprints carry over between models in which this is the same
