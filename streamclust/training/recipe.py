"""How large a model is, and how much it is shown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    detector_systems: int = 100  # simulated radio systems that the speech detector hears
    takes: int = 8000  # of six segments, each by one voice on one radio
    extractors: int = 3
    gaussians: int = 128
    rank: int = 100  # of each extractor's i-vector
    dimensions: int = 80  # kept by PCA, of all i-vectors together
    network_dimensions: int = 80  # kept of a neural embedding
    calibration_systems: int = 60
    sessions_per_system: int = 6


FULL = Recipe()
# For a model that starts from another. A network costs ten times what the i-vectors do.
REFIT = Recipe(takes=1500, calibration_systems=25)
