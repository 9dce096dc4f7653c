"""Latent semantic analysis, a baseline of Breidenstein & Labeau (2024).

Score: the length of what the top singular vectors of the normal word counts cannot reconstruct.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from tadl.batch import Batch
from tadl.component import Context, Count
from tadl.models import Model


class LSA(Model):
    """The residual of word counts after a truncated SVD that keeps `rank` components."""

    rank: Count

    def fit(self, batch: Batch, context: Context) -> None:
        rank = max(1, min(self.rank, min(batch.vectors.shape) // 2))  # at full rank nothing would remain
        self.basis_ = randomized_svd(batch.vectors, rank, n_iter=4, random_state=context.seed)[2]

    def score(self, batch: Batch) -> np.ndarray:
        points, basis = batch.vectors.astype(np.float64), self.basis_.astype(np.float64)
        return np.linalg.norm(points - points @ basis.T @ basis, axis=1)
