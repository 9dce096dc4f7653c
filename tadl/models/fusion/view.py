"""The protocol of a view: one way in which a text can be odd."""

from typing import ClassVar

import numpy as np

from tadl.component import Component, Context
from tadl.models.fusion.reading import Reading


class View(Component):
    """A subclass needs only `fit` and `score`, in any unit: the model standardises its scores."""

    role: ClassVar[str] = "view"
    reads_text: ClassVar[bool] = False  # and so is passed over when the user brings vectors
    corrects: ClassVar[bool] = False  # only adjusts the other views, and so is never the cause of a flag
    reason: ClassVar[str] = ""  # is given for a flag that this view raised; "unusual <its name>" if empty

    weight: float = 1.0

    gain_: float = 1.0  # on the weight, for a view whose worth depends on the training texts

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        """Learns from the normal texts, and returns their leave-one-out scores, each without its own group."""
        raise NotImplementedError

    def score(self, batch: Reading) -> np.ndarray:
        """A number for each text. Higher is stranger."""
        raise NotImplementedError

    def applies(self, batch: Reading, context: Context) -> bool:
        return bool(batch.texts) or not self.reads_text

    def join(self, score: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The score of the earlier views, with this view's standardised scores taken in."""
        return score + self.weight * self.gain_ * own
