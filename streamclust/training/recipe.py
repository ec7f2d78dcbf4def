"""How large a model is, and how much it is shown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """A take is a few segments by one voice on one simulated radio."""

    detector_takes: int = 3000
    takes: int = 4800
    gaussians: int = 256
    rank: int = 100  # of the i-vector; with five hours of speech, more only fits the training speakers
    network_dimensions: int = 80  # kept of a neural embedding
    calibration_systems: int = 112
    sessions_per_system: int = 20
    network_passes: int = 6  # of the clean speech through simulated radios, for our own network
    as_is_pieces: int = 5  # of each voice that is radio audio already, at least


FULL = Recipe()
REFIT = Recipe(takes=600, calibration_systems=15, sessions_per_system=8, network_passes=3)
# A network costs ten times what the i-vector does.
FUSE = Recipe(takes=1500, calibration_systems=24, sessions_per_system=16, as_is_pieces=4)
