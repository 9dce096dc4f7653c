"""What a detector's first stage knows of whole documents, for a later stage to learn from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tadl.batch import Batch, Documents, Scores, select
from tadl.compute import pooling
from tadl.pipeline import PassageScores, Pipeline, blocks


@dataclass
class Evidence:
    """Each part has a row a document."""

    batch: Batch
    scores: Scores
    views: np.ndarray  # a column for each view that the model has

    @classmethod
    def of(cls, pipeline: Pipeline, passages: Batch, scores: Scores) -> "Evidence":
        normalised = replace(passages, texts=[*map(pipeline.model_.normalise, passages.texts)])
        pooled = pipeline.pool(PassageScores(scores, passages.documents))
        views = np.empty((len(pooled.values), 0), np.float32) if pooled.views is None else pooled.views
        return cls(pooling.whole_documents(normalised), pooled, views)

    @classmethod
    def left_out(cls, pipeline: Pipeline, training: Batch, documents: np.ndarray) -> "Evidence":
        """On some distinct, rising training documents, by leave-one-out."""
        scores = pipeline.score_left_out(training, documents).scores
        return cls.of(pipeline, training.take(training.rows_of(documents)), scores)

    @classmethod
    def read(cls, pipeline: Pipeline, documents: Documents) -> "Evidence":
        batches = (pipeline.read(select(documents, rows)) for rows in blocks(documents))
        return cls.join([cls.of(pipeline, passages, pipeline.judge(passages)) for passages in batches])

    @classmethod
    def join(cls, parts: "list[Evidence]") -> "Evidence":
        batch, scores = Batch.join([part.batch for part in parts]), Scores.join(part.scores for part in parts)
        return cls(batch, scores, np.concatenate([part.views for part in parts]))

    def take(self, rows: np.ndarray) -> "Evidence":
        return Evidence(self.batch.take(rows), self.scores.take(rows), self.views[rows])

    def saved(self) -> dict[str, Any]:
        """As plain state, without the reasons."""
        return {"batch": vars(self.batch), "scores": self.scores.values, "views": self.views}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Evidence":
        return cls(Batch(**state["batch"]), Scores.of(state["scores"]), state["views"])
