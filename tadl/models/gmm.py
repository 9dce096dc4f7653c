"""A Gaussian with full covariance: the one-component mixture that Fihey et al. (2026) ran.

Score: the negative log-likelihood.
"""

import numpy as np

from tadl.batch import Batch
from tadl.component import Context, Positive
from tadl.models import Model
from tadl.statistics import mean_and_covariance


class GMM(Model):
    regularisation: Positive

    def fit(self, batch: Batch, context: Context) -> None:
        self.mean_, covariance = mean_and_covariance(batch.vectors, ddof=0)
        variances, axes = np.linalg.eigh(covariance)
        variances = variances.clip(0) + self.regularisation
        self.whitening_ = axes / np.sqrt(variances)
        self.constant_ = float(np.log(2 * np.pi * variances).sum())

    def score(self, batch: Batch) -> np.ndarray:
        return (np.square((batch.vectors - self.mean_) @ self.whitening_).sum(1) + self.constant_) / 2
