"""The protocol of a view: one way in which a text can be odd."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from tadl.batch import Batch
from tadl.component import Component, Context


class View(Component):
    """A subclass needs only `fit` and `score`, in any unit: the model standardises its scores."""

    role: ClassVar[str] = "view"
    reads_text: ClassVar[bool] = False  # and so is passed over when the user brings vectors
    reason: ClassVar[str] = ""  # is given for a flag that this view raised; "unusual <its name>" if empty

    weight: float = 1.0

    def fit(self, batch: Batch, context: Context) -> np.ndarray:
        """Learns from the normal passages, and returns their leave-one-out scores, each without its own group."""
        raise NotImplementedError

    def score(self, batch: Batch) -> np.ndarray:
        """A number for each passage. Higher is stranger."""
        raise NotImplementedError

    def applies(self, batch: Batch, context: Context) -> bool:
        return bool(batch.texts) or not self.reads_text

    def join(self, score: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The score of the earlier views, with this view's standardised scores taken in."""
        return score + self.weight * own

    def among(self, rows: np.ndarray, seed: int) -> Callable[[Batch, bool], np.ndarray] | None:
        """For a view that rests on neighbours, its standardised scores as `MultiView.views_among` describes."""
        return None


def joined(views: dict[str, View], values: dict[str, np.ndarray]) -> np.ndarray:
    """One score from the standardised `values` of some of the views, taken in their order."""
    score = np.zeros(len(next(iter(values.values()))))
    for name, own in values.items():
        score = views[name].join(score, own)
    return score
