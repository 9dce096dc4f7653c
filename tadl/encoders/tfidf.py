"""Bags of words: tf-idf at unit length, or plain counts."""

import copy
import hashlib
import math
from collections import Counter
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from tadl.component import Context, Count
from tadl.compute.statistics import unit_length
from tadl.encoders import Encoder
from tadl.messages import TadlError
from tadl.text.words import words


class TfIdf(Encoder):
    """A bag of words.

    weighting: "tfidf", with scikit-learn's smoothed idf, or "count".
    max_words: the commonest training words, which each get a column.
    """

    reads_cleaned: ClassVar[bool] = True

    weighting: Literal["tfidf", "count"]
    max_words: Count

    def fit(self, texts: list[str], context: Context) -> None:
        seen = Counter(word for text in texts for word in set(words(text)))
        if not seen:
            raise TadlError("The training texts hold no words. Choose a transformer encoder.")
        self.hashed_ = False
        ranked = sorted(seen, key=lambda word: (-seen[word], word))
        self.words_, self.rare_words_ = ranked[: self.max_words], ranked[self.max_words :]
        self.idf_ = 1 + np.log((1 + len(texts)) / np.array([1 + seen[word] for word in self.words_], np.float32))

    def encode(self, texts: list[str]) -> np.ndarray:
        terms = self._terms
        counts = CountVectorizer(analyzer=terms, vocabulary=self.words_, dtype=np.float32).transform(texts).toarray()
        if self.weighting == "tfidf":
            return unit_length(counts * self.idf_)
        # A last column stands for all unseen words, which no factorisation of the training counts can explain.
        seen = self._seen
        unseen = [math.hypot(*Counter(word for word in terms(text) if word not in seen).values()) for text in texts]
        return np.column_stack([counts, np.array(unseen, np.float32) * counts.any(1)])

    def without_text(self) -> "TfIdf":
        """With hashes for words: a model that keeps its training vectors would otherwise spell out each text's bag."""
        if self.hashed_:
            return self
        hashed = copy.copy(self)
        hashed.words_, hashed.rare_words_ = [*map(_hash, self.words_)], sorted(map(_hash, self.rare_words_))
        hashed.hashed_ = True
        return hashed

    def _terms(self, text: str) -> list[str]:
        return [*map(_hash, words(text))] if self.hashed_ else words(text)

    @cached_property
    def _seen(self) -> set[str]:
        return {*self.words_, *self.rare_words_}


def _hash(word: str) -> str:
    return hashlib.blake2s(word.encode(), digest_size=8).hexdigest()
