"""Pretrained: a text's distance to its neighbours as the encoder saw them before it was tuned.

Tuning keeps what tells the kinds of normal text apart, and forgets much of what sets all of them apart from other text.
"""

from functools import cached_property
from typing import ClassVar

import numpy as np

from tadl.component import Context
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View
from tadl.models.fusion.views.meaning import distance_to_neighbours


class Pretrained(View):
    reason: ClassVar[str] = "unusual meaning"

    vectors_: np.ndarray  # of the training rows

    def applies(self, batch: Reading, context: Context) -> bool:
        return context.frozen_width > 0

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        self.vectors_ = batch.vectors[:, : context.frozen_width].astype(np.float16)
        return self.score(batch)

    def score(self, batch: Reading) -> np.ndarray:
        return distance_to_neighbours(batch.vectors[:, : self._bank.shape[1]], self._bank, batch.neighbours)

    @cached_property
    def _bank(self) -> np.ndarray:
        return self.vectors_.astype(np.float32)
