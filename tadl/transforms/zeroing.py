"""Zeroing outlier dimensions (Fihey et al. 2026): those whose mean μⱼ over the normal texts stands out."""

import numpy as np

from tadl.component import Context, Count, Positive
from tadl.transforms import Transform


class Zeroing(Transform):
    def outliers(self, means: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, vectors: np.ndarray, context: Context) -> None:
        self.kept_ = np.ones(vectors.shape[1], np.float32)
        self.kept_[self.outliers(vectors.mean(0, dtype=np.float64))] = 0

    def transform(self, vectors: np.ndarray) -> np.ndarray:
        return vectors * self.kept_


class ZeroTop(Zeroing):
    """Zeroes the `count` dimensions whose mean is farthest from zero."""

    count: Count

    def outliers(self, means: np.ndarray) -> np.ndarray:
        return np.argsort(-np.abs(means))[: min(self.count, len(means) - 1)]


class ZeroSigma(Zeroing):
    """Zeroes the dimensions whose mean is over `sigmas` standard deviations from the other dimensions' means."""

    sigmas: Positive

    def outliers(self, means: np.ndarray) -> np.ndarray:
        return np.abs(means - means.mean()) > self.sigmas * means.std()
