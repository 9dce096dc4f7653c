"""An autoencoder on standardised vectors, as in PyOD. Score: the length of the reconstruction error."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from tadl.batch import Batch
from tadl.component import Context, Count, Share
from tadl.compute.statistics import mean_and_scale
from tadl.models import Model
from tadl.training import Trainable, shuffled_batches


class AutoEncoder(Trainable, Model):
    """An autoencoder.

    hidden, dropout: the widths of its encoder's layers, which the decoder mirrors, and their dropout.
    epochs, lr, weight_decay, batch_size: of its training.
    max_batches: in an epoch, so that a larger set gets larger batches; None keeps `batch_size`.
    """

    hidden: list[Count]
    dropout: Share
    batch_size: Count
    max_batches: Count | None

    def fit(self, batch: Batch, context: Context) -> None:
        self.mean_, self.scale_ = mean_and_scale(batch.vectors)
        self.train_on(context, points=torch.from_numpy(self._standardised(batch)))

    def score(self, batch: Batch) -> np.ndarray:
        points = self._standardised(batch)
        return np.linalg.norm((self.infer(points) - points).astype(np.float64), axis=1)

    def network(self) -> nn.Module:
        widths = [len(self.mean_), *self.hidden, *self.hidden[-2::-1]]
        blocks = [
            nn.Sequential(nn.Linear(before, after), nn.BatchNorm1d(after), nn.ReLU(), nn.Dropout(self.dropout))
            for before, after in pairwise(widths)
        ]
        return nn.Sequential(*blocks, nn.Linear(widths[-1], widths[0]))

    def batches(self) -> list[Tensor]:
        return shuffled_batches(len(self.data["points"]), max(2, self.batch_size), self.max_batches)

    def loss(self, rows: Tensor) -> Tensor:
        points = self.data["points"].index_select(0, rows)
        return nn.functional.mse_loss(self.net(points), points)

    def _standardised(self, batch: Batch) -> np.ndarray:
        points = batch.vectors - self.mean_
        points /= self.scale_
        return points
