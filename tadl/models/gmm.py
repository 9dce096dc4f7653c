"""A Gaussian with full covariance: the one-component mixture that Fihey et al. (2026) ran.

Score: the negative log-likelihood, which is half the squared Mahalanobis distance to the mean, plus a constant.
"""

import numpy as np

from tadl.batch import Batch
from tadl.component import Context, Positive
from tadl.compute.statistics import mean_and_covariance
from tadl.models import Model


class GMM(Model):
    """One Gaussian. `regularisation` is added to the variance along each axis."""

    regularisation: Positive

    def fit(self, batch: Batch, context: Context) -> None:
        self.mean_, covariance = mean_and_covariance(batch.vectors, ddof=0)
        variances, axes = np.linalg.eigh(covariance)
        variances = variances.clip(0) + self.regularisation
        self.whitening_ = axes / np.sqrt(variances)
        self.constant_ = float(np.log(2 * np.pi * variances).sum())

    def score(self, batch: Batch) -> np.ndarray:
        squared_mahalanobis = np.square((batch.vectors - self.mean_) @ self.whitening_).sum(1)
        return (squared_mahalanobis + self.constant_) / 2
