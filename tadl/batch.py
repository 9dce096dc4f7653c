"""What flows through the pipeline: documents, their passages in the forms that models read, and scores."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

Documents = list[str] | np.ndarray  # texts, or the vectors that a user brings in their place
BLOCK_ROWS = 8192  # rows that are worked on together: enough to be fast, and few enough to bound memory


@dataclass
class Batch:
    """Passages, with a row for each. A document is one passage, or several if it is long.

    The forms that the model does not read stay empty.
    """

    documents: np.ndarray  # the document that each passage came from, in rising order
    groups: np.ndarray  # equal for the passages of one document and of its near-duplicates
    texts: list[str] = field(default_factory=list)
    vectors: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    tokens: list[np.ndarray] = field(default_factory=list)  # a matrix of token vectors for each passage
    middle: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float16))  # vectors of a middle layer
    categories: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # numbers, or -1 for a blank

    def __len__(self) -> int:
        return len(self.documents)

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch(
            self.documents[rows],
            self.groups[rows],
            [self.texts[row] for row in rows] if self.texts else [],
            self.vectors[rows] if len(self.vectors) else self.vectors,
            [self.tokens[row] for row in rows] if self.tokens else [],
            self.middle[rows] if len(self.middle) else self.middle,
            self.categories[rows] if len(self.categories) else self.categories,
        )

    @staticmethod
    def join(parts: "list[Batch]") -> "Batch":
        """Their texts and vectors, one after another. No two parts share a document or a group."""
        documents, groups = (_apart([getattr(part, name) for part in parts]) for name in ("documents", "groups"))
        vectors, middle = (np.concatenate([getattr(part, name) for part in parts]) for name in ("vectors", "middle"))
        texts = [text for part in parts for text in part.texts] if all(part.texts for part in parts) else []
        joined = Batch(documents, groups, texts, vectors, middle=middle)
        if any(len(part.categories) for part in parts):
            joined.categories = np.concatenate([part.categories_or_blanks for part in parts])
        return joined

    @property
    def categories_or_blanks(self) -> np.ndarray:
        return self.categories if len(self.categories) else np.full(len(self), -1)

    def rows_of(self, documents: np.ndarray) -> np.ndarray:
        """The rows that hold these documents' passages."""
        return np.flatnonzero(np.isin(self.documents, documents))


def _apart(numberings: list[np.ndarray]) -> np.ndarray:
    offsets = np.cumsum([0, *(numbers.max() + 1 for numbers in numberings[:-1])])
    return np.concatenate([numbers + offset for numbers, offset in zip(numberings, offsets, strict=True)])


@dataclass
class Scores:
    """A score for each passage or document, and the reason that is given if it is flagged."""

    values: np.ndarray
    reasons: np.ndarray  # short phrases
    categories: np.ndarray  # the number of the likeliest one, or -1
    views: np.ndarray | None = None  # a column for each view that the model joined. Joining scores drops them

    @classmethod
    def of(cls, values: np.ndarray, reason: str = "") -> "Scores":
        values = np.array(values, np.float64)
        reasons = np.empty(values.shape, object)
        reasons.fill(reason)  # np.full would make a string for each row
        return cls(values, reasons, np.full(values.shape, -1, np.int16))

    @classmethod
    def missing(cls, count: int) -> "Scores":
        return cls.of(np.full(count, np.nan))

    @classmethod
    def join(cls, parts: Iterable["Scores"]) -> "Scores":
        columns = zip(*((part.values, part.reasons, part.categories) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def take(self, rows: np.ndarray) -> "Scores":
        views = None if self.views is None else self.views[rows]
        return Scores(self.values[rows], self.reasons[rows], self.categories[rows], views)

    def put(self, rows: np.ndarray, scores: "Scores") -> None:
        self.values[rows], self.reasons[rows], self.categories[rows] = scores.values, scores.reasons, scores.categories


def first_rows(keys: np.ndarray) -> np.ndarray:
    """Where each distinct key first stands, in rising order."""
    return np.sort(np.unique(keys, return_index=True)[1])


def last_rows(keys: np.ndarray) -> np.ndarray:
    """Where each distinct key last stands, in rising order."""
    return len(keys) - 1 - first_rows(keys[::-1])[::-1]


def members(labels: np.ndarray) -> dict[int, np.ndarray]:
    """For each label that occurs, in rising order, the positions that have it."""
    order = labels.argsort(kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    return dict(zip(found.tolist(), np.split(order, starts)[1:], strict=True))


def positions_in(rising: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each key stands among the distinct `rising` ones, or -1."""
    if not len(rising):
        return np.full(keys.shape, -1)
    positions = rising.searchsorted(keys)
    return np.where(rising.take(positions, mode="clip") == keys, positions, -1)


def sample_rows(count: int, most: int | None, seed: int) -> np.ndarray:
    """All row numbers, or a sorted random choice of `most` of them."""
    if most is None or count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def chunks(count: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def select(documents: Documents, rows: np.ndarray) -> Documents:
    return documents[rows] if isinstance(documents, np.ndarray) else [documents[row] for row in rows]


def distinct(documents: Documents) -> tuple[Documents, np.ndarray]:
    """Each text once, and for each of the given its position among those. Vectors seldom repeat, and stay."""
    if isinstance(documents, np.ndarray):
        return documents, np.arange(len(documents))
    positions = {text: position for position, text in enumerate(dict.fromkeys(documents))}
    return list(positions), np.fromiter(map(positions.__getitem__, documents), np.int64, len(documents))
