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

    def __len__(self) -> int:
        return len(self.documents)

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch(
            self.documents[rows],
            self.groups[rows],
            [self.texts[row] for row in rows] if self.texts else [],
            self.vectors[rows] if len(self.vectors) else self.vectors,
            [self.tokens[row] for row in rows] if self.tokens else [],
        )

    def rows_of(self, documents: np.ndarray) -> np.ndarray:
        """The rows that hold these documents' passages."""
        return np.flatnonzero(np.isin(self.documents, documents))


@dataclass
class Scores:
    """A score for each passage or document, and the reason that is given if it is flagged."""

    values: np.ndarray
    reasons: np.ndarray  # short phrases

    @classmethod
    def of(cls, values: np.ndarray, reason: str = "") -> "Scores":
        values = np.array(values, np.float64)
        reasons = np.empty(values.shape, object)
        reasons.fill(reason)  # np.full would make a string for each row
        return cls(values, reasons)

    @classmethod
    def missing(cls, count: int) -> "Scores":
        return cls.of(np.full(count, np.nan))

    @classmethod
    def join(cls, parts: Iterable["Scores"]) -> "Scores":
        values, reasons = zip(*((part.values, part.reasons) for part in parts), strict=True)
        return cls(np.concatenate(values), np.concatenate(reasons))

    def take(self, rows: np.ndarray) -> "Scores":
        return Scores(self.values[rows], self.reasons[rows])

    def put(self, rows: np.ndarray, scores: "Scores") -> None:
        self.values[rows], self.reasons[rows] = scores.values, scores.reasons


def sample_rows(count: int, most: int | None, seed: int) -> np.ndarray:
    """All row numbers, or a sorted random choice of `most` of them."""
    if most is None or count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def chunks(count: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def select(documents: Documents, rows: np.ndarray) -> Documents:
    return documents[rows] if isinstance(documents, np.ndarray) else [documents[row] for row in rows]
