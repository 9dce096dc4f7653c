"""What a detector's first stage knows of whole documents, for its second stage to learn from."""

from dataclasses import dataclass, replace

import numpy as np

from tadl.batch import Batch, Documents, Scores, select
from tadl.compute import pooling
from tadl.pipeline import PassageScores, Pipeline, blocks


@dataclass
class Evidence:
    """Both parts have a row a document."""

    batch: Batch
    scores: Scores

    @classmethod
    def of(cls, pipeline: Pipeline, passages: Batch, scores: Scores) -> "Evidence":
        normalised = replace(passages, texts=[*map(pipeline.model_.normalise, passages.texts)])
        return cls(pooling.whole_documents(normalised), pipeline.pool(PassageScores(scores, passages.documents)))

    @classmethod
    def left_out(cls, pipeline: Pipeline, training: Batch, documents: np.ndarray) -> "Evidence":
        """On some distinct, rising training documents, by leave-one-out."""
        scores = pipeline.score_left_out(training, documents).scores
        return cls.of(pipeline, training.take(training.rows_of(documents)), scores)

    @classmethod
    def read(cls, pipeline: Pipeline, documents: Documents) -> "Evidence":
        batches = (pipeline.read(select(documents, rows)) for rows in blocks(documents))
        parts = [cls.of(pipeline, passages, pipeline.judge(passages)) for passages in batches]
        return cls(Batch.join([part.batch for part in parts]), Scores.join(part.scores for part in parts))
