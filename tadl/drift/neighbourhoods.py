"""Which texts of a pool are near each other, and how crowded with the batch's texts each one's neighbourhood is.

Counting neighbours from the same side is the idea of Schilling's (1986) two-sample test.
"""

from __future__ import annotations

import numpy as np

from tadl.compute.neighbours import Index
from tadl.compute.statistics import standardised, unit_length
from tadl.lazy import sparse

NEIGHBOURS, REACH = 32, 7  # a neighbour's weight falls by a factor of e over that many ranks
ONE_SIDED = 0.1  # the weight of a neighbour that does not have the text among its own
PAST_TOPIC, REMOTENESS = 8, 0.7  # the rank from which distances tell how remote a text is, and the weight of that


class Neighbourhoods:
    def __init__(self, directions: np.ndarray) -> None:
        distances, links = _links(directions)
        self.remoteness = REMOTENESS * standardised(np.square(distances[:, PAST_TOPIC:]).mean(1))[:, None]
        # Moved halfway to its neighbours, a text keeps its topic and loses some of what is its own.
        smoothed = unit_length(directions + unit_length(_averaging(links) @ directions))
        links = _links(smoothed)[1]
        self.averaging = _averaging(links)
        self.testing = sparse.diags_array(links.multiply(links).sum(1) ** -0.5) @ links  # whose rows give z-scores
        self.topics = unit_length(self.averaging @ smoothed)  # of each text's neighbourhood

    def crowdedness(self, signs: np.ndarray) -> np.ndarray:
        """Of each text, for each column of standardised `signs`, which are positive in the batch."""
        own = self.testing @ signs + self.remoteness
        return np.where(signs > 0, own + self.averaging @ own, -np.inf)


def _links(directions: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """The distances to each text's neighbours, and a weight for each pair, which is high if they choose each other."""
    rows = np.arange(count := len(directions))
    distances, neighbours = Index().fit(directions).search_own(rows, NEIGHBOURS)
    weights = np.tile(np.exp(-np.arange(NEIGHBOURS, dtype=np.float32) / REACH), count)
    nearness = sparse.csr_array((weights, (rows.repeat(NEIGHBOURS), neighbours.ravel())), (count, count))
    return distances, nearness.multiply(nearness.T).sqrt() + ONE_SIDED * nearness


def _averaging(links: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(1 / links.sum(1)) @ links
