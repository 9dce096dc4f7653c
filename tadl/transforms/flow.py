"""BERT-flow (Li et al. 2020): Glow maps the vectors, invertibly, towards a standard Gaussian.

Loss: -(log N(f(z); 0, I) + log |det f'(z)|) / (d ln 2), in bits a dimension. It may be negative.
"""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from tadl.batch import sample_rows
from tadl.component import Context, Count
from tadl.messages import TadlError
from tadl.training import Trainable, shuffled_batches
from tadl.transforms import Transform

# As in Glow (Kingma & Dhariwal 2018): a scale is exp(3s), so that it learns faster, and weights start this small.
LOG_SCALE_FACTOR, WEIGHT_SCALE = 3, 0.05
STATISTICS_SAMPLE, GAIN_SAMPLE = 1024, 1000  # rows that start the ActNorms, and that measure the vectors' length


class ActNorm(nn.Module):
    """y = exp(3s)·(x + b), which starts out standardising the first rows that it sees in training."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.shift, self.log_scale = nn.Parameter(torch.zeros(width)), nn.Parameter(torch.zeros(width))
        self.started = False

    def forward(self, rows: Tensor) -> Tensor:
        if self.training and not self.started:
            spread = rows.std(0, correction=0)
            self.shift.data = -rows.mean(0)
            self.log_scale.data = -spread.where(spread > 1e-8, 1).log() / LOG_SCALE_FACTOR
            self.started = True
        return (rows + self.shift) * (LOG_SCALE_FACTOR * self.log_scale).exp()

    def inverse(self, rows: Tensor) -> Tensor:
        return rows * (-LOG_SCALE_FACTOR * self.log_scale).exp() - self.shift


class Step(nn.Module):
    """ActNorm, a reversal of the coordinates, then a function of the first half added to the second."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm, self.halves = ActNorm(width), [width // 2, width - width // 2]
        linears = [nn.Linear(self.halves[0], hidden, False), nn.Linear(hidden, hidden, False)]
        self.hidden = nn.Sequential(*[part for linear in linears for part in (linear, ActNorm(hidden), nn.ReLU())])
        self.out, self.out_scale = nn.Linear(hidden, self.halves[1]), nn.Parameter(torch.zeros(self.halves[1]))
        for linear in linears:
            nn.init.normal_(linear.weight, std=WEIGHT_SCALE)
        for weight in self.out.parameters():
            nn.init.zeros_(weight)

    def forward(self, rows: Tensor) -> Tensor:
        return self._couple(self.norm(rows).flip(1), 1)

    def inverse(self, rows: Tensor) -> Tensor:
        return self.norm.inverse(self._couple(rows, -1).flip(1))

    def _couple(self, rows: Tensor, sign: int) -> Tensor:
        first, second = rows.split(self.halves, 1)
        shift, scale = self.out(self.hidden(first)), (LOG_SCALE_FACTOR * self.out_scale).exp()
        return torch.cat([first, second.addcmul(shift, scale, value=sign)], 1)


class Glow(nn.Module):
    """Each level works on the first half of the level before; the other half has left."""

    def __init__(self, width: int, levels: int, steps: int, hidden: int) -> None:
        super().__init__()
        self.widths = [width >> level for level in range(levels) for _ in range(steps) if width >> level > 1]
        self.steps: Any = nn.ModuleList(Step(width, hidden) for width in self.widths)

    def forward(self, rows: Tensor) -> Tensor:
        left = []
        for width, step in zip(self.widths, self.steps, strict=True):
            if width < rows.shape[1]:
                rows, leaving = rows.split([width, rows.shape[1] - width], 1)
                left.append(leaving)
            rows = step(rows)
        return torch.cat([rows, *reversed(left)], 1)

    def inverse(self, rows: Tensor) -> Tensor:
        for width, step in zip(self.widths[::-1], self.steps[::-1], strict=True):
            rows = torch.cat([step.inverse(rows[:, :width]), rows[:, width:]], 1)
        return rows

    def log_determinant(self) -> Tensor:
        """The same for every row, as additive coupling keeps volume."""
        return LOG_SCALE_FACTOR * torch.cat([step.norm.log_scale for step in self.steps]).sum()


class Flow(Trainable, Transform):
    """BERT-flow.

    levels, steps, hidden: Glow's levels, the steps in each, and the width of a step's network.
    epochs, lr, weight_decay, batch_size: of its training.
    max_batches: in an epoch, so that a larger set gets larger batches; None keeps `batch_size`.
    """

    gradient_clip: ClassVar[float] = 1.0

    levels: Count
    steps: Count
    hidden: Count
    batch_size: Count
    max_batches: Count | None

    def fit(self, vectors: np.ndarray, context: Context) -> None:
        if vectors.shape[1] < 2:
            raise TadlError("transform=flow needs vectors of two dimensions or more.")
        # Adam's steps are as large as the spread of a unit vector's coordinates, so it works on a larger copy.
        mean_squared_length = np.square(vectors[:GAIN_SAMPLE]).sum(1).mean().item()
        self.width_ = vectors.shape[1]
        self.gain_ = math.sqrt(self.width_ / (mean_squared_length or 1))
        self.train_on(context, points=torch.from_numpy(vectors * self.gain_))

    def transform(self, vectors: np.ndarray) -> np.ndarray:
        return self.infer(vectors * self.gain_)

    def network(self) -> nn.Module:
        return Glow(self.width_, self.levels, self.steps, self.hidden)

    def initialise(self) -> None:
        with torch.no_grad():
            self.net(self.data["points"][sample_rows(len(self.data["points"]), STATISTICS_SAMPLE, self.seed)])

    def batches(self) -> list[Tensor]:
        return shuffled_batches(len(self.data["points"]), self.batch_size, self.max_batches)

    def loss(self, rows: Tensor) -> Tensor:
        nats = self.net(self.data["points"][rows]).square().mean() / 2 + math.log(2 * math.pi) / 2
        return (nats - self.net.log_determinant() / self.width_) / math.log(2)

    def configure_optimizers(self) -> Any:
        return torch.optim.AdamW(
            self.net.parameters(), self.lr, eps=1e-6, weight_decay=self.weight_decay, fused=self.fused
        )
