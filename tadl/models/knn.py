"""k nearest neighbours (Ramaswamy et al. 2000). Score: the distance to the k-th nearest normal text."""

from typing import ClassVar, Literal

import numpy as np

from tadl.batch import Batch
from tadl.component import Context, Count
from tadl.compute.neighbours import Index
from tadl.compute.statistics import unit_length
from tadl.models import Model


class KNN(Model):
    """The distance to the nearest normal texts.

    k, method: the distance to the k-th of them ("largest"), or the "mean" distance to all k.
    metric: "euclidean" or "cosine".
    exact: search every row, even in a bank so large that it would get an IVF index.
    """

    reason: ClassVar[str] = "far from the nearest normal texts"
    most_left_out: ClassVar[int] = 3000  # each costs a search, and so many fix a threshold well

    k: Count
    method: Literal["largest", "mean"]
    metric: Literal["euclidean", "cosine"]
    exact: bool

    @property
    def can_leave_out(self) -> bool:
        return True

    def fit(self, batch: Batch, context: Context) -> None:
        index = Index(exact_rows=None) if self.exact else Index()
        self.index_ = index.fit(self._points(batch), batch.groups, context.seed)

    def score(self, batch: Batch) -> np.ndarray:
        return self._summarise(self.index_.search(self._points(batch), self.k)[0])

    def score_left_out(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        return self._summarise(self.index_.search_own(rows, self.k)[0])

    def _points(self, batch: Batch) -> np.ndarray:
        return unit_length(batch.vectors) if self.metric == "cosine" else batch.vectors

    def _summarise(self, distances: np.ndarray) -> np.ndarray:
        if self.metric == "cosine":
            distances = distances**2 / 2  # between unit vectors, this is 1 - cosine
        return distances[:, -1] if self.method == "largest" else distances.mean(1)
