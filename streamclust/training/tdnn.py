"""Training the time-delay network to tell voices apart, with PyTorch."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from streamclust.arrays import Floats
from streamclust.audio.features import FINE_BANDS
from streamclust.embedding import tdnn
from streamclust.training.crops import Crops

_CHANNELS, _BOTTLENECK, _SQUEEZED, _POOLED, _OUTPUTS = 192, 96, 48, 384, 128
_CROP_FRAMES = (10, 14, 20, 32, 64)  # 0.2 to 1.3 s: longer ones are so easy that it learns them by heart
_DROPOUT = 0.2
_BATCH_FRAMES = 5760
_RIVALS = 3000
_MARGIN, _SCALE = 0.2, 28.0  # of the additive-margin softmax
RATE, FINE_TUNING_RATE = 4e-3, 3e-4
_DECAY = 0.08
_WEIGHT_RMS = 0.06  # where the rate and the decay bring a layer's weights
_CROPS_PER_CENTRE = 8
_CHECKPOINT_STEPS = 500


def _neighbours(rows: Tensor, reach: int) -> Tensor:
    padded = functional.pad(rows, (0, 0, reach, reach))
    return torch.cat([padded[:, : -2 * reach], rows, padded[:, 2 * reach :]], dim=2)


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
    def __init__(self) -> None:
        super().__init__()
        self.entry = Layer(3 * FINE_BANDS, _CHANNELS)
        self.blocks = nn.Sequential(*map(ResidualBlock, tdnn.DILATIONS))
        self.spread, self.attention = Layer(_CHANNELS, _POOLED), nn.Linear(_CHANNELS, 1)
        self.pooled_norm, self.exit = nn.BatchNorm1d(2 * _POOLED), Layer(2 * _POOLED, _OUTPUTS)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = self.blocks(self.entry(_neighbours(inputs, 1)).relu())
        weights, wide = self.attention(rows).softmax(dim=1), self.spread(rows).relu()
        weighted = weights * wide
        mean, square = weighted.sum(dim=1).float(), (weighted * wide).sum(dim=1).float()
        deviation = ((square - mean**2).relu() + tdnn.VARIANCE_FLOOR).sqrt()
        pooled = self.pooled_norm(torch.cat([mean, deviation], dim=1))
        embeddings: Tensor = self.exit(functional.dropout(pooled, _DROPOUT, self.training))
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
        affines: dict[nn.Module, tdnn.Affine] = {
            getattr(module, name): affine
            for module, exported in zip([self, *self.blocks], [start, *start.blocks], strict=True)
            for name, affine in vars(exported).items()
            if isinstance(affine, tdnn.Affine)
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


class Classifier(nn.Module):
    def __init__(self, voices: int) -> None:
        super().__init__()
        self.network, self.centres = TrainableTdnn(), nn.Parameter(0.05 * torch.randn(voices, _OUTPUTS))

    def forward(self, inputs: Tensor, voices: Tensor, rivals: Tensor, margin: float) -> Tensor:
        """Each crop is told from the batch's other voices and from a sample of the rest."""
        chosen, places = torch.unique(torch.cat([voices, rivals]), return_inverse=True)
        own = places[: len(voices)]
        embeddings = functional.normalize(self.network(inputs).float())
        scores = (_SCALE * embeddings @ functional.normalize(self.centres[chosen]).T).float()
        scores[torch.arange(len(own)), own] -= _SCALE * margin
        return functional.cross_entropy(scores, own)

    @torch.no_grad()
    def load(self, start: tdnn.Tdnn, crops: Crops, rng: Generator) -> None:
        """Each voice's centre starts where the trained network puts its crops."""
        count, frames, sums = 1024, _CROP_FRAMES[-2], self.centres.clone()
        self.network.load(start, torch.from_numpy(crops.draw(count, frames, rng)[0]))
        for _ in range(1 + _CROPS_PER_CENTRE * crops.voices // count):
            inputs, voices = map(torch.from_numpy, crops.draw(count, frames, rng))
            sums.index_add_(0, voices, self.network(inputs))
        _assign(self.centres, functional.normalize(sums) * self.centres.norm(dim=1, keepdim=True))
        self.train()


def fit_network(
    crops: Crops,
    steps: int,
    seed: int,
    checkpoint: Path,
    track: Callable[[range], Iterable[int]],
    start: tdnn.Tdnn | None = None,
    rate: float = RATE,
) -> TrainableTdnn:
    """Each step's draws depend on the seed and its number alone, so a resumed run ends as a whole one."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    model = Classifier(crops.voices)
    matrices = [each.linear.weight for each in model.modules() if isinstance(each, Layer)]
    others = [each for each in model.parameters() if not any(each is matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, rate, _DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0.01, fused=True),
    ]
    done = 0
    parts: list[nn.Module | torch.optim.Optimizer] = [model, *optimisers]
    if checkpoint.exists():
        done, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    elif start:
        model.load(start, crops, np.random.default_rng(seed))
    for step in track(range(done, steps)):
        frames = _CROP_FRAMES[step % len(_CROP_FRAMES)]
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(seed + step)
        batch = *crops.draw(_BATCH_FRAMES // frames, frames, rng), rng.integers(crops.voices, size=_RIVALS)
        # A margin that long crops can meet only teaches noise on short ones.
        margin = _MARGIN * min(1, 10 * step / steps) * math.sqrt(frames / _CROP_FRAMES[-1])
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(*map(torch.from_numpy, batch), margin)
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 200, 1, (1 - step / steps) / 0.7)
            optimiser.step()
            optimiser.zero_grad()
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps:
            unfinished = checkpoint.with_suffix(".part")
            torch.save([step + 1, *(part.state_dict() for part in parts)], unfinished)
            unfinished.replace(checkpoint)
    return model.network.eval()
