"""Joins the scores of a long document's passages into one."""

import numpy as np
from scipy.special import ndtri

PRIOR_WEIGHT = 2.0  # of the fallback allowance, which rules only where few documents are long


def pool(scores: np.ndarray, documents: np.ndarray, allowance: float) -> np.ndarray:
    """Halfway between each document's worst and mean passage, less what its length alone would add."""
    blend, expected_maximum = _blend(scores, documents)
    return blend - allowance * expected_maximum


def worst_rows(scores: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """The row of each document's worst passage."""
    starts = np.unique(documents, return_index=True)[1]
    return starts if len(starts) == len(scores) else np.lexsort((-scores, documents))[starts]


def fit_allowance(scores: np.ndarray, documents: np.ndarray) -> float:
    """How fast normal documents' scores rise with length: the slope of a ridge regression.

    It is shrunk towards the slope that independent passages would give.
    """
    blend, expected_maximum = _blend(scores, documents)
    centred = expected_maximum - expected_maximum.mean()
    independent_slope = scores.std() / 2
    return float((centred @ blend + PRIOR_WEIGHT * independent_slope) / (centred @ centred + PRIOR_WEIGHT))


def _blend(scores: np.ndarray, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each document's uncorrected score, and the expected maximum of as many standard normal draws (Blom 1958)."""
    _, starts, counts = np.unique(documents, return_index=True, return_counts=True)
    worst = np.maximum.reduceat(scores, starts)
    mean = np.add.reduceat(scores, starts) / counts
    return (worst + mean) / 2, ndtri((counts - 0.375) / (counts + 0.25))
