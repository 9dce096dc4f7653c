"""Meaning: a weighted mean of the distances to the k nearest normal texts (Angiulli & Pizzuti 2002)."""

from collections.abc import Callable

import numpy as np

from tadl.batch import Batch, sample_rows
from tadl.component import Context, Count
from tadl.compute.neighbours import Index
from tadl.compute.statistics import mean_and_scale
from tadl.models.fusion.view import View

RANK_DECAY = 1.25  # the r-th neighbour counts r^-1.25: the nearest serve rare topics, and the many serve broad ones
SCALE_SAMPLE = 2000  # rows, which are enough for a mean and a standard deviation


class Meaning(View):
    k: Count

    index_: Index
    handicaps_: np.ndarray  # is added to the distance of each training row; above 0 for one that is distrusted

    def fit(self, batch: Batch, context: Context) -> np.ndarray:
        self.index_ = Index().fit(batch.vectors, batch.groups, context.seed)
        self.handicaps_ = np.zeros(len(batch), np.float32)
        return self.mean_distance(*self.index_.search_own(np.arange(len(batch)), self.k))

    def score(self, batch: Batch) -> np.ndarray:
        return self.mean_distance(*self.index_.search(batch.vectors, self.k))

    def among(self, rows: np.ndarray, seed: int) -> Callable[[Batch, bool], np.ndarray]:
        index = Index().fit(self.index_.vectors_[rows], self.index_.groups_[rows], seed)

        def distance(vectors: np.ndarray, without: np.ndarray | None) -> np.ndarray:
            distances, found = index.search(vectors, self.k, without)
            return self.mean_distance(distances, rows[found])

        sample = sample_rows(len(rows), SCALE_SAMPLE, seed)
        mean, scale = mean_and_scale(distance(index.vectors_[sample], index.groups_[sample])[:, None])
        return lambda batch, is_training: (
            (distance(batch.vectors, batch.groups if is_training else None) - mean) / scale
        )

    def mean_distance(self, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        weights = np.arange(1, self.k + 1) ** -RANK_DECAY
        return np.sort(distances + self.handicaps_[rows], 1) @ (weights / weights.sum())
