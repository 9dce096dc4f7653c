"""K-means (Lloyd 1982), on NumPy's matrix products."""

import numpy as np

from tadl.batch import chunks, sample_rows
from tadl.lazy import sparse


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
