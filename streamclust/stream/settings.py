"""What a user may choose about a stream. It imports nothing heavy, so the command line can show it."""

from dataclasses import dataclass

from streamclust.clustering.method import Method
from streamclust.errors import InputError
from streamclust.quality.result import DEFAULT_MIN_K

DEFAULT_STREAM = "default"


@dataclass(frozen=True)
class StreamSettings:
    method: Method = Method.AUTO
    window: int = 2500  # segments that are re-clustered
    min_k: float = DEFAULT_MIN_K  # the K that a usable window very likely reaches
    growth: float = 0.2  # share of the window that must be new before a re-clustering is due
    gallery: int = 500  # unnamed voices remembered after their segments have left the window
    forget_after_days: float = 30.0  # of silence, after which an unnamed voice expires; inf for never
    min_match: float = 0.65  # the probability from which a voice is verified as a person or a named speaker

    def __post_init__(self) -> None:
        if self.method not in list(Method):
            raise InputError(f"method must be one of {', '.join(Method)}, not {self.method!r}")
        object.__setattr__(self, "method", Method(self.method))
        for name, holds, rule in (
            ("window", self.window >= 1, "at least 1 segment"),
            ("min_k", 0 <= self.min_k <= 1, "between 0 and 1"),
            ("min_match", 0 < self.min_match <= 1, "above 0 and at most 1"),
            ("growth", 0 <= self.growth <= 1, "between 0 and 1"),
            ("gallery", self.gallery >= 0, "0 or more voices"),
            ("forget_after_days", self.forget_after_days > 0, "more than 0 (inf for never)"),
        ):
            if not holds:
                raise InputError(f"{name} must be {rule}, not {getattr(self, name)}")

    @property
    def forget_after_seconds(self) -> float:
        return self.forget_after_days * 86400
