"""Text outliers by non-negative matrix factorisation (Kannan et al. 2017).

Counts A ≈ HW + Z, with H, W ≥ 0, minimising ½‖A - HW - Z‖² + αΣ‖z‖₂ + β‖H‖₁.
Score: ‖z‖, which is the residual's length less α. It is not clipped at zero, so that no scores tie.
"""

import numpy as np
import torch
from torch import Tensor

from tadl.batch import Batch
from tadl.component import Context, Count, NonNegative, Positive
from tadl.models import Model


class TONMF(Model):
    """The outlier part of a non-negative factorisation of word counts.

    rank: the number of topics.
    alpha, beta: the penalties on the outlier part and on the texts' mixtures of topics.
    iterations: rounds of coordinate descent.
    """

    rank: Count
    alpha: Positive
    beta: NonNegative
    iterations: Count

    def fit(self, batch: Batch, context: Context) -> None:
        counts = torch.from_numpy(batch.vectors).double()
        generator = torch.Generator().manual_seed(context.seed)
        topics = counts.mean(0).abs() * torch.rand(self.rank, counts.shape[1], generator=generator)
        mixtures, trust = counts.new_zeros(len(counts), self.rank), counts.new_ones(len(counts))
        for _ in range(self.iterations):
            topics = torch.nn.functional.normalize(topics)  # or the penalty on H would only rescale W
            trust = self._improve(mixtures, counts @ topics.T, topics, counts.square().sum(1), trust)[0]
            weighted = mixtures * trust[:, None]
            _descend(topics.T, counts.T @ weighted, mixtures.T @ weighted)
        self.topics_ = torch.nn.functional.normalize(topics).numpy()

    def score(self, batch: Batch) -> np.ndarray:
        counts, topics = torch.from_numpy(batch.vectors).double(), torch.from_numpy(self.topics_)
        overlaps, squares = counts @ topics.T, counts.square().sum(1)
        mixtures, trust = torch.zeros_like(overlaps), torch.ones_like(squares)
        for _ in range(self.iterations):
            trust, residuals = self._improve(mixtures, overlaps, topics, squares, trust)
        return residuals.numpy() - self.alpha

    def _improve(
        self, mixtures: Tensor, overlaps: Tensor, topics: Tensor, squares: Tensor, trust: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One round on H. The best Z leaves a Huber loss, which weights a text by min(1, α / residual)."""
        gram = topics @ topics.T
        # β is shared out over the words of a unit-length topic, or it would empty H for short texts.
        _descend(mixtures, overlaps - self.beta / topics.shape[1] ** 0.5 / trust[:, None], gram)
        residuals = (squares + ((mixtures @ gram - 2 * overlaps) * mixtures).sum(1)).clamp_min(1e-12).sqrt()
        return (self.alpha / residuals).clamp_max(1), residuals


def _descend(factor: Tensor, targets: Tensor, gram: Tensor) -> None:
    """A sweep of non-negative coordinate descent over the columns of `factor`, in place."""
    for column in range(len(gram)):
        step = (targets[:, column] - factor @ gram[column]) / gram[column, column].clamp_min(1e-12)
        factor[:, column] = (factor[:, column] + step).clamp_min(0)
