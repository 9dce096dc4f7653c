"""Sparsity: how far apart a text's neighbours are themselves, as in the local outlier factor (Breunig et al. 2000).

A distance means less where they are far apart too. So the view is high for a text beside a crowd.
"""

from typing import ClassVar

import numpy as np

from tadl.component import Context
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View
from tadl.models.fusion.views.meaning import rank_weights

NEIGHBOURS = 10  # enough for a steady mean, and few enough to stay local


class Sparsity(View):
    corrects: ClassVar[bool] = True

    spacings_: np.ndarray  # each training row's mean distance to its own neighbours

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        self.spacings_ = (batch.distances @ rank_weights(batch.distances.shape[1])).astype(np.float32)
        return self.score(batch)

    def score(self, batch: Reading) -> np.ndarray:
        return -self.spacings_[batch.neighbours[:, :NEIGHBOURS]].mean(1)
