"""Isolation forest (Liu et al. 2008). Score: 2^(-mean depth / the depth expected by chance).

scikit-learn grows the trees. They are kept as plain arrays, which need no pickle and outlive its versions.
"""

from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest

from tadl.batch import Batch
from tadl.component import Context, Count
from tadl.models import Model


class IForest(Model):
    """An isolation forest of `trees` trees, each grown on `samples` rows."""

    trees: Count
    samples: Count

    def fit(self, batch: Batch, context: Context) -> None:
        samples = min(self.samples, len(batch))
        forest = IsolationForest(n_estimators=self.trees, max_samples=samples, random_state=context.seed)
        trees = [estimator.tree_ for estimator in forest.fit(batch.vectors).estimators_]
        self.roots_ = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        self.features_ = np.concatenate([tree.feature for tree in trees]).clip(0)
        self.thresholds_ = np.concatenate([tree.threshold for tree in trees])
        self.children_ = np.concatenate([root + _children(tree) for root, tree in zip(self.roots_, trees, strict=True)])
        depths = [tree.compute_node_depths() - 1 + _expected_depth(tree.n_node_samples) for tree in trees]
        self.depths_ = np.concatenate(depths) / max(1, _expected_depth(np.array(samples)).item())

    def score(self, batch: Batch) -> np.ndarray:
        nodes = np.tile(self.roots_, (len(batch), 1))
        for _ in range(self.samples.bit_length()):  # a tree is at most log2(samples) deep
            values = np.take_along_axis(batch.vectors, self.features_[nodes], 1)
            nodes = self.children_[nodes, (values > self.thresholds_[nodes]).astype(int)]
        return 2 ** -self.depths_[nodes].mean(1)


def _children(tree: Any) -> np.ndarray:
    """Each node's left and right child. A leaf leads to itself."""
    children = np.stack([tree.children_left, tree.children_right], 1)
    return np.where(children < 0, np.arange(len(children))[:, None], children)


def _expected_depth(count: np.ndarray) -> np.ndarray:
    """c(n) of the paper's equation 1: the mean depth of a failed search in a binary tree of so many rows."""
    harmonic = np.log(np.maximum(count - 1, 1)) + np.euler_gamma
    return np.where(count > 2, 2 * harmonic - 2 * (count - 1) / count, count - 1)
