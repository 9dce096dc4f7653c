"""Transforms reshape vectors, from statistics of the training normals alone."""

from typing import ClassVar

import numpy as np

from tadl.component import Component, Context


class Transform(Component):
    role: ClassVar[str] = "transform"

    def fit(self, vectors: np.ndarray, context: Context) -> None:
        """Learn from the normal vectors."""

    def transform(self, vectors: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Identity(Transform):
    def transform(self, vectors: np.ndarray) -> np.ndarray:
        return vectors
