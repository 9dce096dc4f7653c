"""Models give each passage a score. Higher is stranger."""

from typing import ClassVar, Literal

import numpy as np

from tadl.batch import Batch
from tadl.component import Component, Context
from tadl.windows import Span


class Model(Component):
    role: ClassVar[str] = "model"
    reads: ClassVar[Literal["vectors", "tokens", "texts"]] = "vectors"  # "texts" needs no encoder
    reads_cleaned: ClassVar[bool] = False  # the 2024 paper gives it cleaned text
    uses_anomalies: ClassVar[bool] = False  # learns from `context.anomalies`

    def prepare(self, text: str) -> str:
        """The part of a text that is judged."""
        return text

    @property
    def leaves_out(self) -> int:
        """How many texts `score_left_out` scores cheaply, so that none is held out."""
        return 0

    @property
    def most_documents(self) -> int | None:
        """A larger training set is sampled before it is encoded."""
        return None

    def fit(self, batch: Batch, context: Context) -> None:
        raise NotImplementedError

    def score(self, batch: Batch) -> np.ndarray:
        raise NotImplementedError

    def score_left_out(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        """Scores of some rows of the training batch, each as if the fit had lacked its family."""
        raise NotImplementedError

    def passages(self, texts: list[str]) -> list[list[Span]]:
        """For a model that reads texts, the spans of each that it scores one by one."""
        return [[(0, len(text))] for text in texts]

    def views(self, batch: Batch) -> dict[str, np.ndarray]:
        """The standardised parts of the score, for a model that has several."""
        return {}

    def token_weights(self, batch: Batch, tokens: list[str]) -> list[tuple[str, float]]:
        """The model's own weight for each token of a batch of one passage, if it has any."""
        return []
