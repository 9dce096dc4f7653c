"""A floor under the corrected score, which keeps a part of the false alarms for the texts that the fit finds odd.

Two ordinary texts that are marked as anomalies lift many normal ones, and the threshold with them. Without the floor,
plain outliers would no longer reach it.
"""

from typing import Self

import numpy as np

from tadl.component import Component
from tadl.compute.statistics import unit_of

P_VALUES = np.array([0.15, 0.1, 0.05, 0.02, 0.005, 0])  # at which the two scales are tied together


class Floor(Component):
    first_: np.ndarray  # rising scores of the first stage
    corrected_: np.ndarray  # and the least that each is worth
    slope_: float  # beyond the last

    def fit(self, first: np.ndarray, corrected: np.ndarray, discount: float) -> Self:
        """From normal scores. A first score is worth the corrected one whose p-value is `discount` times its own."""
        self.first_, self.corrected_ = np.quantile(first, 1 - P_VALUES / discount), np.quantile(corrected, 1 - P_VALUES)
        self.slope_ = unit_of(corrected)[1] / unit_of(first)[1]
        return self

    def under(self, first: np.ndarray) -> np.ndarray:
        beyond = (first - self.first_[-1]).clip(0)
        return np.interp(first, self.first_, self.corrected_, left=-np.inf) + self.slope_ * beyond
