"""k nearest neighbours (Ramaswamy et al. 2000). Score: the distance to the k-th nearest normal text."""

from typing import Literal

import numpy as np

from tadl.batch import Batch
from tadl.component import Context, Count
from tadl.models import Model
from tadl.neighbours import Index
from tadl.statistics import unit_length


class KNN(Model):
    k: Count
    method: Literal["largest", "mean"]
    metric: Literal["euclidean", "cosine"]
    exact: bool

    @property
    def leaves_out(self) -> int:
        return 3000

    def fit(self, batch: Batch, context: Context) -> None:
        index = Index(exact_rows=None) if self.exact else Index()
        self.index_ = index.fit(self._points(batch), batch.families, context.seed)

    def score(self, batch: Batch) -> np.ndarray:
        return self._summarise(self.index_.search(self._points(batch), self.k)[0])

    def score_left_out(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        return self._summarise(self.index_.search_own(rows, self.k)[0])

    def _points(self, batch: Batch) -> np.ndarray:
        return unit_length(batch.vectors) if self.metric == "cosine" else batch.vectors

    def _summarise(self, distances: np.ndarray) -> np.ndarray:
        if self.metric == "cosine":
            distances = distances**2 / 2
        return distances[:, -1] if self.method == "largest" else distances.mean(1)
