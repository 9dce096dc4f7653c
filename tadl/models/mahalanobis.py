"""The class-conditional Mahalanobis distance (Lee et al. 2018), as Podolskiy et al. (2021) apply it to text.

Score: the least (x - μ_c)ᵀ Σ⁻¹ (x - μ_c) over the categories c, which share one covariance Σ. It is shrunk
by the rule of Ledoit & Wolf (2004), as few texts would leave it without an inverse.
"""

from typing import ClassVar

import numpy as np

from tadl.batch import Batch
from tadl.component import Context
from tadl.compute.clustering import FITS_NO_KIND, kinds_of
from tadl.compute.statistics import means_by
from tadl.models import Model

LEAST_VARIANCE = 1e-12  # for texts that do not vary within their categories


class Mahalanobis(Model):
    """A Gaussian for each category, or one for all texts if there are no categories."""

    uses_categories: ClassVar[bool] = True
    reason: ClassVar[str] = FITS_NO_KIND

    def fit(self, batch: Batch, context: Context) -> None:
        from sklearn.covariance import ledoit_wolf  # slow to import, and only a fit needs it

        rows, kinds, self.categories_ = kinds_of(batch, clusters=1, seed=context.seed)
        means = means_by(kinds, batch.vectors[rows])
        variances, axes = np.linalg.eigh(ledoit_wolf(batch.vectors[rows] - means[kinds], assume_centered=True)[0])
        self.whitening_ = axes / np.sqrt(variances.clip(LEAST_VARIANCE), dtype=np.float64)
        self.centres_ = means @ self.whitening_

    def score(self, batch: Batch) -> np.ndarray:
        return self._squared_distances(batch).min(1)

    def categorise(self, batch: Batch) -> np.ndarray:
        return self.categories_[self._squared_distances(batch).argmin(1)]

    def _squared_distances(self, batch: Batch) -> np.ndarray:
        points, centres = batch.vectors @ self.whitening_, self.centres_
        return np.vecdot(points, points)[:, None] - 2 * points @ centres.T + np.vecdot(centres, centres)
