"""Passages in the forms that models read."""

from dataclasses import dataclass, field

import numpy as np

Documents = list[str] | np.ndarray  # texts, or the vectors that a user brings in their place


@dataclass
class Batch:
    """A row a passage. A document is one passage, or several if it is long.

    Forms that the model does not read stay empty.
    """

    documents: np.ndarray  # the document that each passage came from, in rising order
    families: np.ndarray  # equal for passages of one document and of its near copies
    texts: list[str] = field(default_factory=list)
    vectors: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    tokens: list[np.ndarray] = field(default_factory=list)  # a matrix of token vectors a passage

    def __len__(self) -> int:
        return len(self.documents)

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch(
            self.documents[rows],
            self.families[rows],
            [self.texts[row] for row in rows] if self.texts else [],
            self.vectors[rows] if len(self.vectors) else self.vectors,
            [self.tokens[row] for row in rows] if self.tokens else [],
        )


def sample_rows(count: int, most: int | None, seed: int) -> np.ndarray:
    """All row numbers, or a sorted random choice of `most` of them."""
    if most is None or count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def chunks(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def select(documents: Documents, rows: np.ndarray) -> Documents:
    return documents[rows] if isinstance(documents, np.ndarray) else [documents[row] for row in rows]
