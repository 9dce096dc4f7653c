"""The labels that a user has for normal texts, such as each ticket's queue."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from tadl.lazy import pd
from tadl.messages import TadlError, excerpt
from tadl.text.checks import canonical

MOST_CATEGORIES = 2000  # the learner has an output for each
FEW_CATEGORIES, LONE_SHARE = 50, 0.9  # with more, and nearly one for each text, they are ids or the texts themselves


@dataclass
class Categories:
    numbers: np.ndarray  # for each text, a position in `names`, or -1 for a blank
    names: list[Any]

    @classmethod
    def of(cls, labels: Any, count: int) -> "Categories":
        """Labels that differ only in case, width, spacing or a full stop are one, under its commonest spelling."""
        is_sequence = isinstance(labels, Iterable) and not isinstance(labels, str | bytes | Mapping | Set)
        if not is_sequence or getattr(labels, "ndim", 1) != 1:
            raise TadlError("categories takes a sequence with a label for each text, such as one column of a table.")
        given = [*map(_spelling, labels.to_pylist() if hasattr(labels, "to_pylist") else labels)]
        if len(given) != count:
            raise TadlError(f"categories has {len(given):,} labels for {count:,} texts. Give one each; None is blank.")
        names = {_key(name): name for name, _ in reversed(Counter(given).most_common()) if name != ""}
        if not names:
            raise TadlError("Every category is blank. Give some of the texts one, or leave the categories out.")
        if len(names) > MOST_CATEGORIES:
            raise TadlError(f"There are {len(names):,} categories, and the limit is {MOST_CATEGORIES:,}. Join some.")
        if len(names) > max(FEW_CATEGORIES, LONE_SHARE * count):
            raise TadlError("Nearly every text has its own category. Give labels that texts share, such as queues.")
        keys = sorted(names)
        return cls(pd.Index(keys).get_indexer([*map(_key, given)]), [names[key] for key in keys])

    def take(self, rows: np.ndarray) -> "Categories":
        return Categories(self.numbers[rows], self.names)

    def agreed(self, entries: np.ndarray) -> "Categories":
        """Copies of a text, which have one of the `entries`, all get their commonest label."""
        votes = pd.DataFrame({"entry": entries, "number": self.numbers})[self.numbers >= 0].value_counts(sort=False)
        winners = votes.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("entry")
        numbers = winners.set_index("entry").number.reindex(entries, fill_value=-1)
        return Categories(numbers.to_numpy(), self.names)


def _spelling(label: Any) -> Any:
    """A value that can be saved, or "" for a blank. A column of whole numbers turns to floats when it has a blank."""
    if pd.api.types.is_list_like(label):
        raise TadlError(f"A text has one category, and {excerpt(label)} is several. Keep the main one.")
    value = "" if pd.isna(label) else label.item() if isinstance(label, np.number | np.bool_) else label
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) in (int, float, bool) else " ".join(canonical(str(value)).split())


def _key(label: Any) -> str:
    folded = unicodedata.normalize("NFKC", str(label)).casefold()
    return folded.removesuffix(".") or folded
