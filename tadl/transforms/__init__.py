"""Transforms reshape vectors, from statistics of the training normals alone."""

from typing import ClassVar

import numpy as np

from tadl.component import Component, Context


class Transform(Component):
    """The base of every transform. A subclass needs only `transform`, and `fit` if it learns from the vectors."""

    role: ClassVar[str] = "transform"

    def fit(self, vectors: np.ndarray, context: Context) -> None:
        """Learn from the normal vectors."""

    def transform(self, vectors: np.ndarray) -> np.ndarray:
        """A float32 row for each row."""
        raise NotImplementedError


class Identity(Transform):
    """Leaves the vectors as the encoder gives them."""

    def transform(self, vectors: np.ndarray) -> np.ndarray:
        return vectors
