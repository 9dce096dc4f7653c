"""The one learner, for clusters, categories, a batch and known anomalies alike: a kernel ridge regression.

The kernel of two texts adds a term for their vectors, one for their words and one for their views:

    exp(sharpness·(cos - 1)) + trend·cos + words·(cosine of their tf-idf) + views·(inner product of their views).

It is solved exactly for a bounded sample of the texts, so its time is linear in their number. Leaving a text out has a
closed form (Allen 1974), and so every text gets a prediction that its own target had no part in.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tadl.batch import Batch, chunks, first_rows, sample_rows
from tadl.component import Component, NonNegative, Positive
from tadl.compute.statistics import unit_length
from tadl.lazy import pd, sparse
from tadl.models.vocabulary import Vocabulary

MOST_SAMPLED = 4000  # texts. The solution's time is cubic in them, and this takes about a second
TEXTS_PER_BLOCK = 1024  # whose rows of the kernel are held at once
MIDDLE_SHARE = 0.6  # of the middle layer beside the last, in a text's vector
WIDEST_VIEW = 4  # standard deviations, so that no one text decides a view's slope


class Features(NamedTuple):
    directions: np.ndarray  # centred vectors of unit length
    words: sparse.csr_array | None
    views: np.ndarray


class Lesson(NamedTuple):
    """What a teacher may use to choose the targets. Each array has a row for each text of the sample."""

    directions: np.ndarray
    left_out: Callable[[np.ndarray], np.ndarray]  # from a column of targets for each output to their predictions


class Learner(Component):
    sharpness: Positive = 2.0
    trend: NonNegative = 0.0
    words: NonNegative = 0.3
    views: NonNegative = 0.0
    penalty: Positive = 0.3
    unit_length: bool = True  # whether a centred vector is scaled to it

    mean_: np.ndarray  # of the vectors
    middle_mean_: np.ndarray  # and of the middle layer; empty if there is none
    vocabulary_: Vocabulary
    directions_: np.ndarray  # of the sample
    # A column for each output. The last three are sums over the sample, which therefore keeps no text's words.
    weights_: np.ndarray
    trend_slopes_: np.ndarray
    word_slopes_: np.ndarray
    view_slopes_: np.ndarray

    def fit(
        self, batch: Batch, sample: np.ndarray, teach: Callable[[Lesson], np.ndarray], views: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Learns the targets that `teach` gives for the `sample`, whose rows must be of distinct groups.

        Returns the predictions for all of the batch in blocks, each text's as if the sample had lacked its group.
        """
        taught, views = batch.take(sample), _or_no_columns(views, batch)
        self.mean_, self.middle_mean_ = means_of(taught)
        self.vocabulary_ = Vocabulary().fit(taught.texts if self.words else [])
        features = self._features(taught, views[sample])
        inverse = _inverse(self._kernel(features, features), self.penalty)
        diagonal = inverse.diagonal()[:, None]

        targets = teach(Lesson(features.directions, lambda each: each - inverse @ _single(each) / diagonal))
        self.directions_, self.weights_ = features.directions, inverse @ _single(targets)
        self.trend_slopes_ = self.trend * features.directions.T @ self.weights_
        # Rounded, as exact sums of a few known weights would tell which texts they came from.
        word_sums = self.weights_[:0] if features.words is None else features.words.T @ self.weights_
        self.word_slopes_ = (self.words * word_sums).astype(np.float16)
        self.view_slopes_ = self.views * features.views.T @ self.weights_

        def left_out(rows: np.ndarray) -> np.ndarray:
            own = pd.Index(taught.groups).get_indexer(batch.groups[rows])
            # A sampled text's row of the kernel is known, unless leaving it out changes the weights of its words.
            is_known = (sample[own] == rows) & (not self.words)
            is_seen = (own >= 0) & ~is_known
            predictions = np.empty((len(rows), targets.shape[1]), np.float32)
            predictions[is_known] = targets[own[is_known]] - self.weights_[own[is_known]] / diagonal[own[is_known]]
            if len(new := rows[own < 0]):
                predictions[own < 0] = self._predict(self._features(batch.take(new), views[new]))
            if len(seen := rows[is_seen]):
                kernel = self._kernel(self._features(batch.take(seen), views[seen], are_taught=True), features)
                predictions[is_seen] = _without_rows(own[is_seen], kernel, inverse, self.weights_)
            return predictions

        return (left_out(np.arange(len(batch))[part]) for part in chunks(len(batch), TEXTS_PER_BLOCK))

    def predict(self, batch: Batch, views: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """In blocks, as there may be an output for each of a thousand categories."""
        views = _or_no_columns(views, batch)
        for part in chunks(len(batch), TEXTS_PER_BLOCK):
            block = batch if len(batch) <= TEXTS_PER_BLOCK else batch.take(np.arange(len(batch))[part])
            yield self._predict(self._features(block, views[part]))

    def cosines(self, batch: Batch) -> np.ndarray:
        """Of each text with each of the sample, as the kernel has them."""
        return self._directions(batch) @ self.directions_.T

    def _predict(self, features: Features) -> np.ndarray:
        predictions = self._closeness(features.directions, self.directions_, trend=0) @ self.weights_
        if self.trend:
            predictions += features.directions @ self.trend_slopes_
        if features.words is not None:
            predictions += features.words @ self._word_slopes
        if self.views:
            predictions += features.views @ self.view_slopes_
        return predictions

    @cached_property
    def _word_slopes(self) -> np.ndarray:
        return self.word_slopes_.astype(np.float32)

    def _features(self, batch: Batch, views: np.ndarray, are_taught: bool = False) -> Features:
        words = self.vocabulary_.weigh(batch.texts or [""] * len(batch), are_taught) if self.words else None
        views = views.clip(-WIDEST_VIEW, WIDEST_VIEW) if self.views else views[:, :0]
        return Features(self._directions(batch), words, views.astype(np.float32))

    def _directions(self, batch: Batch) -> np.ndarray:
        if self.unit_length:
            return directions(batch, self.mean_, self.middle_mean_)
        return (batch.vectors - self.mean_).astype(np.float32)

    def _kernel(self, rows: Features, columns: Features) -> np.ndarray:
        kernel = self._closeness(rows.directions, columns.directions, self.trend)
        if rows.words is not None and columns.words is not None:
            kernel += (self.words * rows.words @ columns.words.T).toarray()
        if self.views:
            kernel += self.views * rows.views @ columns.views.T
        return kernel

    def _closeness(self, rows: np.ndarray, columns: np.ndarray, trend: float) -> np.ndarray:
        cosines = rows @ columns.T
        linear = trend * cosines if trend else None
        cosines -= 1  # in place, as fresh memory costs more than the arithmetic
        closeness = np.exp(np.multiply(cosines, self.sharpness, cosines), cosines)
        return closeness if linear is None else np.add(closeness, linear, closeness)


def means_of(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    return batch.vectors.mean(0), _or_no_columns(batch.middle, batch).mean(0, dtype=np.float32)


def directions(batch: Batch, mean: np.ndarray, middle_mean: np.ndarray) -> np.ndarray:
    """Each text's last and middle layer, centred and joined in one vector of unit length."""
    middle = MIDDLE_SHARE * unit_length(_or_no_columns(batch.middle, batch) - middle_mean)
    return unit_length(np.concatenate([unit_length((batch.vectors - mean).astype(np.float32)), middle], 1))


def sample_both(groups: np.ndarray, other_groups: np.ndarray, seed: int) -> np.ndarray:
    """A sample of two joined batches, in which each may fill half. One row stands for its group."""
    rows, others = first_rows(groups), len(groups) + first_rows(other_groups)
    others = others[sample_rows(len(others), max(MOST_SAMPLED // 2, MOST_SAMPLED - len(rows)), seed)]
    return np.concatenate([rows[sample_rows(len(rows), MOST_SAMPLED - len(others), seed)], others])


def _or_no_columns(matrix: np.ndarray | None, batch: Batch) -> np.ndarray:
    return np.empty((len(batch), 0), np.float32) if matrix is None or not len(matrix) else matrix


def _inverse(kernel: np.ndarray, penalty: float) -> np.ndarray:
    from scipy.linalg import inv  # slow to import, and only a fit needs it

    kernel[np.diag_indices_from(kernel)] += penalty
    return inv(kernel, overwrite_a=True, check_finite=False, assume_a="pos")


def _without_rows(rows: np.ndarray, kernel: np.ndarray, inverse: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Predictions, each without one of the sample's `rows`. Removing a row is a change of rank one."""
    shares = np.einsum("ij,ij->i", kernel, inverse[rows]) / inverse[rows, rows]
    return kernel @ weights - shares[:, None] * weights[rows]


def _single(array: np.ndarray) -> np.ndarray:
    """A product with a matrix of doubles would make a copy of the kernel in doubles."""
    return array.astype(np.float32, copy=False)
