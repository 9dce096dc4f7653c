"""Positive pointwise mutual information of words within a window, reduced by a truncated SVD (Levy & Goldberg 2014).

With co-occurrence counts M and s = 1 + M's row sums: P = max(0, ln(M·Σs / (sᵢ·sⱼ))). The vectors are P·U.
"""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from tadl.component import Context
from tadl.encoders.word_vectors import LearntVectors
from tadl.storage import code
from tadl.storage.cache import cached_table


class PPMI(LearntVectors):
    """PPMI word vectors, learnt on the training text. It has the settings of `LearntVectors`."""

    def train(self, documents: list[list[str]], window: int, context: Context) -> None:
        rank = min(self.dimensions, len(self.words_))

        def vectors() -> np.ndarray:
            counts = self._co_occurrences(documents, window).tocoo()
            totals = 1 + counts.sum(1)
            counts.data = np.log(counts.data * totals.sum() / (totals[counts.row] * totals[counts.col])).clip(0)
            ppmi = counts.tocsr()
            ppmi.eliminate_zeros()
            return ppmi @ randomized_svd(ppmi, rank, n_iter=3, random_state=0)[0]

        self.table_ = cached_table((code.of(self), rank, self.min_count, window, documents), rank, vectors)

    def _co_occurrences(self, documents: list[list[str]], window: int) -> sparse.csr_array:
        ids = np.array([self._ids.get(word, -1) for document in documents for word in document], np.int32)
        owners = np.repeat(np.arange(len(documents)), [len(document) for document in documents])
        counts = sparse.csr_array((len(self.words_),) * 2, dtype=np.float32)
        for gap in range(1, window + 1):
            near = (owners[gap:] == owners[:-gap]) & (ids[gap:] >= 0) & (ids[:-gap] >= 0)
            pairs = (ids[gap:][near], ids[:-gap][near])
            counts += sparse.csr_array((np.ones(near.sum(), np.float32), pairs), counts.shape)
        return counts + counts.T
