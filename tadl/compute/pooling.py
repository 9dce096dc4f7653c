"""Joins a long document's passages, or their scores, into one."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from tadl.batch import Batch
from tadl.compute.statistics import unit_length
from tadl.lazy import special

PRIOR_WEIGHT = 2.0  # of the fallback allowance, which rules only where few documents are long


def are_whole(documents: np.ndarray) -> bool:
    """Whether each passage is all of its document."""
    return bool((documents[1:] != documents[:-1]).all())


def whole_documents(passages: Batch) -> Batch:
    """A row a document, with its passages' texts joined and their vectors averaged."""
    if are_whole(passages.documents):
        return passages
    starts = np.unique(passages.documents, return_index=True)[1]
    edges = pairwise([*starts, len(passages)]) if passages.texts else []
    texts = [" ".join(passages.texts[start:end]) for start, end in edges]
    vectors, middle = (_mean_vectors(each, starts) for each in (passages.vectors, passages.middle))
    return replace(passages.take(starts), texts=texts, vectors=vectors, middle=middle)


def _mean_vectors(vectors: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A mean is shorter than its parts, and would look near to everything. So it gets their mean length."""
    if not len(vectors):
        return vectors
    precise, counts = vectors.astype(np.float32, copy=False), np.diff(starts, append=len(vectors))
    lengths = np.add.reduceat(np.linalg.norm(precise, axis=1), starts) / counts
    return (unit_length(np.add.reduceat(precise, starts)) * lengths[:, None]).astype(vectors.dtype)


def pool(scores: np.ndarray, documents: np.ndarray, allowance: float) -> np.ndarray:
    """Halfway between each document's worst and mean passage, less what its length alone would add."""
    blend, by_chance = _blend(scores, documents)
    return blend - allowance * by_chance


def worst_rows(scores: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """The row of each document's worst passage."""
    starts = np.unique(documents, return_index=True)[1]
    return starts if len(starts) == len(scores) else np.lexsort((-scores, documents))[starts]


def fit_allowance(scores: np.ndarray, documents: np.ndarray) -> float:
    """How fast normal documents' scores rise with length: the slope of a ridge regression.

    It is shrunk towards the slope that independent passages would give.
    """
    blend, by_chance = _blend(scores, documents)
    centred = by_chance - by_chance.mean()
    independent_slope = scores.std() / 2
    return float((centred @ blend + PRIOR_WEIGHT * independent_slope) / (centred @ centred + PRIOR_WEIGHT))


def expected_maximum(counts: np.ndarray) -> np.ndarray:
    """Of so many standard normal draws (Blom 1958)."""
    return special.ndtri((counts - 0.375) / (counts + 0.25))


def _blend(scores: np.ndarray, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each document's uncorrected score, and the expected maximum of as many draws."""
    _, starts, counts = np.unique(documents, return_index=True, return_counts=True)
    worst = np.maximum.reduceat(scores, starts)
    mean = np.add.reduceat(scores, starts) / counts
    return (worst + mean) / 2, expected_maximum(counts)
