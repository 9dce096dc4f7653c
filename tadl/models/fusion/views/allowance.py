"""Allowance: a correction for kinds of normal text that look odd in every view, the shortest and a second language.

It is a regression of the score's upper tail on those traits, by asymmetric least squares (Newey & Powell 1987).
"""

from typing import ClassVar

import numpy as np

from tadl.component import Context
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View
from tadl.text.language import OTHER, frequencies, languages
from tadl.text.words import word_hashes

SHORT = 0.5  # the quantile of the normal lengths below which shortness begins
EXPECTILE, ROUNDS = 0.9, 10  # in the tail, as the threshold is. Farther out, the few oddest texts would decide it
OUTLYING = 5  # standard deviations, beyond which a score counts no more, as it may be an anomaly's
PENALTY = 0.02  # of the ridge: a kind needs some texts before it is allowed for


class Allowance(View):
    reads_text: ClassVar[bool] = True
    corrects: ClassVar[bool] = True

    lengths_: list[float]  # of the shortest normal text and at SHORT, as logarithms
    languages_: list[str]  # commonest first
    slopes_: np.ndarray

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        self.lengths_ = np.quantile(_log_lengths(batch.texts), [0, SHORT]).tolist()
        self.languages_ = [language for language in languages(batch.texts) if language != OTHER]
        traits = self._traits(batch.texts)
        self.slopes_ = _tail_slopes(traits, batch.score.clip(max=batch.score.mean() + OUTLYING * batch.score.std()))
        self.slopes_[0] = max(0, self.slopes_[0])  # shortness is never held against a text
        correction = -traits @ self.slopes_
        self.gain_ = float(correction.std())  # which undoes the standardising
        return correction

    def score(self, batch: Reading) -> np.ndarray:
        return -self._traits(batch.texts) @ self.slopes_

    def _traits(self, texts: list[str]) -> np.ndarray:
        """A column for each, from 0 for most texts to 1."""
        shortest, short = self.lengths_
        shortness = (short - _log_lengths(texts).clip(shortest, short)) / (short - shortest or 1)
        return np.column_stack([shortness, *self._other_languages(texts)])

    def _other_languages(self, texts: list[str]) -> list[np.ndarray]:
        """For each language but the first, the share of a text's words that are commonest in it."""
        if len(self.languages_) < 2:
            return []
        found = word_hashes(texts)
        by_language = [[frequencies(each).get(word, 0) for word in found.vocabulary] for each in self.languages_]
        home, sizes = np.argmax(by_language, 0)[found.codes], np.bincount(found.owners)
        return [np.bincount(found.owners, home == each) / sizes for each in range(1, len(self.languages_))]


def _log_lengths(texts: list[str]) -> np.ndarray:
    return np.log1p([len(text) for text in texts])


def _tail_slopes(traits: np.ndarray, scores: np.ndarray) -> np.ndarray:
    design = np.column_stack([np.ones(len(traits)), traits])
    ridge, weights = np.diag([0, *[PENALTY] * traits.shape[1]]), np.ones(len(traits))
    for _ in range(ROUNDS):
        coefficients = np.linalg.solve(design.T * weights @ design + ridge, design.T * weights @ scores)
        weights = np.where(scores > design @ coefficients, EXPECTILE, 1 - EXPECTILE)
    return coefficients[1:]
