"""Models give each passage a score. Higher is stranger."""

from typing import ClassVar, Literal

import numpy as np

from tadl.batch import Batch, Scores
from tadl.component import Component, Context
from tadl.text.passages import Span


class Model(Component):
    """The base of every model. A subclass needs only `fit` and `score`."""

    role: ClassVar[str] = "model"
    reads: ClassVar[Literal["vectors", "tokens", "texts"]] = "vectors"  # "texts" needs no encoder
    reads_cleaned: ClassVar[bool] = False  # the 2024 paper gives it cleaned text
    uses_anomalies: ClassVar[bool] = False  # learns from `context.anomalies`
    uses_categories: ClassVar[bool] = False  # learns from `batch.categories`, and has `categorise`
    reason: ClassVar[str] = "unlike the normal texts"  # is given for its flags
    most_left_out: ClassVar[int | None] = None  # texts that `score_left_out` scores cheaply; None for any number

    def fit(self, batch: Batch, context: Context) -> None:
        """Learns from the passages of the normal texts."""
        raise NotImplementedError(f"{type(self).__name__} needs a method fit(self, batch, context).")

    def score(self, batch: Batch) -> np.ndarray:
        """A number for each passage, which must not depend on the other passages of the batch."""
        raise NotImplementedError(f"{type(self).__name__} needs a method score(self, batch).")

    @property
    def can_leave_out(self) -> bool:
        """Whether it has `score_left_out`, so that no text need be held out of the fit."""
        return False

    def score_left_out(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        """Leave-one-out scores of some rows of the training batch: each as if the fit had lacked its group."""
        raise NotImplementedError

    def judge(self, batch: Batch) -> Scores:
        """`score`, with reasons."""
        return Scores.of(self.score(batch), self.reason)

    def judge_left_out(self, batch: Batch, rows: np.ndarray) -> Scores:
        """`score_left_out`, with reasons."""
        return Scores.of(self.score_left_out(batch, rows), self.reason)

    def normalise(self, passage: str) -> str:
        """The form in which the encoder gets a passage. The batch keeps the passage as it was."""
        return passage

    @property
    def wants_middle(self) -> bool:
        """Whether it reads `batch.middle`."""
        return False

    def categorise(self, batch: Batch) -> np.ndarray:
        """The number of each passage's likeliest category, if the fit had any."""
        raise NotImplementedError

    @property
    def wants_timestamps(self) -> bool:
        """Whether the user has asked for timestamps to count, so that they must not be set aside."""
        return False

    @property
    def most_documents(self) -> int | None:
        """A larger training set is sampled before it is encoded."""
        return None

    def passages(self, texts: list[str]) -> list[list[Span]]:
        """For a model that reads texts, the spans of each that it scores one by one."""
        return [[(0, len(text))] for text in texts]

    def token_weights(self, batch: Batch, tokens: list[str]) -> list[tuple[str, float]]:
        """The model's own weight for each token of a batch of one passage, if it has any."""
        return []
