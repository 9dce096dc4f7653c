"""Doubt: how far a text is from belonging clearly to one kind of normal text.

Anomalies that lie near normal text tend to fall between its kinds. The learner predicts a text's kind, and doubt is the
highest prediction, negated, as with the maximum softmax of Hendrycks & Gimpel (2017). The kinds are clusters, at
several grains, and the user's categories if there are any.

A text fits the clusters that it helped to shape too well. So each half of the normal texts starts clusters of its own,
by which the other half is judged. A new text is judged by both.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from tadl.batch import Batch, first_rows
from tadl.component import Context
from tadl.compute.clustering import FITS_NO_KIND, LEAST_CLUSTER, kmeans
from tadl.lazy import pd
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View
from tadl.models.learner import MOST_SAMPLED, Learner, Lesson

GRAINS = (6, 15, 40, 100)  # clusters in each clustering
KMEANS_ROUNDS = 6
RELABELLINGS = 2  # by the learner's own predictions, which moves the borders to where texts are few
# With hundreds of outputs, the slopes of words could be solved for which text holds which.
KERNEL = {"sharpness": 1.7, "penalty": 0.2, "words": 0}
DISTRUST_RATE = 3.0  # a text's say in the clusters shrinks by a factor of e³ for each standard deviation of distrust
FEW_TEXTS, ENOUGH_TEXTS = 250, 400  # for that rate. Among fewer, the oddest are often all there is of a small topic
LEAST_SPREAD = 0.01  # of a doubt over the normal texts. With less, they are all alike and it tells nothing
CATEGORY_WEIGHT, CLUSTER_WEIGHT = 3.0, 0.6  # where every text has a category


class Doubt(View):
    reason: ClassVar[str] = FITS_NO_KIND

    learner_: Learner
    starts_: np.ndarray  # each clustering's first output. The categories follow the last, and then the blanks
    weights_: np.ndarray  # of the clusters' doubt and of the categories', each over its standard deviation

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        categories, seed = batch.categories_or_blanks, context.seed
        sample = _sample(batch.groups, categories, seed)
        halves = np.random.default_rng(seed).permutation(batch.groups.max() + 1)[batch.groups] % 2
        grains = [max(1, min(grain, len(sample) // LEAST_CLUSTER)) for grain in GRAINS]
        self.starts_ = np.cumsum([0, *grains, *grains])
        rate = np.interp(len(sample), [FEW_TEXTS, ENOUGH_TEXTS], [0, DISTRUST_RATE])
        trust = np.exp(-rate * batch.distrust[sample, None])

        def teach(lesson: Lesson) -> np.ndarray:
            clusters = _clusters(lesson, grains, halves[sample], trust, seed)
            return np.hstack([trust * clusters, _one_hot(categories[sample], categories.max() + 2)])

        self.learner_ = Learner(**KERNEL)
        by_halves, by_categories = self._doubts(batch, self.learner_.fit(batch, sample, teach))
        doubts = np.column_stack([by_halves[np.arange(len(batch)), 1 - halves], by_categories])

        labelled = np.mean(categories >= 0) if len(np.unique(categories[categories >= 0])) > 1 else 0
        weights = np.array([1 + labelled * (CLUSTER_WEIGHT - 1), labelled * CATEGORY_WEIGHT])
        spreads = doubts.std(0)
        self.weights_ = np.divide(weights, spreads, np.zeros(2), where=spreads > LEAST_SPREAD)
        self.gain_ = float((doubts @ self.weights_).std())
        return doubts @ self.weights_

    def score(self, batch: Reading) -> np.ndarray:
        by_halves, by_categories = self._doubts(batch, self.learner_.predict(batch))
        return self.weights_ @ [(by_halves[:, 0] + by_halves[:, 1]) / 2, by_categories]

    def categorise(self, batch: Batch) -> np.ndarray:
        return np.concatenate([*map(self._likeliest, self.learner_.predict(batch))])

    def _likeliest(self, predictions: np.ndarray) -> np.ndarray:
        categories = predictions[:, self.starts_[-1] : -1]
        return categories.argmax(1) if categories.size else np.full(len(predictions), -1)

    def _doubts(self, batch: Reading, predictions: Iterator[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """By each half's clusters, and by the categories. It notes the likeliest category, for later views."""
        by_halves, by_categories, likeliest = [], [], []
        for block in predictions:
            clusters, categories, blank = block[:, : self.starts_[-1]], block[:, self.starts_[-1] : -1], block[:, -1]
            highest = np.maximum.reduceat(clusters, self.starts_[:-1], 1)
            by_halves.append(-highest.reshape(len(block), 2, len(GRAINS)).sum(2))
            by_categories.append(-categories.max(1, initial=0) - blank)  # a blank may stand for any category
            likeliest.append(self._likeliest(block))
        batch.likeliest = np.concatenate(likeliest)
        return np.concatenate(by_halves), np.concatenate(by_categories)


def _sample(groups: np.ndarray, categories: np.ndarray, seed: int) -> np.ndarray:
    """A row of each group. If they are too many, the categories take turns, so that rare ones are kept."""
    labelled_first = np.argsort(categories < 0, kind="stable")
    shuffled = np.random.default_rng(seed).permutation(labelled_first[first_rows(groups[labelled_first])])
    turns = pd.Series(shuffled).groupby(categories[shuffled]).cumcount().to_numpy()
    return np.sort(shuffled[np.argsort(turns, kind="stable")[:MOST_SAMPLED]])


def _clusters(lesson: Lesson, grains: list[int], halves: np.ndarray, trust: np.ndarray, seed: int) -> np.ndarray:
    """Targets for all texts, by each half at each grain. K-means labels the half, and the learner spreads that."""
    starts = [_start(lesson.directions, halves == half, grain, seed + grain) for half in (0, 1) for grain in grains]
    targets, edges = np.hstack(starts), np.cumsum([each.shape[1] for each in starts])[:-1]
    for _ in range(1 + RELABELLINGS):
        predictions = np.hsplit(lesson.left_out(trust * targets), edges)
        targets = np.hstack([_one_hot(each.argmax(1), each.shape[1]) for each in predictions])
    return targets


def _start(directions: np.ndarray, is_shaper: np.ndarray, count: int, seed: int) -> np.ndarray:
    labels = np.zeros(len(directions), int)
    if np.count_nonzero(is_shaper) >= count:
        labels[is_shaper] = kmeans(directions[is_shaper], count, KMEANS_ROUNDS, seed)[1]
    return _one_hot(labels, count) * is_shaper[:, None]


def _one_hot(labels: np.ndarray, count: int) -> np.ndarray:
    """A label of -1 takes the last column."""
    return np.eye(count, dtype=np.float32)[labels]
