"""Libraries that are imported on first use, as scoring a few texts needs none of them, and they are slow to import.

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
else:
    pd, sparse, special = _Library("pandas"), _Library("scipy.sparse"), _Library("scipy.special")

__all__ = ["pd", "sparse", "special"]
