"""Whitening (Fihey et al. 2026), with the covariance V·D·Vᵀ.

ZCA is (z - μ)·V·(D + ε)^-½·Vᵀ. PCA whitening is (z - μ)·V·D^-½ on the leading axes only.
After ZCA, the Euclidean distance of two vectors is their Mahalanobis distance.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from tadl.batch import chunks
from tadl.component import Context, NonNegative
from tadl.compute.statistics import mean_and_covariance, mean_and_scale
from tadl.transforms import Transform

ROUNDING = 1e-10  # of the largest variance: an axis with less is one that the normal vectors never use


class Whitening(Transform):
    def matrix(self, variances: np.ndarray, axes: np.ndarray, empty: np.ndarray) -> np.ndarray:
        """From the axes in falling order of variance, and which of them the normal vectors never use."""
        raise NotImplementedError

    def fit(self, vectors: np.ndarray, context: Context) -> None:
        mean, covariance = mean_and_covariance(vectors, ddof=1)
        variances, axes = (np.flip(part, -1) for part in np.linalg.eigh(covariance))
        empty = variances <= max(variances[0] * ROUNDING, 1e-20)
        # An unused axis gets the mean variance: dividing by its own would blow unseen rows up.
        variances = np.where(empty, 1 if empty.all() else variances[~empty].mean(), variances)
        self.mean_ = mean.astype(np.float32)
        self.rows_ = np.ascontiguousarray(self.matrix(variances, axes, empty).T, np.float32)

    def transform(self, vectors: np.ndarray) -> np.ndarray:
        result = np.empty((len(vectors), len(self.rows_)), np.float32)
        for part in chunks(len(vectors)):
            result[part] = (vectors[part] - self.mean_) @ self.rows_.T
        return result


class ZCA(Whitening):
    """Whitens along the original axes. `epsilon` is added to each variance, and so leaves small directions small."""

    epsilon: NonNegative

    def matrix(self, variances: np.ndarray, axes: np.ndarray, empty: np.ndarray) -> np.ndarray:
        return axes / np.sqrt(variances + self.epsilon) @ axes.T


class PCA(Whitening):
    """Whitens on the leading principal axes, which together hold the share `variance` of all the variance."""

    variance: Annotated[float, Field(gt=0, le=1)]

    def matrix(self, variances: np.ndarray, axes: np.ndarray, empty: np.ndarray) -> np.ndarray:
        covered = variances[~empty].cumsum()
        kept = 1 + np.searchsorted(covered, self.variance * covered.max(initial=0))
        return axes[:, :kept] / np.sqrt(variances[:kept])


class Variance(Transform):
    """Each dimension centred and divided by its standard deviation."""

    def fit(self, vectors: np.ndarray, context: Context) -> None:
        self.mean_, self.scale_ = mean_and_scale(vectors)

    def transform(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.mean_) / self.scale_
