"""LUNAR (Goodge et al. 2022): a network learns to tell normal rows from synthetic ones by neighbour distances.

Score, in PyOD's variant: a learnt weighted sum of the k distances. In the original: the network's output.
"""

import copy
from typing import Literal

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from tadl.batch import Batch
from tadl.component import Context, Count, Positive, Rate
from tadl.compute.neighbours import Index
from tadl.models import Model
from tadl.training import Trainable

WIDTH = 256  # of the hidden layers, as in the paper
SHAKEN_SHARE = 0.3  # of the coordinates, in the paper's subspace perturbation
NEGATIVES_PER_ROW = 5  # that the bank gets for each row that trains the network, when those are a sample


class WeightedDistances(nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.weights = nn.Sequential(*_hidden(k, nn.ReLU), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, k), nn.Softmax(1))
        self.norm = nn.BatchNorm1d(1)

    def forward(self, distances: Tensor) -> Tensor:
        return self.norm((self.weights(distances) * distances).sum(1, keepdim=True))


def _hidden(k: int, activation: type[nn.Module]) -> list[nn.Module]:
    return [layer for width in (k, WIDTH, WIDTH) for layer in (nn.Linear(width, WIDTH), activation())]


class LUNAR(Trainable, Model):
    """A network over the distances to the `k` nearest normal texts.

    variant: PyOD's, or the authors' "original".
    validation: the share of the rows that chooses the best epoch, against synthetic rows.
    noise: the scale of the synthetic rows' perturbation.
    max_rows: normal rows that train the network, though all stay in the bank; None is the exact method.
    epochs, lr, weight_decay: of its training.
    """

    variant: Literal["pyod", "original"]
    k: Count
    validation: Rate
    noise: Positive
    max_rows: Count | None

    def fit(self, batch: Batch, context: Context) -> None:
        random = np.random.default_rng(context.seed)
        held = max(1, int(min(len(batch) * self.validation, self.max_rows or len(batch))))
        validation, training = np.split(random.permutation(len(batch)), [held])
        normals = batch.vectors[training]
        self.low_, spread = normals.min(0), np.ptp(normals, axis=0)
        self.spread_ = np.where(spread > 1e-6 * spread.max(), spread, 1)  # dead dimensions hold only rounding
        normals -= self.low_
        normals /= self.spread_
        most_negatives = None if self.max_rows is None else NEGATIVES_PER_ROW * self.max_rows
        negatives = self._negatives(normals[:most_negatives], random)
        # PyOD's bank holds the negatives too, where each finds itself at distance 0.
        bank = np.concatenate([normals, negatives]) if self.variant == "pyod" else normals
        self.index_ = (Index() if self.max_rows else Index(exact_rows=None)).fit(bank, seed=context.seed)
        own = self.index_.search_own(np.arange(len(normals))[: self.max_rows], self.k)[0]
        checks = self._scaled(batch.vectors[validation])
        self.total_rows = 2 * len(normals)
        self.train_on(
            context,
            distances=torch.from_numpy(np.concatenate([own, self._distances(negatives[: len(own)])])),
            checks=torch.from_numpy(self._distances(np.concatenate([checks, self._negatives(checks, random)]))),
        )
        del self.best

    def score(self, batch: Batch) -> np.ndarray:
        return self.infer(self._distances(self._scaled(batch.vectors)))[:, 0]

    def network(self) -> nn.Module:
        if self.variant == "pyod":
            return WeightedDistances(self.k)
        return nn.Sequential(*_hidden(self.k, nn.Tanh), nn.Linear(WIDTH, 1), nn.Sigmoid())

    def initialise(self) -> None:
        self.best = copy.deepcopy(self.net).requires_grad_(False)
        self.best.register_buffer("auroc", torch.zeros(()))

    def batches(self) -> list[Tensor]:
        return [torch.arange(len(self.data["distances"]))]

    def loss(self, rows: Tensor) -> Tensor:
        synthetic = (rows >= len(self.data["distances"]) // 2).float()
        # The paper sums over all rows. Scaling to that keeps a sample in the same balance with weight decay.
        return nn.functional.mse_loss(self.net(self.data["distances"][rows])[:, 0], synthetic) * self.total_rows

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        with torch.no_grad():
            scores = self.net.eval()(self.data["checks"])[:, 0].cpu().numpy()
        is_synthetic = np.arange(len(scores)) >= len(scores) // 2
        auroc = torch.tensor(float(roc_auc_score(is_synthetic, np.nan_to_num(scores))))
        if auroc >= self.best.auroc:
            self.best.load_state_dict(self.net.state_dict() | {"auroc": auroc})
        self.net.train()

    def on_train_end(self) -> None:
        self.net.load_state_dict(self.best.state_dict(), strict=False)

    def _scaled(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.low_) / self.spread_

    def _distances(self, points: np.ndarray) -> np.ndarray:
        return self.index_.search(points, self.k)[0]

    def _negatives(self, normals: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """As many rows as `normals`: half uniform noise, half normal rows with some coordinates shaken."""
        low, high = (normals.min(), normals.max()) if self.variant == "pyod" else (-self.noise, self.noise)
        uniform = low + (high - low) * random.random(normals.shape, np.float32)
        shake = self.noise * random.standard_normal(normals.shape, np.float32)
        shaken = random.choice(normals, len(normals))
        is_shaken = random.random(normals.shape, np.float32) < SHAKEN_SHARE
        is_uniform = random.random((len(normals), 1)) < 0.5
        return np.where(is_uniform, uniform, shaken + shake * is_shaken)
