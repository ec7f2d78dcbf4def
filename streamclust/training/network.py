"""Training the time-delay network to tell voices apart, with PyTorch."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from streamclust.embedding.tdnn import Tdnn
from streamclust.training.batches import Batches
from streamclust.training.crops import Crops
from streamclust.training.tdnn import OUTPUTS, Layer, TrainableTdnn
from streamclust.training.teacher import Convolution, Teacher

_CROP_FRAMES = (10, 14, 20, 32, 64)  # 0.2 to 1.3 s: longer ones are so easy that it learns them by heart
_MARGIN, _SCALE = 0.2, 28.0  # of the additive-margin softmax
_RIVALS_PER_FRAME = 0.5
_CPU_BATCH_FRAMES, _GPU_BATCH_FRAMES = 5760, 46080
_MOST_TEACHER_STEPS = 12000  # by then it is learning the speech by heart
_RATE, _FINE_TUNING_RATE = 4e-3, 3e-4
_DECAY = 0.08
_CROPS_PER_CENTRE = 8
_CHECKPOINT_STEPS = 500


def _autocast(batches: Batches) -> torch.autocast:
    return torch.autocast(batches.device.type, torch.bfloat16)


class Classifier(nn.Module):
    """Its loss is for telling each crop's voice from a sample of the others."""

    def __init__(self, network: nn.Module, voices: int) -> None:
        super().__init__()
        self.network, self.centres = network, nn.Parameter(0.05 * torch.randn(voices, OUTPUTS))

    def forward(self, batches: Batches, count: int, frames: int, progress: float) -> Tensor:
        inputs, voices = batches.draw(count, frames)
        rivals = torch.randperm(batches.voices, device=batches.device)[
            : int(_RIVALS_PER_FRAME * count * frames)
        ]
        with _autocast(batches):
            embeddings = functional.normalize(self.network(inputs).float())
            others = embeddings @ functional.normalize(self.centres[rivals]).T
        # A margin that long crops can meet only teaches noise on short ones.
        margin = _MARGIN * min(1, 10 * progress) * math.sqrt(frames / _CROP_FRAMES[-1])
        own = (embeddings * functional.normalize(self.centres[voices])).sum(dim=1, keepdim=True) - margin
        scores = torch.cat([own, others.float().masked_fill(voices[:, None] == rivals, -1)], dim=1)
        return -(_SCALE * scores).log_softmax(dim=1)[:, 0].mean()

    @torch.no_grad()
    def place_centres(self, batches: Batches) -> None:
        """Start each voice's centre where the trained network puts its crops."""
        count, sums = 1024, self.centres.clone()
        for _ in range(1 + _CROPS_PER_CENTRE * batches.voices // count):
            inputs, voices = batches.draw(count, _CROP_FRAMES[-2])
            sums.index_add_(0, voices, self.network(inputs))
        self.centres.copy_(functional.normalize(sums) * self.centres.norm(dim=1, keepdim=True))


class Student(nn.Module):
    """Its loss is for embedding a crop otherwise than the teacher does."""

    def __init__(self, network: nn.Module, teacher: nn.Module) -> None:
        super().__init__()
        self.network, self.teacher = network, teacher.eval().requires_grad_(False)

    def forward(self, batches: Batches, count: int, frames: int, progress: float) -> Tensor:
        inputs = batches.draw_unlabelled(count, frames)
        with _autocast(batches):
            embeddings, targets = self.network(inputs), self.teacher(inputs)
        return 1 - functional.cosine_similarity(embeddings.float(), targets.float()).mean()


@dataclass(frozen=True)
class Run:
    steps: int
    batch_frames: int
    seed: int
    checkpoint: Path
    track: Callable[[range], Iterable[int]]
    rate: float = _RATE

    def fit(self, model: Classifier | Student, batches: Batches) -> None:
        """Each step's draws depend on the seed and its number alone, so a resumed run ends as a whole one."""
        network = model.to(batches.device).network
        matrices = [each.linear.weight for each in network.modules() if isinstance(each, Layer | Convolution)]
        others = [
            each for each in model.parameters() if each.requires_grad and id(each) not in map(id, matrices)
        ]
        optimisers = [
            torch.optim.Muon(matrices, self.rate, _DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, self.rate, weight_decay=0.01, fused=True),
        ]
        done = 0
        parts: list[nn.Module | torch.optim.Optimizer] = [model, *optimisers]
        if self.checkpoint.exists():
            done, *states = torch.load(self.checkpoint, batches.device)
            for part, state in zip(parts, states, strict=True):
                part.load_state_dict(state)
        for step in self.track(range(done, self.steps)):
            frames, progress = _CROP_FRAMES[step % len(_CROP_FRAMES)], step / self.steps
            torch.manual_seed(self.seed + step)
            model(batches, self.batch_frames // frames, frames, progress).backward()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = self.rate * min((step + 1) / 200, 1, (1 - progress) / 0.7)
                optimiser.step()
                optimiser.zero_grad()
            if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == self.steps:
                unfinished = self.checkpoint.with_suffix(".part")
                torch.save([step + 1, *(part.state_dict() for part in parts)], unfinished)
                unfinished.replace(self.checkpoint)


def fit_network(
    crops: Crops,
    steps: int,
    seed: int,
    checkpoint: Path,
    track: Callable[[range], Iterable[int]],
    start: Tdnn | None = None,
) -> TrainableTdnn:
    """A new network gets a teacher if there is a GPU to train one on."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    if torch.cuda.is_available() and not start:
        torch.backends.cudnn.benchmark = True
        run = Run(steps, _GPU_BATCH_FRAMES, seed, checkpoint.with_suffix(".student"), track)
        return distil(Batches(crops, torch.device("cuda")), run)
    batches = Batches(crops, torch.device("cpu"))
    network = TrainableTdnn()
    model = Classifier(network, crops.voices)
    if start:
        network.load(start, batches.draw(1024, _CROP_FRAMES[-2])[0])
        model.place_centres(batches)
    rate = _FINE_TUNING_RATE if start else _RATE
    Run(steps, _CPU_BATCH_FRAMES, seed, checkpoint, track, rate).fit(model.train(), batches)
    return network.eval()


def distil(batches: Batches, run: Run) -> TrainableTdnn:
    """The student is never told the speakers, so it cannot learn them by heart."""
    teacher, network = Teacher(), TrainableTdnn(dropout=0)
    replace(
        run,
        steps=min(run.steps, _MOST_TEACHER_STEPS),
        batch_frames=run.batch_frames // 2,
        checkpoint=run.checkpoint.with_suffix(".teacher"),
    ).fit(Classifier(teacher, batches.voices), batches)
    run.fit(Student(network, teacher), batches)
    return network.cpu().eval()
