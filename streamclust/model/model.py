"""A trained model."""

from dataclasses import dataclass
from pathlib import Path

from streamclust.embedding.extractor import Extractor
from streamclust.quality.judge import Judge


@dataclass(frozen=True, eq=False)
class Model:
    extractor: Extractor
    judge: Judge
    folder: Path
    fingerprint: str
    extractor_fingerprint: str  # voiceprints carry over between models in which this is the same
