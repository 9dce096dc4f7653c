"""Libraries that are imported on first use, as they are slow to import and a small job may need none of them.

A module that names one in an annotation starts with `from __future__ import annotations`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any


class _Library:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse, special
    from sklearn import metrics as sklearn_metrics
else:
    pd, sparse, special = _Library("pandas"), _Library("scipy.sparse"), _Library("scipy.special")
    sklearn_metrics = _Library("sklearn.metrics")

__all__ = ["pd", "sklearn_metrics", "sparse", "special"]
