"""Wording: how much commoner a text's words are in the language at large than in normal text.

For each distinct word, this is the log-likelihood ratio of two unigram models, as in Moore & Lewis (2010). The model
of normal text is interpolated with that of the language (Jelinek & Mercer 1980).
"""

import numpy as np

from tadl.component import Context
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.surprisal import Events, Surprisal
from tadl.text.language import OTHER, frequencies, languages
from tadl.text.words import word_hashes

LANGUAGE_SHARE = 0.1  # in the interpolation. It bounds what one unseen word can add at log(10)
LEAST_FREQUENCY = 1e-6  # where wordfreq's small lists end


class Wording(Surprisal):
    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        self.languages_ = [language for language in languages(batch.texts) if language != OTHER]
        return super().fit(batch, context)

    def events(self, texts: list[str]) -> Events:
        found = word_hashes(texts)
        by_language = [[frequencies(each).get(word, 0) for word in found.vocabulary] for each in self.languages_]
        at_large = np.array(by_language, float).reshape(-1, len(found.vocabulary)).max(0, initial=LEAST_FREQUENCY)
        return Events(found.owners, [found.hashes], at_large[found.codes])

    def surprisal(self, events: Events, counts: list[np.ndarray], total: np.ndarray | int) -> np.ndarray:
        [word_counts] = counts
        return -np.log((1 - LANGUAGE_SHARE) * word_counts / total / events.expected + LANGUAGE_SHARE)
