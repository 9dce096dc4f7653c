"""Encoders turn texts into vectors."""

from typing import Any, ClassVar

import numpy as np

from tadl.batch import Documents
from tadl.component import Component, Context
from tadl.messages import TadlError
from tadl.text.checks import as_texts
from tadl.text.passages import Span


class Encoder(Component):
    """The base of every encoder. A subclass needs only `encode`, and `fit` if it learns from the texts."""

    role: ClassVar[str] = "encoder"
    frozen: ClassVar[bool] = False  # learns nothing from the training texts
    uses_categories: ClassVar[bool] = False  # learns from `context.categories`
    reads_cleaned: ClassVar[bool] = False  # the 2024 paper gives it cleaned text

    @property
    def origin(self) -> str:
        """What makes the vectors, for results to name."""
        return getattr(self, "source_", None) or getattr(self, "source", None) or type(self).__name__

    @property
    def frozen_width(self) -> int:
        """For an encoder that is tuned, how many leading columns of its vectors are from before that."""
        return 0

    def accept(self, values: Any) -> Documents:
        """The user's input, checked."""
        return as_texts(values)

    def fit(self, texts: list[str], context: Context) -> None:
        """Learn from the normal texts."""

    def encode(self, texts: list[str]) -> np.ndarray:
        """A float32 row a text. A row of zeros means that no word of the text is known."""
        raise NotImplementedError

    def encode_with_middle(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """`encode`, and a vector a text from a middle layer. The second array is empty if there is no such layer."""
        return self.encode(texts), np.empty((0, 0), np.float16)

    def encode_tokens(self, texts: list[str]) -> list[np.ndarray]:
        """A matrix a text, with a row for each of its `tokens`."""
        raise TadlError(f"{type(self).__name__} has no token vectors. Use a transformer or word vectors.")

    def tokens(self, text: str) -> list[str]:
        """The tokens that `encode_tokens` gives a row each."""
        raise NotImplementedError

    def passages(self, texts: list[str]) -> list[list[Span]]:
        """For each text, the spans that are encoded one by one."""
        return [[(0, len(text))] for text in texts]

    def inspect(self, texts: list[str]) -> None:
        """Warn of texts that will not be read properly."""

    def without_text(self) -> "Encoder":
        """This encoder as keep_text=false saves it."""
        return self


def training_corpus(corpus: str, normal: list[str], context: Context) -> list[str]:
    if corpus == "normal":
        return normal
    if context.corpus is None:
        raise TadlError("encoder.corpus=all needs the wider text: pass it as fit(texts, corpus=...).")
    return context.corpus
