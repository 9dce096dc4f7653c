"""Passage: a long document's oddest passage, which the mean of all its passages would hide.

A passage is odd if it is far from the normal passages, and far from the rest of its own document.
"""

from typing import ClassVar

import numpy as np

from tadl.batch import Batch, first_rows
from tadl.component import Context, NonNegative
from tadl.compute.neighbours import Index
from tadl.compute.pooling import expected_maximum
from tadl.compute.statistics import unit_length, unit_of
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View
from tadl.models.fusion.views.meaning import rank_weights

NEIGHBOURS = 32
DIGRESSION_WEIGHT = 0.7  # beside the distance to the normal passages


class Passage(View):
    reason: ClassVar[str] = "an unusual passage"

    margin: NonNegative = 0.0

    index_: Index
    distance_: list[float]  # its mean and standard deviation over the normal passages
    digression_: list[float]
    slope_: float  # how fast the oddest passage of a normal document rises with its length
    unit_: float  # the standard deviation of the earlier views' score

    def applies(self, batch: Reading, context: Context) -> bool:
        return len(batch) < len(batch.passages)

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        passages = batch.passages
        self.index_ = Index().fit(passages.vectors, passages.groups, context.seed)
        distances = self.index_.search_own(np.arange(len(passages)), NEIGHBOURS)[0] @ rank_weights(NEIGHBOURS)
        digressions = _digressions(passages)
        self.distance_, self.digression_ = (unit_of(each[~np.isnan(each)]) for each in (distances, digressions))
        worst, by_chance = self._worst(passages, distances, digressions)
        centred = by_chance - by_chance.mean()
        self.slope_ = float((centred @ worst + 1) / (centred @ centred + 1))  # a ridge, towards independent passages
        self.unit_ = float(batch.score.std()) or 1.0
        return worst - self.slope_ * by_chance

    def score(self, batch: Reading) -> np.ndarray:
        distances = self.index_.search(batch.passages.vectors, NEIGHBOURS)[0] @ rank_weights(NEIGHBOURS)
        worst, by_chance = self._worst(batch.passages, distances, _digressions(batch.passages))
        return worst - self.slope_ * by_chance

    def join(self, score: np.ndarray, own: np.ndarray) -> np.ndarray:
        """A soft maximum: most anomalies are odd as a whole, and in a sum this view would only add noise to them."""
        return np.logaddexp(score / self.unit_, self.weight * own - self.margin)

    def _worst(self, passages: Batch, distances: np.ndarray, digressions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each document's passages, and what is to be expected of so many."""
        oddness = (distances - self.distance_[0]) / self.distance_[1]
        oddness += DIGRESSION_WEIGHT * np.nan_to_num((digressions - self.digression_[0]) / self.digression_[1])
        starts = first_rows(passages.documents)
        return np.maximum.reduceat(oddness, starts), expected_maximum(np.diff(starts, append=len(passages)))


def _digressions(passages: Batch) -> np.ndarray:
    """Each passage's cosine with the rest of its document, negated; NaN where there is no rest."""
    _, starts, owners, counts = np.unique(passages.documents, True, True, True)
    rest = np.add.reduceat(passages.vectors, starts)[owners] - passages.vectors
    return np.where(counts[owners] > 1, -(unit_length(rest) * unit_length(passages.vectors)).sum(1), np.nan)
