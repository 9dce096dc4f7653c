"""Centre: the distance to the mean of normal text, which a few anomalies in training hardly move."""

from typing import ClassVar

import numpy as np

from tadl.batch import chunks
from tadl.component import Context
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View


class Centre(View):
    reason: ClassVar[str] = "unusual meaning"

    mean_: np.ndarray

    def applies(self, batch: Reading, context: Context) -> bool:
        """Many narrow topics have no centre that means anything."""
        return batch.breadth > 0

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        self.gain_, self.mean_ = batch.breadth, batch.vectors.mean(0)
        return self.score(batch) * len(batch) / (len(batch) - 1)  # without a text, the mean is that much farther

    def score(self, batch: Reading) -> np.ndarray:
        return np.concatenate([np.linalg.norm(batch.vectors[part] - self.mean_, axis=1) for part in chunks(len(batch))])
