"""Syntax: a text's distance to its neighbours in a middle layer of the encoder, which holds how a thing is said."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from tadl.component import Context
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View
from tadl.models.fusion.views.meaning import distance_to_neighbours


class Syntax(View):
    reason: ClassVar[str] = "unusual phrasing"

    middle_: np.ndarray  # of the training rows

    def applies(self, batch: Reading, context: Context) -> bool:
        return len(batch.middle) > 0

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        self.middle_ = batch.middle
        return self.score(batch)

    def score(self, batch: Reading) -> np.ndarray:
        return distance_to_neighbours(batch.middle, self._bank, batch.neighbours)

    @cached_property
    def _bank(self) -> np.ndarray:
        return self.middle_.astype(np.float32)  # NumPy is slow in half precision
