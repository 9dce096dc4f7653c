"""K-means (Lloyd 1982), on NumPy's matrix products, and the kinds of text that a classifier learns."""

from typing import NamedTuple

import numpy as np

from tadl.batch import Batch, chunks, sample_rows
from tadl.lazy import sparse

ROUNDS = 10  # for clusters that stand in for categories
LEAST_CLUSTER = 10  # normal texts for each cluster
STRAY_SHARE = 0.05  # of the texts. So few outside the largest category are too few to learn from
FITS_NO_KIND = "fits no kind of normal text"  # the reason for a flag from any model of the kinds


class Kinds(NamedTuple):
    rows: np.ndarray  # of a batch: those that have a kind
    kinds: np.ndarray  # of each of those, numbered from 0 without a gap
    categories: np.ndarray  # that each kind stands for, or -1


def kinds_of(batch: Batch, clusters: int, seed: int) -> Kinds:
    """The batch's categories. If all but a few texts have the same one, clusters of its vectors take their place."""
    rows = np.flatnonzero(batch.categories >= 0)
    categories, kinds, sizes = np.unique(batch.categories[rows], return_inverse=True, return_counts=True)
    if len(rows) - sizes.max(initial=0) > min(LEAST_CLUSTER, STRAY_SHARE * len(rows)):
        return Kinds(rows, kinds, categories)
    count = min(clusters, max(2, len(batch) // LEAST_CLUSTER))
    found, kinds = np.unique(kmeans(batch.vectors, count, ROUNDS, seed)[1], return_inverse=True)
    return Kinds(np.arange(len(batch)), kinds, np.full(len(found), categories[sizes.argmax()] if len(rows) else -1))


def kmeans(vectors: np.ndarray, count: int, rounds: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The centres, which start at random rows, and each row's cluster. An empty cluster keeps its centre."""
    centres = vectors[sample_rows(len(vectors), count, seed)]
    for _ in range(rounds):
        half_norms = np.vecdot(centres, centres) / 2
        labels = np.concatenate([(vectors[part] @ centres.T - half_norms).argmax(1) for part in chunks(len(vectors))])
        sizes = np.bincount(labels, minlength=len(centres))
        shares = (1 / sizes[labels]).astype(vectors.dtype)
        members = sparse.csc_array((shares, labels, np.arange(len(labels) + 1)), (len(centres), len(labels)))
        centres = np.where(sizes[:, None] > 0, members @ vectors, centres)
    return centres, labels
