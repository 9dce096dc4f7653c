"""Local outlier factor (Breunig et al. 2000). Score: the neighbours' mean density over the text's own.

Density is 1 / mean reach, where reach(x, o) = max(d(x, o), the distance from o to its k-th neighbour).
"""

import numpy as np

from tadl.batch import Batch
from tadl.component import Context, Count
from tadl.models import Model
from tadl.neighbours import Index


class LOF(Model):
    k: Count
    exact: bool

    def fit(self, batch: Batch, context: Context) -> None:
        index = Index(exact_rows=None) if self.exact else Index()
        self.index_ = index.fit(batch.vectors, seed=context.seed)
        distances, rows = self.index_.search_own(np.arange(len(batch)), self.k)
        # More than k copies would have no radius and infinite density, and make all near them look odd.
        radii, apart = distances[:, -1], distances[:, -1] > 1e-6
        typical = np.median(radii[apart]) if apart.any() else 1
        self.radii_ = np.where(radii > typical / 20, radii, typical)
        self.densities_ = self._density(distances, rows)

    def score(self, batch: Batch) -> np.ndarray:
        distances, rows = self.index_.search(batch.vectors, self.k)
        return self.densities_[rows].mean(1) / self._density(distances, rows)

    def _density(self, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(distances, self.radii_[rows]).mean(1, dtype=np.float64)
