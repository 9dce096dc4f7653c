"""fastText (Bojanowski et al. 2017) with gensim's settings, which the 2024 paper ran. Unseen words use n-grams."""

from collections import Counter
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any, Literal

import numpy as np
from scipy import sparse

from tadl.batch import chunks
from tadl.component import Context, Count, NonNegative, Positive
from tadl.compute import subwords
from tadl.compute.parallel import map_on_cores
from tadl.encoders.word_vectors import LearntVectors
from tadl.messages import TadlError, progress
from tadl.storage import code
from tadl.storage.cache import cached_table

NGRAM_SIZES = range(3, 7)
LEAST_SHARING = 3  # words that hold an n-gram. A rarer one can tell little of a new word, and is not kept
MOST_NGRAM_ROWS = 2_000_000  # further n-grams share them
SUBSAMPLING = 1e-3  # the share of the corpus above which a word is often passed over
LAST_RATE = 0.004  # of the first, to which the learning rate falls
SENTENCE_WORDS = 1024  # a longer text is cut, as in fastText
TASK_WORDS = 50_000  # that a thread takes at once. A smaller corpus has one thread, and so is repeatable


class FastText(LearntVectors):
    """fastText word vectors, learnt on the training text. It has the settings of `LearntVectors`, and these.

    model, epochs, lr: fastText's own.
    noise_power: negatives are drawn by their counts to this power.
    threads: None is all cores, which gives slightly different vectors each time. 1 is repeatable.
    """

    model: Literal["cbow", "skipgram"]
    epochs: Count
    lr: Positive
    noise_power: NonNegative
    threads: Count | None

    def train(self, documents: list[list[str]], window: int, context: Context) -> None:
        shared = Counter(gram for word in self.words_ for gram in set(_ngrams(word)))
        self.ngrams_ = sorted(gram for gram, count in shared.items() if count >= LEAST_SHARING)
        threads = 1 if context.trainer.get("deterministic") else self.threads

        def vectors() -> np.ndarray:
            row_of = {gram: len(self.words_) + number % MOST_NGRAM_ROWS for number, gram in enumerate(sorted(shared))}
            weights = self._new_weights(row_of, context.seed)
            self._learn(weights, documents, window, context.seed, threads)
            rows = sparse.csr_array((np.ones(len(weights.rows), np.float32), weights.rows, weights.row_starts))
            means = rows @ weights.inputs[: rows.shape[1]] / np.diff(weights.row_starts)[:, None]
            if not np.abs(means).max() < np.finfo(np.float16).max:
                raise TadlError(f"fastText's vectors grew without bound. Lower encoder.lr (now {self.lr:g}).")
            return np.vstack([means, weights.inputs[[row_of[gram] for gram in self.ngrams_]]])

        settings = self.settings() | {"window": window, "threads": threads, "pooling": None}
        table = cached_table((code.of(self), settings, context.seed, documents), self.dimensions, vectors)
        self.table_, self.ngram_table_ = np.split(table, [len(self.words_)])

    def guess(self, word: str) -> np.ndarray | None:
        grams = _ngrams(word)
        rows = [self._ngram_ids[gram] for gram in grams if gram in self._ngram_ids]
        return self.ngram_table_[rows].sum(0, dtype=np.float32) / len(grams) if rows else None

    @cached_property
    def _ngram_ids(self) -> dict[str, int]:
        return {gram: row for row, gram in enumerate(self.ngrams_)}

    def _new_weights(self, row_of: dict[str, int], seed: int) -> subwords.Weights:
        rows = [[own, *map(row_of.get, _ngrams(word))] for own, word in enumerate(self.words_)]
        shape = len(self.words_) + min(len(row_of), MOST_NGRAM_ROWS), self.dimensions
        inputs = np.random.default_rng(seed).random(shape, np.float32)
        inputs -= 0.5
        inputs *= 2 / self.dimensions
        return subwords.Weights(inputs, np.zeros((len(self.words_), self.dimensions), np.float32), *_packed(rows))

    def _learn(
        self, weights: subwords.Weights, documents: list[list[str]], window: int, seed: int, threads: int | None
    ) -> None:
        """The threads share the weights without a lock (Recht et al. 2011)."""
        known = ([self._ids[word] for word in document if word in self._ids] for document in documents)
        words, starts = _packed([ids[part] for ids in known for part in chunks(len(ids), SENTENCE_WORDS)])
        shares = np.bincount(words) / len(words)
        chances = np.sqrt(SUBSAMPLING / shares) + SUBSAMPLING / shares  # of a word to be kept
        noise = shares**self.noise_power / (shares**self.noise_power).sum()
        edges = np.unique([*starts.searchsorted(np.arange(0, len(words), TASK_WORDS)), len(starts) - 1])

        def run(epoch: int, task: tuple[int, int]) -> None:
            random, own = np.random.default_rng([seed, epoch, task[0]]), starts[task[0] : task[1] + 1]
            kept = own[0] + np.flatnonzero(random.random(own[-1] - own[0]) < chances[words[own[0] : own[-1]]])
            sentences = subwords.Sentences(
                words[kept],
                kept.searchsorted(own),
                random.integers(1, window, len(kept), endpoint=True),
                random.choice(len(noise), subwords.NEGATIVES * (len(kept) + 2), p=noise),
            )
            done = (epoch + own[[0, -1]] / len(words)) / self.epochs
            subwords.learn(weights, sentences, self.model == "cbow", *self.lr * (1 - (1 - LAST_RATE) * done))

        for epoch in progress(range(self.epochs), "Learning word vectors", unit=" epochs"):
            map_on_cores(partial(run, epoch), list(pairwise(edges)), threads)


def _packed(lists: list[list[Any]]) -> tuple[np.ndarray, np.ndarray]:
    """All their numbers, and where each list starts, followed by the end."""
    return np.fromiter(chain.from_iterable(lists), np.int32), np.cumsum([0, *map(len, lists)])


def _ngrams(word: str) -> list[str]:
    marked = f"<{word}>"
    return [marked[start : start + size] for size in NGRAM_SIZES for start in range(len(marked) - size + 1)]
