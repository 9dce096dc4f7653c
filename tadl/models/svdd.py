"""One-class Deep SVDD (Ruff et al. 2018) on standardised vectors, without its pretraining as an autoencoder.

Score and loss: ‖φ(x) - c‖², where the centre c is the mean output of the untrained network φ. The network has no bias,
or it could learn to give c for any input.
"""

from itertools import pairwise
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from tadl.batch import Batch
from tadl.component import Context, Count
from tadl.compute.statistics import mean_and_scale
from tadl.models import Model
from tadl.training import Trainable, shuffled_batches

LEAST_COORDINATE = 0.1  # of the centre, as in the authors' code: weights of zero would reach one at the origin
LEAK = 0.1  # of the ReLUs


class DeepSVDD(Trainable, Model):
    """A network that draws normal texts to one point.

    hidden: the widths of its layers.
    epochs, lr, weight_decay, batch_size: of its training.
    max_batches: in an epoch, so that a larger set gets larger batches; None keeps `batch_size`.
    """

    hidden: Annotated[list[Count], Field(min_length=1)]
    batch_size: Count
    max_batches: Count | None

    def fit(self, batch: Batch, context: Context) -> None:
        self.mean_, self.scale_ = mean_and_scale(batch.vectors)
        self.train_on(context, points=torch.from_numpy((batch.vectors - self.mean_) / self.scale_))

    def score(self, batch: Batch) -> np.ndarray:
        outputs = self.infer((batch.vectors - self.mean_) / self.scale_)
        return np.square(outputs - self.centre_, dtype=np.float64).sum(1)

    def network(self) -> nn.Module:
        widths = pairwise([len(self.mean_), *self.hidden])
        layers = [each for pair in widths for each in (nn.Linear(*pair, bias=False), nn.LeakyReLU(LEAK))]
        return nn.Sequential(*layers[:-1])

    def initialise(self) -> None:
        mean = self.net(self.data["points"]).detach().mean(0)
        self.data["centre"] = mean.abs().clamp_min(LEAST_COORDINATE).copysign(mean)
        self.centre_ = self.data["centre"].numpy()

    def batches(self) -> list[Tensor]:
        return shuffled_batches(len(self.data["points"]), self.batch_size, self.max_batches)

    def loss(self, rows: Tensor) -> Tensor:
        return (self.net(self.data["points"].index_select(0, rows)) - self.data["centre"]).square().sum(1).mean()
