"""Meaning: a weighted mean of the distances to the nearest normal texts (Angiulli & Pizzuti 2002)."""

import numpy as np

from tadl.component import Context
from tadl.compute.neighbours import exact_distances
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View

RANK_DECAY = 1.25  # the r-th neighbour counts r^-1.25: the nearest serve rare topics, and the many serve broad ones
NEAREST_SHARE = 0.7  # that goes to the very nearest instead, where all topics are narrow
HANDICAP = 2.0  # standard deviations of this view, for each one of distrust


class Meaning(View):
    ranks_: np.ndarray  # the weight of each neighbour, nearest first
    handicaps_: np.ndarray  # is added to the distance of each training row; above 0 for one that is distrusted

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        self.ranks_ = rank_weights(batch.distances.shape[1], NEAREST_SHARE * (1 - batch.breadth))
        self.handicaps_ = (HANDICAP * batch.distrust * (batch.distances @ self.ranks_).std()).astype(np.float32)
        return self.score(batch)

    def score(self, batch: Reading) -> np.ndarray:
        return np.sort(batch.distances + self.handicaps_[batch.neighbours], 1) @ self.ranks_


def distance_to_neighbours(vectors: np.ndarray, bank: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The same weighted mean in another space, over the neighbours that have been found."""
    return np.sort(exact_distances(vectors, bank, neighbours), 1) @ rank_weights(neighbours.shape[1])


def rank_weights(count: int, nearest_share: float = 0) -> np.ndarray:
    weights = np.arange(1, count + 1) ** -RANK_DECAY
    return (1 - nearest_share) * weights / weights.sum() + nearest_share * (np.arange(count) == 0)
