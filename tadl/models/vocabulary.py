"""The learner's bags of words: tf-idf with a logarithmic term frequency (Salton & Buckley 1988), over hashes."""

from __future__ import annotations

from typing import Self

import numpy as np

from tadl.batch import positions_in
from tadl.component import Component
from tadl.lazy import sparse
from tadl.text.words import word_hashes

LEAST_TEXTS = 2  # that must hold a word for it to be kept. Those of only one would show which words it has


class Vocabulary(Component):
    keys_: np.ndarray  # the rising hashes of the words
    holders_: np.ndarray  # how many texts hold each, with a last 0 for any other word
    total_: int  # texts

    def fit(self, texts: list[str]) -> Self:
        keys, holders = np.unique(word_hashes(texts).hashes, return_counts=True)
        is_kept = holders >= LEAST_TEXTS
        self.keys_, self.holders_, self.total_ = keys[is_kept], np.append(holders[is_kept], 0), len(texts)
        return self

    def weigh(self, texts: list[str], are_counted: bool = False) -> sparse.csr_array:
        """A row a text, of unit length before its unknown words are dropped.

        Texts that `are_counted` among the holders are each weighed as if they had not been.
        """
        shape = len(texts), len(self.keys_)
        if not len(self.keys_):
            return sparse.csr_array(shape, dtype=np.float32)
        found = word_hashes(texts)
        columns = positions_in(self.keys_, found.hashes)
        holders = self.holders_[columns] - are_counted
        is_known = holders >= LEAST_TEXTS
        weights = (1 + np.log(found.counts)) * self._rarity_of(np.where(is_known, holders, 0))
        weights /= np.sqrt(np.bincount(found.owners, weights**2))[found.owners]
        return sparse.csr_array((weights[is_known], (found.owners[is_known], columns[is_known])), shape, np.float32)

    def rarity(self, columns: np.ndarray) -> np.ndarray:
        """The inverse document frequency of these words."""
        return self._rarity_of(self.holders_[columns])

    def _rarity_of(self, holders: np.ndarray) -> np.ndarray:
        return 1 + np.log((1 + self.total_) / (1 + holders))
