"""How large a model is, and how much it is shown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """A take is a few segments by one voice on one simulated radio."""

    detector_takes: int = 3000
    takes: int = 7500
    gaussians: int = 256
    rank: int = 100  # of the i-vector; with five hours of speech, more only fits the training speakers
    network_dimensions: int = 80  # kept of a neural embedding
    calibration_systems: int = 110
    sessions_per_system: int = 8


FULL = Recipe()
REFIT = Recipe(takes=600, calibration_systems=15)
FUSE = Recipe(takes=1500, calibration_systems=30)  # a network costs ten times what the i-vector does
