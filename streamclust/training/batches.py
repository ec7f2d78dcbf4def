"""Short crops of speech as the network hears them, each through a channel of its own.

They are drawn with PyTorch's generator, on the device that trains.
"""

import math

import torch
from torch import Tensor

from streamclust.audio.features import FINE_BANDS, fine_band_edges
from streamclust.embedding.tdnn import POWER_FLOOR
from streamclust.training.crops import WARPS, Crops

_PACES = (0.85, 1.35)  # callers talk faster than readers
_OTHER_PITCH_SHARE = 0.25
_ENVELOPE_HZ = 110  # of smoothing, which leaves no harmonics
_INVENTED_SHARE = 0.6
_MOST_SHIFT = 1.5  # of an invented voice's spectrum at either end, in bands
_DB = math.log(10) / 10


def network_input(power: Tensor) -> Tensor:
    """The twin of `log_bands`."""
    return (power / power.mean(dim=(-2, -1), keepdim=True) + POWER_FLOOR).log() / 3 + 1


class Batches:
    def __init__(self, crops: Crops, device: torch.device) -> None:
        self.voices, self.device = crops.voices, device
        self._bands, self._starts, self._lengths, self._speakers, self._odds = (
            torch.as_tensor(each, device=device)
            for each in (crops.bands, crops.starts, crops.lengths, crops.speakers, crops.odds)
        )
        hertz = torch.tensor(fine_band_edges()[1:-1], dtype=torch.float32, device=device)
        weights = (-(((hertz[:, None] - hertz) / _ENVELOPE_HZ) ** 2) / 2).exp()
        self._envelope = weights / weights.sum(dim=0)  # a product with it smooths a spectrum
        self._band = torch.arange(FINE_BANDS, device=device)
        self._place = self._band / (FINE_BANDS - 1)
        orders = torch.arange(1, 25, device=device)[:, None]
        self._cosines = (math.pi * orders * self._place).cos()
        self._ripples = (self._cosines / orders**0.7)[:8]

    def draw(self, count: int, frames: int) -> tuple[Tensor, Tensor]:
        """The network's input, (count, frames, FINE_BANDS), and the voice of each crop."""
        power, voices = self._cut(count, frames)
        return self._masked(network_input(self._disturbed(power))), voices

    def draw_unlabelled(self, count: int, frames: int) -> Tensor:
        """Most are stretched along the spectrum, into voices that nobody has."""
        power = self._cut(count, frames)[0]
        low, high = self._uniform(-_MOST_SHIFT, _MOST_SHIFT, 2, count, 1, 1) * self._chance(
            _INVENTED_SHARE, count
        )
        source = (self._band + low + (high - low) * self._place).clamp(0, FINE_BANDS - 1)
        stretched = (power.log() @ (1 - (self._band[:, None] - source).abs()).relu()).exp()
        return self._masked(network_input(self._disturbed(stretched)))

    def _uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self.device).uniform_(low, high)

    def _chance(self, share: float, count: int) -> Tensor:
        return self._uniform(0, 1, count, 1, 1) < share

    def _integers(self, low: int, high: int, count: int) -> Tensor:
        return torch.randint(low, high, (count, 1), device=self.device)

    def _cut(self, count: int, frames: int) -> tuple[Tensor, Tensor]:
        pieces = torch.searchsorted(self._odds, self._uniform(0, 1, count, 1) * self._odds[-1])
        pieces = pieces.clamp(max=len(self._odds) - 1)
        lengths, warps = self._lengths[pieces], self._integers(0, len(WARPS), count)
        pace = self._uniform(*_PACES, count, 1)
        first = self._uniform(0, 1, count, 1) * ((lengths - frames * pace).relu() + 1)
        rows = (
            self._starts[pieces] + (first + torch.arange(frames, device=self.device) * pace).long() % lengths
        )
        own = (self._bands[warps, rows].float() / 2).exp()
        # A reader keeps one pitch, but a caller does not: some take their harmonics from the next warp.
        others = self._integers(1, len(WARPS), count) * (warps == 0)
        harmonics = (self._bands[others, rows].float() / 2).exp()
        repitched = harmonics / (harmonics @ self._envelope) * (own @ self._envelope)
        power = torch.where(self._chance(_OTHER_PITCH_SHARE, count), repitched, own) ** 2
        return power, (self._speakers[pieces] * len(WARPS) + warps)[:, 0]

    def _disturbed(self, power: Tensor) -> Tensor:
        """What a channel can be made to do on the spectrum alone. It is drawn afresh for every crop."""
        count, place = len(power), self._place

        def sometimes(share: float, low: float, high: float) -> Tensor:
            return self._uniform(low, high, count, 1, 1) * self._chance(share, count)

        def shapes(basis: Tensor, frames: int) -> Tensor:
            return torch.randn(count, frames, len(basis), device=self.device) @ basis

        # A vocoder quantises each frame's spectrum with an error of its own.
        power = power * (shapes(self._cosines, power.shape[1]) * sometimes(0.4, 0, 0.22)).exp()
        level = power.mean(dim=(1, 2), keepdim=True)
        hiss = torch.empty_like(power[0]).exponential_() * 0.7 + 0.3
        noise = (shapes(self._ripples, 1) * 5 * _DB).exp() * level * sometimes(0.4, 0, 1) ** 3 * 0.12
        power = power + noise * hiss
        gate = sometimes(0.3, 0, 1) ** 2 * 0.05 * level  # a noise suppressor
        power = power * (power / (power + gate))
        loudness = power.mean(dim=2, keepdim=True) / level + 1e-3
        power = power * loudness ** -sometimes(0.3, -0.2, 0.5)  # gain control
        beyond = (sometimes(0.4, 0, 0.16) - place).relu() + (place - 1 + sometimes(0.3, 0, 0.12)).relu()
        colouring_db = shapes(self._ripples, 1) * sometimes(0.85, 0.5, 3.5) - 250 * beyond
        return power * (colouring_db * _DB).exp()

    def _masked(self, inputs: Tensor) -> Tensor:
        """A few neighbouring bands of each crop are made flat, so that the network leans on none."""
        first, width = self._integers(0, FINE_BANDS, len(inputs)), self._integers(-4, 8, len(inputs))
        hidden = (self._band >= first) & (self._band < first + width)
        return torch.where(hidden[:, None], inputs.mean(dim=2, keepdim=True), inputs)
