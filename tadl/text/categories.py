"""The labels that a user has for normal texts, such as each ticket's queue."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tadl.messages import TadlError

MOST_CATEGORIES = 2000  # the learner has an output for each


@dataclass
class Categories:
    numbers: np.ndarray  # for each text, a position in `names`, or -1 for a blank
    names: list[Any]

    @classmethod
    def of(cls, labels: Any, count: int) -> "Categories":
        """Labels that differ only in letter case or spacing are one, under its commonest spelling."""
        is_sequence = isinstance(labels, Iterable) and not isinstance(labels, str | bytes | Mapping)
        if not is_sequence or getattr(labels, "ndim", 1) != 1:
            raise TadlError("categories takes a sequence with a label for each text, such as one column of a table.")
        given = pd.Series(labels.to_pylist() if hasattr(labels, "to_pylist") else list(labels), dtype=object)
        if len(given) != count:
            raise TadlError(f"categories has {len(given):,} labels for {count:,} texts. Give one each; None is blank.")
        spellings = given.map(_spelling, na_action="ignore").value_counts(sort=True).index
        names = {key: name for name in reversed(spellings) if (key := _key(name))}
        if not names:
            raise TadlError("Every category is blank. Give some of the texts one, or leave the categories out.")
        if len(names) > MOST_CATEGORIES:
            raise TadlError(f"There are {len(names):,} categories, and the limit is {MOST_CATEGORIES:,}. Join some.")
        keys = sorted(names)
        numbers = pd.Index(keys).get_indexer(given.map(_key, na_action="ignore"))
        return cls(numbers, [_spelling(names[key]) for key in keys])

    def take(self, rows: np.ndarray) -> "Categories":
        return Categories(self.numbers[rows], self.names)


def _spelling(label: Any) -> Any:
    """A value that can be saved. A column of whole numbers turns to floats when it has a blank."""
    if isinstance(label, list | set | dict | np.ndarray):
        raise TadlError(f"A text has one category, and {label} is several. Keep the main one.")
    value = label.item() if isinstance(label, np.generic) else label
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) in (int, float, bool) else " ".join(str(value).split())


def _key(label: Any) -> str:
    return str(_spelling(label)).casefold()
