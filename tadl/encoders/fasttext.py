"""fastText (Bojanowski et al. 2017), trained by the official package. Unseen words use their n-grams."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from tadl.component import Count, Positive
from tadl.encoders.word_vectors import LearntVectors
from tadl.messages import TadlError, excerpt, import_extra, log
from tadl.storage import code
from tadl.storage.cache import cached_table

NGRAM_SIZES = range(3, 7)  # fastText's default
LEAST_SHARING = 3  # words that hold an n-gram. A rarer one can tell little of a new word, and is not kept
SUBSAMPLING = 1e-3  # of frequent words: gensim's default, which the 2024 paper ran
MOST_BUCKETS, BUCKETS_PER_WORD = 2_000_000, 20  # fastText's default, and about the n-grams that a word has
# With under ten threads, fastText 0.9.3 leaves most of its matrix uninitialised. Only a large matrix in a new
# process is sure to start as zeros, and not as NaNs. A process of its own also lets Ctrl-C stop the training.
LEAST_WEIGHTS = 10_000_000
_TRAIN = """
import fasttext, json, sys
corpus, options, saved = json.loads(sys.argv[1])
fasttext.train_unsupervised(corpus, verbose=0, **options).save_model(saved)
"""


class FastText(LearntVectors):
    """fastText word vectors, learnt on the training text. It has the settings of `LearntVectors`, and these.

    model, epochs, lr: fastText's own.
    threads: more than one is faster, but gives different vectors each time.
    """

    model: Literal["cbow", "skipgram"]
    epochs: Count
    lr: Positive
    threads: Count

    def train(self, documents: list[list[str]], window: int, seed: int) -> None:
        fasttext = import_extra("fasttext")
        shared = Counter(gram for word in self.words_ for gram in set(_ngrams(word)))
        self.ngrams_ = sorted(gram for gram, count in shared.items() if count >= LEAST_SHARING)
        buckets = min(MOST_BUCKETS, BUCKETS_PER_WORD * len(self.words_))
        options = {
            "model": self.model,
            "dim": self.dimensions,
            "epoch": self.epochs,
            "lr": self.lr,
            "ws": window,
            "minCount": self.min_count,
            "t": SUBSAMPLING,
            "bucket": max(buckets, LEAST_WEIGHTS // self.dimensions),
            "thread": self.threads,
        }

        def vectors() -> np.ndarray:
            log.info(f"Training fastText on {sum(map(len, documents)):,} words for {self.epochs} epochs.")
            with tempfile.TemporaryDirectory() as folder:
                corpus = Path(folder, "corpus.txt")
                corpus.write_text("".join(" ".join(document) + "\n" for document in documents), encoding="utf-8")
                saved = str(Path(folder, "model.bin"))
                job = json.dumps([str(corpus), options, saved])
                done = subprocess.run([sys.executable, "-P", "-c", _TRAIN, job], capture_output=True, text=True)
                if done.returncode:
                    raise TadlError(
                        f"fastText stopped ({excerpt(done.stderr[-80:])}). Lower encoder.lr, or free space."
                    )
                model = fasttext.load_model(saved)
            grams = [model.get_input_vector(model.get_subword_id(gram)) for gram in self.ngrams_]
            return np.stack([*map(model.get_word_vector, self.words_), *grams])

        table = cached_table((code.of(self), options, documents), self.dimensions, vectors)
        self.table_, self.ngram_table_ = np.split(table, [len(self.words_)])

    def guess(self, word: str) -> np.ndarray | None:
        grams = _ngrams(word)
        rows = [self._ngram_ids[gram] for gram in grams if gram in self._ngram_ids]
        return self.ngram_table_[rows].sum(0, dtype=np.float32) / len(grams) if rows else None

    @cached_property
    def _ngram_ids(self) -> dict[str, int]:
        return {gram: row for row, gram in enumerate(self.ngrams_)}


def _ngrams(word: str) -> list[str]:
    marked = f"<{word}>"
    return [marked[start : start + size] for size in NGRAM_SIZES for start in range(len(marked) - size + 1)]
