"""No encoder: the user brings vectors, or the model reads the texts itself."""

import json
import math
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from tadl.batch import chunks
from tadl.encoders import Encoder
from tadl.lazy import sparse
from tadl.messages import TadlError

MOST_DENSE = 2**31  # numbers, or 8 GB, that a sparse matrix may unfold to


class NoEncoder(Encoder):
    """Takes a dense or sparse matrix with a row for each text, or a column of lists of numbers."""

    frozen: ClassVar[bool] = True

    def accept(self, values: Any) -> np.ndarray:
        vectors = _as_matrix(values)
        if len(vectors) == 0:
            return vectors
        for part in chunks(len(vectors)):
            bad = np.flatnonzero(~np.isfinite(vectors[part]).all(1))
            if len(bad):
                position = part.start + bad[0]
                raise TadlError(f"The vector at position {position} is not finite: it holds NaN or inf. Mend it.")
        self.width_ = vars(self).get("width_", vectors.shape[1])  # the first vectors are those of the fit
        if vectors.shape[1] != self.width_:
            raise TadlError(f"The vectors have {vectors.shape[1]} columns, but the fit had {self.width_}.")
        return vectors


def _as_matrix(values: Any) -> np.ndarray:
    if sparse.issparse(values):
        if math.prod(values.shape) > MOST_DENSE:
            raise TadlError(f"A sparse matrix of shape {values.shape} is too large to make dense. Reduce its columns.")
        values = values.astype(np.float32).toarray()
    try:
        if getattr(values, "ndim", 1) == 1 and isinstance(values, Iterable):  # a file's cells hold lists as JSON
            values = [json.loads(row) if isinstance(row, str) else row for row in values]
        matrix = np.asarray(values)
        if not np.iscomplexobj(matrix) and (len(matrix) == 0 or (matrix.ndim == 2 and matrix.shape[1])):
            return np.require(matrix, np.float32, requirements=["C", "W"])
    except (TypeError, ValueError):
        pass
    raise TadlError("encoder=none takes a matrix of real numbers, a row for each text. For texts, name an encoder.")
