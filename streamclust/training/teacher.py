"""A residual network over time and frequency. It is too slow to ship, but the small one learns from it."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from streamclust.audio.features import FINE_BANDS
from streamclust.training.tdnn import OUTPUTS, Layer, pool

_WIDTHS = (32, 64, 128, 256)
_STRIDES = ((1, 2), (2, 2), (1, 2))  # in time and frequency, between the stages
_POOLED = 1024
_DROPOUT = 0.2


class Convolution(nn.Module):
    """Its weights are a matrix, which is what Muon takes."""

    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        self.stride = stride
        self.linear, self.norm = nn.Linear(9 * inputs, outputs, bias=False), nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        kernels = self.linear.weight.view(len(self.linear.weight), 3, 3, -1).permute(0, 3, 1, 2)
        normalised: Tensor = self.norm(functional.conv2d(maps, kernels, stride=self.stride, padding=1))
        return normalised


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(width, width), Convolution(width, width)

    def forward(self, maps: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(maps).relu())
        return (maps + change).relu()


class Teacher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = [Convolution(1, _WIDTHS[0]), nn.ReLU(), Residual(_WIDTHS[0])]
        for (before, width), stride in zip(pairwise(_WIDTHS), _STRIDES, strict=True):
            layers += [Convolution(before, width, stride), nn.ReLU(), Residual(width), Residual(width)]
        self.stages = nn.Sequential(*layers)
        self.spread = Layer(_WIDTHS[-1] * FINE_BANDS // 2 ** len(_STRIDES), _POOLED)
        self.attention, self.pooled_norm = nn.Linear(_POOLED, 1), nn.BatchNorm1d(2 * _POOLED)
        self.exit = Layer(2 * _POOLED, OUTPUTS)

    def forward(self, inputs: Tensor) -> Tensor:
        maps = self.stages(inputs[..., None].permute(0, 3, 1, 2).to(memory_format=torch.channels_last))
        rows = self.spread(maps.permute(0, 2, 3, 1).flatten(2)).relu()
        pooled = self.pooled_norm(pool(rows, self.attention(rows)))
        embeddings: Tensor = self.exit(functional.dropout(pooled, _DROPOUT, self.training))
        return embeddings
