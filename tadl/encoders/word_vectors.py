"""The one interface to word vectors (Breidenstein & Labeau 2024). A text is the mean of its words' vectors."""

from collections import Counter
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from tadl.component import Context, Count
from tadl.encoders import Encoder, training_corpus
from tadl.messages import TadlError
from tadl.text.words import words


class WordVectors(Encoder):
    """A subclass's `learn` sets `words_` and their `table_`."""

    reads_cleaned: ClassVar[bool] = True

    pooling: Literal["mean", "tfidf"]

    words_: list[str]
    table_: np.ndarray

    def learn(self, texts: list[str], context: Context) -> None:
        raise NotImplementedError

    def guess(self, word: str) -> np.ndarray | None:
        """A vector for a word outside the vocabulary, if there is a way to make one."""
        return None

    def fit(self, texts: list[str], context: Context) -> None:
        self.learn(texts, context)
        self.weights_ = np.ones(len(self.words_) + 1, np.float32)  # the last is for unknown words
        if self.pooling == "tfidf":
            seen = Counter(word for text in texts for word in set(words(text)))
            document_frequencies = np.array([seen[word] for word in [*self.words_, ""]])
            self.weights_ += np.log((1 + len(texts)) / (1 + document_frequencies))

    def encode(self, texts: list[str]) -> np.ndarray:
        vectors = np.zeros((len(texts), self.table_.shape[1]), np.float32)
        guesses: dict[str, np.ndarray | None] = {}
        for row, text in enumerate(texts):
            ids, matrix = self._look_up(words(text), guesses)
            vectors[row] = self.weights_[ids] @ matrix / self.weights_[ids].sum()
        return vectors

    def encode_tokens(self, texts: list[str]) -> list[np.ndarray]:
        guesses: dict[str, np.ndarray | None] = {}
        return [self._look_up(words(text), guesses)[1].astype(np.float16) for text in texts]

    def tokens(self, text: str) -> list[str]:
        return words(text)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words_)}

    def _look_up(self, tokens: list[str], guesses: dict[str, np.ndarray | None]) -> tuple[np.ndarray, np.ndarray]:
        """Each token's row in the table (-1 if unknown) and its vector. With no known word, all are zero."""
        ids = np.array([self._ids.get(token, -1) for token in tokens] or [-1])
        matrix = self.table_[ids].astype(np.float32)
        matrix[ids < 0] = 0
        for position in np.flatnonzero(ids < 0) if (ids >= 0).any() else []:
            if tokens[position] not in guesses:
                guesses[tokens[position]] = self.guess(tokens[position])
            if (guess := guesses[tokens[position]]) is not None:
                matrix[position] = guess
        return ids, matrix


class LearntVectors(WordVectors):
    """Word vectors learnt on the user's own text.

    pooling: a plain or a tf-idf mean of a text's words.
    corpus: "normal" learns from the normal texts, and "all" from the fit's `corpus`.
    dimensions: of the vectors.
    min_count: how often a word must occur to get one.
    window: the words on each side that are its context; None is the median text's length.
    """

    corpus: Literal["normal", "all"]
    dimensions: Count
    min_count: Count
    window: Count | None

    def train(self, documents: list[list[str]], window: int, context: Context) -> None:
        raise NotImplementedError

    def learn(self, texts: list[str], context: Context) -> None:
        documents = [words(text) for text in training_corpus(self.corpus, texts, context)]
        counts = Counter(word for document in documents for word in document)
        self.words_ = sorted(word for word, count in counts.items() if count >= self.min_count)
        if len(self.words_) < 2:
            raise TadlError(f"Too few words occur {self.min_count} times. Add texts, or lower encoder.min_count.")
        median_length = int(np.median([len(document) for document in documents]))
        self.train(documents, self.window or max(1, median_length), context)
