"""Keywords: how little a text's words are those of its likeliest category.

It is the cosine, negated, of the text's tf-idf with the category's centroid, as in Rocchio's (1971) classifier.
"""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from tadl.batch import sample_rows
from tadl.component import Context
from tadl.lazy import sparse
from tadl.models.fusion.counts import Counts, GroupCounts
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View
from tadl.models.vocabulary import LEAST_TEXTS, Vocabulary
from tadl.text.categories import MOST_CATEGORIES

MOST_COUNTED = 50_000  # texts, which bounds the fit's memory


class Keywords(View):
    reason: ClassVar[str] = "unusual wording"

    vocabulary_: Vocabulary
    counts_: Counts  # how many texts of a category hold a word
    norms_: np.ndarray  # of the centroids

    def applies(self, batch: Reading, context: Context) -> bool:
        return bool(batch.texts) and batch.categories.max(initial=0) > 0

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        labelled = np.flatnonzero(batch.categories >= 0)
        counted = batch.take(labelled[sample_rows(len(labelled), MOST_COUNTED, context.seed)])
        self.gain_, self.vocabulary_ = len(labelled) / len(batch), Vocabulary().fit(counted.texts)
        bags = self.vocabulary_.weigh(counted.texts).tocoo()
        table = GroupCounts(_keys(bags, counted.categories), counted.groups[bags.row], LEAST_TEXTS)
        self.counts_ = table.kept()
        words, categories = np.divmod(self.counts_.keys_, MOST_CATEGORIES)
        squares = np.square(self.counts_.counts_[:-1] * self.vocabulary_.rarity(words))
        self.norms_ = np.sqrt(np.bincount(categories, squares, batch.categories.max() + 1)).clip(1)

        bags = self.vocabulary_.weigh(batch.texts).tocoo()
        return self._cosines(bags, table.without(_keys(bags, batch.likeliest), batch.groups[bags.row]), batch)

    def score(self, batch: Reading) -> np.ndarray:
        bags = self.vocabulary_.weigh(batch.texts).tocoo()
        return self._cosines(bags, self.counts_.of(_keys(bags, batch.likeliest)), batch)

    def _cosines(self, bags: sparse.coo_array, counts: np.ndarray, batch: Reading) -> np.ndarray:
        products = np.bincount(bags.row, bags.data * counts * self.vocabulary_.rarity(bags.col), len(batch))
        return -products / self.norms_[batch.likeliest]


def _keys(bags: sparse.coo_array, categories: np.ndarray) -> np.ndarray:
    """One for each word of each text, together with the text's category."""
    return bags.col.astype(np.int64) * MOST_CATEGORIES + categories[bags.row]
