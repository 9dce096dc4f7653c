"""Statistics of a matrix of vectors, in double precision and without a double-precision copy of it."""

import numpy as np

from tadl.batch import chunks

CONSTANT_BELOW = 1e-10  # a standard deviation that is only rounding


def mean_and_covariance(vectors: np.ndarray, ddof: int) -> tuple[np.ndarray, np.ndarray]:
    mean = vectors.mean(0, dtype=np.float64)
    blocks = (vectors[part] - mean for part in chunks(len(vectors)))
    return mean, sum((block.T @ block for block in blocks), np.zeros(())) / max(1, len(vectors) - ddof)


def mean_and_scale(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each dimension's mean and standard deviation. A constant dimension gets the scale 1."""
    mean = vectors.mean(0, dtype=np.float64)
    squares = sum(np.square(vectors[part] - mean).sum(0) for part in chunks(len(vectors)))
    scale = np.sqrt(squares / len(vectors))
    return mean.astype(np.float32), np.where(scale > CONSTANT_BELOW, scale, 1).astype(np.float32)


def unit_of(values: np.ndarray) -> list[float]:
    """The mean and the standard deviation of some numbers."""
    return [statistic.item() for statistic in mean_and_scale(values[:, None])]


def standardised(values: np.ndarray, normal: np.ndarray | None = None) -> np.ndarray:
    """In standard deviations of the `normal` values, which are by default these themselves."""
    mean, scale = unit_of(values if normal is None else normal)
    return (values - mean) / scale


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None]


def anisotropy(vectors: np.ndarray) -> float:
    """The mean cosine over all pairs of rows (Ethayarajh 2019), from the squared length of their sum."""
    units, count = unit_length(vectors.astype(np.float64)), len(vectors)
    return float((np.square(units.sum(0)).sum() - np.square(units).sum()) / max(1, count * (count - 1)))
