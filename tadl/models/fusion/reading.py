"""What the views get: texts in their plain form, with what is already known of them."""

from dataclasses import dataclass, field

import numpy as np

from tadl.batch import Batch
from tadl.models.multiview import Views


@dataclass(kw_only=True)
class Reading(Batch):
    """A row is a whole document, if training had long ones, and otherwise a passage."""

    passages: Batch  # those that the rows were made from
    distances: np.ndarray  # rising, to the nearest normal texts outside the row's own group
    neighbours: np.ndarray  # their rows in the training reading
    views: Views = field(default_factory=dict)  # those that come earlier, standardised
    score: np.ndarray  # and their joined score
    likeliest: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # category, from the doubt view

    # Of the training reading alone; see distrust.py.
    breadth: float = 0.0
    distrust: np.ndarray = field(default_factory=lambda: np.empty(0))
