"""Wording: how much commoner a text's words are in the language at large than in normal text.

For each distinct word, this is the log-likelihood ratio of two unigram models, as in Moore & Lewis (2010). The model
of normal text is interpolated with that of the language (Jelinek & Mercer 1980).
"""

import zlib
from itertools import chain

import numpy as np
import pandas as pd

from tadl.batch import Batch
from tadl.component import Context
from tadl.models.fusion.surprisal import Events, Surprisal
from tadl.text.language import OTHER, frequencies, languages
from tadl.text.words import words

LANGUAGE_SHARE = 0.1  # in the interpolation. It bounds what one unseen word can add at log(10)
LEAST_FREQUENCY = 1e-6  # where wordfreq's small lists end


class Wording(Surprisal):
    def fit(self, batch: Batch, context: Context) -> np.ndarray:
        self.languages_ = [language for language in languages(batch.texts) if language != OTHER]
        return super().fit(batch, context)

    def events(self, texts: list[str]) -> Events:
        by_text = [dict.fromkeys(words(text) or [""]) for text in texts]
        owners = np.repeat(np.arange(len(texts)), [len(found) for found in by_text])
        codes, vocabulary = pd.factorize(np.array(list(chain.from_iterable(by_text)), object))
        hashes = np.array([zlib.crc32(word.encode()) for word in vocabulary], np.int64)
        by_language = [[frequencies(language).get(word, 0) for word in vocabulary] for language in self.languages_]
        at_large = np.array(by_language, float).reshape(-1, len(vocabulary)).max(0, initial=LEAST_FREQUENCY)
        return Events(owners, [hashes[codes]], at_large[codes])

    def surprisal(self, events: Events, counts: list[np.ndarray], total: np.ndarray | int) -> np.ndarray:
        [word_counts] = counts
        return -np.log((1 - LANGUAGE_SHARE) * word_counts / total / events.expected + LANGUAGE_SHARE)
