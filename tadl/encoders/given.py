"""No encoder: the user brings vectors, or the model reads the texts itself."""

import json
from typing import Any, ClassVar

import numpy as np

from tadl.batch import chunks
from tadl.encoders import Encoder
from tadl.messages import TadlError


class NoEncoder(Encoder):
    frozen: ClassVar[bool] = True

    def accept(self, values: Any) -> np.ndarray:
        try:
            if not (hasattr(values, "shape") and len(values.shape) == 2):
                values = [json.loads(row) if isinstance(row, str) else row for row in values]
            vectors = np.require(np.asarray(values, np.float32), requirements=["C", "W"])
        except (TypeError, ValueError):
            vectors = np.empty(1, np.float32)
        if len(vectors) == 0:
            return vectors
        if vectors.ndim != 2 or vectors.shape[1] == 0:
            raise TadlError("encoder=none takes a matrix of numbers, a row a text. For texts, name an encoder.")
        for part in chunks(len(vectors), 65536):
            if len(bad := np.flatnonzero(~np.isfinite(vectors[part]).all(1))):
                raise TadlError(f"The vector at position {part.start + bad[0]} is not finite. Remove or mend it.")
        if vectors.shape[1] != vars(self).setdefault("width_", vectors.shape[1]):
            raise TadlError(f"The vectors have {vectors.shape[1]} columns, but the fit had {vars(self)['width_']}.")
        return vectors
