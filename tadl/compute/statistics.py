"""Statistics of a matrix of vectors, in double precision and without a double-precision copy of it."""

import numpy as np

from tadl.batch import chunks, members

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


def means_by(labels: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """A row for each label that occurs, in rising order."""
    return np.stack([vectors[rows].mean(0) for rows in members(labels).values()])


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


def hypergeometric_tail(hits: np.ndarray, draws: np.ndarray, marked: int, total: int) -> np.ndarray:
    """The chance of so many `hits` or more, in `draws` from a `total` of which some are `marked`, or a little above it.

    The terms fall ever faster, so a geometric series bounds their sum. SciPy's exact tail is slow to import and to run.
    """
    log_factorials = np.append(0, np.log(np.arange(1, total + 1)).cumsum())

    def log_choose(count: np.ndarray | int, chosen: np.ndarray) -> np.ndarray:
        return log_factorials[count] - log_factorials[chosen] - log_factorials[count - chosen]

    misses, unmarked = draws - hits, total - marked
    first_term = np.exp(log_choose(marked, hits) + log_choose(unmarked, misses) - log_choose(total, draws))
    ratio = (marked - hits) * misses / ((hits + 1) * (unmarked - misses + 1))
    return np.where(ratio < 1, first_term / (1 - ratio).clip(1e-12), 1).clip(max=1)
