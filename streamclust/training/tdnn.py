"""The time-delay network in PyTorch, and its way to numpy and back."""

from dataclasses import fields

import torch
from torch import Tensor, nn
from torch.nn import functional

from streamclust.arrays import Floats
from streamclust.audio.features import FINE_BANDS
from streamclust.embedding import tdnn

OUTPUTS = 128
_CHANNELS, _BOTTLENECK, _SQUEEZED, _POOLED = 192, 96, 48, 384
_DROPOUT = 0.2
_WEIGHT_RMS = 0.06  # where the rate and the decay of training bring a layer's weights


def _neighbours(rows: Tensor, reach: int) -> Tensor:
    padded = functional.pad(rows, (0, 0, reach, reach))
    return torch.cat([padded[:, : -2 * reach], rows, padded[:, 2 * reach :]], dim=2)


def pool(rows: Tensor, attention: Tensor) -> Tensor:
    """The weighted mean and deviation over time."""
    weighted = attention.softmax(dim=1) * rows
    mean, square = weighted.sum(dim=1).float(), (weighted * rows).sum(dim=1).float()
    return torch.cat([mean, ((square - mean**2).relu() + tdnn.VARIANCE_FLOOR).sqrt()], dim=1)


@torch.no_grad()
def _exported(layer: nn.Linear | nn.BatchNorm1d) -> tdnn.Affine:
    """Read off an affine layer by what it makes of zero and of each unit vector."""
    size = layer.weight.shape[-1]
    bias = layer(torch.zeros(1, size))[0]
    return tdnn.Affine((layer(torch.eye(size)) - bias).numpy(), bias.numpy())


def _assign(parameter: Tensor | None, values: Floats | Tensor) -> None:
    assert parameter is not None
    parameter.data.copy_(torch.as_tensor(values))


def _standardise(norm: nn.BatchNorm1d, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Give the layer these rows' statistics, and return the scale and shift that would undo it."""
    variance, mean = torch.var_mean(rows, dim=0)
    _assign(norm.running_mean, mean)
    _assign(norm.running_var, variance)
    return (variance + norm.eps).sqrt(), mean


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs)

    def forward(self, rows: Tensor) -> Tensor:
        normalised: Tensor = self.norm(self.linear(rows.flatten(0, -2)))
        return normalised.reshape(*rows.shape[:-1], -1)

    def exported(self) -> tdnn.Affine:
        return _exported(self.linear).then(_exported(self.norm))

    def load(self, affine: tdnn.Affine, rows: Tensor) -> None:
        """Become an exported layer. Its batch normalisation is unfolded on typical inputs."""
        weights = torch.tensor(affine.weights.T)
        scales = weights.square().mean(dim=1).sqrt() / _WEIGHT_RMS + 1e-12
        _assign(self.linear.weight, weights / scales[:, None])
        deviation, mean = _standardise(self.norm, self.linear(rows.flatten(0, -2)))
        _assign(self.norm.weight, scales * deviation)
        _assign(self.norm.bias, scales * mean + torch.tensor(affine.bias))


class ResidualBlock(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.narrow, self.taps = Layer(_CHANNELS, _BOTTLENECK), Layer(3 * _BOTTLENECK, _BOTTLENECK)
        self.widen = Layer(_BOTTLENECK, _CHANNELS)
        self.squeeze, self.excite = nn.Linear(_CHANNELS, _SQUEEZED), nn.Linear(_SQUEEZED, _CHANNELS)

    def forward(self, rows: Tensor) -> Tensor:
        change: Tensor = self.widen(self.taps(_neighbours(self.narrow(rows).relu(), self.dilation)).relu())
        gate: Tensor = self.excite(self.squeeze(change.mean(dim=1, keepdim=True)).relu()).sigmoid()
        return (rows + change * gate).relu()

    def exported(self) -> tdnn.ResidualBlock:
        narrow, taps, widen = (each.exported() for each in (self.narrow, self.taps, self.widen))
        return tdnn.ResidualBlock(narrow, taps, widen, _exported(self.squeeze), _exported(self.excite))


class TrainableTdnn(nn.Module):
    def __init__(self, dropout: float = _DROPOUT) -> None:
        super().__init__()
        self.dropout = dropout
        self.entry = Layer(3 * FINE_BANDS, _CHANNELS)
        self.blocks = nn.Sequential(*map(ResidualBlock, tdnn.DILATIONS))
        self.spread, self.attention = Layer(_CHANNELS, _POOLED), nn.Linear(_CHANNELS, 1)
        self.pooled_norm, self.exit = nn.BatchNorm1d(2 * _POOLED), Layer(2 * _POOLED, OUTPUTS)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = self.blocks(self.entry(_neighbours(inputs, 1)).relu())
        pooled = self.pooled_norm(pool(self.spread(rows).relu(), self.attention(rows)))
        embeddings: Tensor = self.exit(functional.dropout(pooled, self.dropout, self.training))
        return embeddings

    def exported(self) -> tdnn.Tdnn:
        """The same function on numpy, with each batch normalisation folded into its neighbour."""
        return tdnn.Tdnn(
            self.entry.exported(),
            tuple(block.exported() for block in self.blocks if isinstance(block, ResidualBlock)),
            self.spread.exported(),
            _exported(self.attention),
            _exported(self.pooled_norm).then(self.exit.exported()),
        )

    @torch.no_grad()
    def load(self, start: tdnn.Tdnn, inputs: Tensor) -> None:
        """The reverse of `exported`. Each layer loads as the inputs reach it."""
        parts: list[tdnn.Tdnn | tdnn.ResidualBlock] = [start, *start.blocks]
        affines: dict[nn.Module, tdnn.Affine] = {
            getattr(module, field.name): affine
            for module, exported in zip([self, *self.blocks], parts, strict=True)
            for field in fields(exported)
            if isinstance(affine := getattr(exported, field.name), tdnn.Affine)
        }

        def load_layer(layer: nn.Module, given: tuple[Tensor]) -> None:
            if isinstance(layer, Layer):
                layer.load(affines[layer], *given)
            elif isinstance(layer, nn.Linear):
                _assign(layer.weight, affines[layer].weights.T)
                _assign(layer.bias, affines[layer].bias)
            else:
                deviation, mean = _standardise(self.pooled_norm, *given)
                affines[self.exit] = tdnn.Affine(deviation.diag().numpy(), mean.numpy()).then(start.exit)

        hooks = [layer.register_forward_pre_hook(load_layer) for layer in [*affines, self.pooled_norm]]
        self.eval()(inputs)
        for hook in hooks:
            hook.remove()
