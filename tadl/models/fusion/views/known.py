"""Known: how like one of the known anomalies a text is.

Each anomaly a gives the direction Σ⁻¹(a - μ) of Fisher's linear discriminant against the normal texts, whose mean and
covariance are μ and Σ. A text's score is a soft maximum of its Mahalanobis inner products with the anomalies.
"""

from typing import ClassVar

import numpy as np
from scipy.special import logsumexp

from tadl.batch import Batch, chunks
from tadl.component import Context
from tadl.compute.statistics import mean_and_covariance
from tadl.models.fusion.view import View

SHRINKAGE = 3  # mean variances added to the diagonal, as one anomaly says little about the smallest directions
MOST_LEVERAGE = 0.9  # keeps the leave-one-out correction finite in a tiny set
ONSET, SHARPNESS = 1.5, 2  # of the softplus: the view counts from about 1.5 standard deviations upwards


class Known(View):
    reason: ClassVar[str] = "like a known anomaly"

    def applies(self, batch: Batch, context: Context) -> bool:
        return bool(context.anomalies)

    def fit(self, batch: Batch, context: Context) -> np.ndarray:
        assert context.anomalies
        self.mean_, covariance = mean_and_covariance(batch.vectors, ddof=0)
        ridge = SHRINKAGE * np.trace(covariance) / len(covariance) + 1e-12
        precision = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))
        directions = precision @ (context.anomalies.vectors - self.mean_).T
        normal_spread = np.sqrt((directions * (covariance @ directions)).sum(0) + 1e-12)
        self.directions_ = directions / normal_spread

        # By the Sherman-Morrison formula, leaving a row out of Σ divides its products by 1 - its leverage.
        centred = (batch.vectors[part] - self.mean_ for part in chunks(len(batch)))
        squared_mahalanobis = np.concatenate([(block @ precision * block).sum(1) for block in centred])
        leverage = (1 + squared_mahalanobis) / len(batch)
        return self._likeness(batch.vectors, 1 / (1 - leverage.clip(max=MOST_LEVERAGE)))

    def score(self, batch: Batch) -> np.ndarray:
        return self._likeness(batch.vectors, np.ones(len(batch)))

    def join(self, score: np.ndarray, own: np.ndarray) -> np.ndarray:
        """It counts only in its tail, so that an anomaly of another kind loses nothing by being unlike these."""
        return score + self.weight * np.logaddexp(0, SHARPNESS * (own - ONSET)) / SHARPNESS

    def _likeness(self, vectors: np.ndarray, gains: np.ndarray) -> np.ndarray:
        products = ((vectors[part] - self.mean_) @ self.directions_ * gains[part, None] for part in chunks(len(gains)))
        return np.concatenate([logsumexp(block, 1) for block in products])
