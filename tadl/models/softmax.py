"""The doubt of a classifier of the categories, from its logits f.

Maximum softmax (Hendrycks & Gimpel 2017): -log max_c softmax(f)_c, which ranks texts as the probability does.
Energy (Liu et al. 2020): -log Σ_c exp(f_c).
"""

import warnings
from typing import ClassVar, Literal

import numpy as np
from scipy.special import logsumexp

from tadl.batch import Batch
from tadl.component import Context, Count, Positive
from tadl.compute.clustering import FITS_NO_KIND, kinds_of
from tadl.compute.statistics import CONSTANT_BELOW
from tadl.messages import TadlError
from tadl.models import Model

MOST_ITERATIONS = 300


class Softmax(Model):
    """A logistic regression on the vectors. With encoder=tuned it is the last layer of a fine-tuned classifier.

    rule: "msp" is the maximum softmax probability, and "energy" the energy.
    inverse_penalty: scikit-learn's C, for vectors whose mean squared distance from their mean is 1.
    clusters: the most that stand in for the categories, where there are none or nearly all texts have the same.
    """

    uses_categories: ClassVar[bool] = True
    reason: ClassVar[str] = FITS_NO_KIND

    rule: Literal["msp", "energy"]
    inverse_penalty: Positive
    clusters: Count

    def fit(self, batch: Batch, context: Context) -> None:
        from sklearn.linear_model import LogisticRegression  # slow to import, and only a fit needs it

        rows, kinds, self.categories_ = kinds_of(batch, self.clusters, context.seed)
        if not kinds.any():
            raise TadlError("A classifier needs two kinds of normal text. Give more texts, or raise model.clusters.")
        self.mean_ = batch.vectors.mean(0)
        spread = max(np.sqrt(batch.vectors.var(0).sum()), CONSTANT_BELOW)
        classifier = LogisticRegression(C=self.inverse_penalty, max_iter=MOST_ITERATIONS)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")  # few texts of each are no mistake
            classifier.fit((batch.vectors[rows] - self.mean_) / spread, kinds)
        slopes, biases = classifier.coef_.astype(np.float64) / spread, classifier.intercept_
        if len(slopes) == 1:  # two classes get one logit, which is the difference of theirs
            slopes, biases = np.vstack([-slopes, slopes]) / 2, np.hstack([-biases, biases]) / 2
        self.slopes_, self.biases_ = slopes, biases

    def score(self, batch: Batch) -> np.ndarray:
        logits = self._logits(batch)
        return logsumexp(logits, 1) - logits.max(1) if self.rule == "msp" else -logsumexp(logits, 1)

    def categorise(self, batch: Batch) -> np.ndarray:
        return self.categories_[self._logits(batch).argmax(1)]

    def _logits(self, batch: Batch) -> np.ndarray:
        return (batch.vectors - self.mean_) @ self.slopes_.T + self.biases_
