"""Local outlier factor (Breunig et al. 2000). Score: the neighbours' mean density over the text's own.

Density is 1 / mean reach, where reach(x, o) = max(d(x, o), the distance from o to its k-th neighbour).
"""

import numpy as np

from tadl.batch import Batch
from tadl.component import Context, Count
from tadl.compute.neighbours import Index
from tadl.models import Model

COINCIDENT = 1e-6  # a distance that is only rounding
COLLAPSED_RATIO = 20  # a radius this many times below the typical one belongs to a heap of copies


class LOF(Model):
    """The local outlier factor, over `k` neighbours. With `exact`, even a very large bank gets no IVF index."""

    k: Count
    exact: bool

    def fit(self, batch: Batch, context: Context) -> None:
        index = Index(exact_rows=None) if self.exact else Index()
        self.index_ = index.fit(batch.vectors, seed=context.seed)
        distances, rows = self.index_.search_own(np.arange(len(batch)), self.k)
        # More than k copies would have no radius and infinite density, and make all near them look odd.
        radii = distances[:, -1]
        is_apart = radii > COINCIDENT
        typical = np.median(radii[is_apart]) if is_apart.any() else 1
        self.radii_ = np.where(radii > typical / COLLAPSED_RATIO, radii, typical)
        self.densities_ = self._density(distances, rows)

    def score(self, batch: Batch) -> np.ndarray:
        distances, rows = self.index_.search(batch.vectors, self.k)
        return self.densities_[rows].mean(1) / self._density(distances, rows)

    def _density(self, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(distances, self.radii_[rows]).mean(1, dtype=np.float64)
