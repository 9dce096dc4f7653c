"""The last step in opening an adapted detector of format 1: its second stage is fitted again from what it stores."""

import numpy as np

from tadl.batch import Batch, Scores
from tadl.calibration.conformal import rescaled
from tadl.calibration.evidence import Evidence
from tadl.calibration.reference import ReferenceSet
from tadl.calibration.screening import NormalSide, Screening
from tadl.pipeline import Pipeline


def adapt_again(
    pipeline: Pipeline, reference: ReferenceSet, stored: dict[str, np.ndarray], rate: float, seed: int
) -> Screening:
    """The file has the batch's vectors but not its texts, so the two sides are compared without words."""
    model, rows = pipeline.model_, np.arange(len(stored["vectors"]))
    vectors = Batch(rows, rows, vectors=stored["vectors"])
    screening, batch = Screening(), Evidence.of(pipeline, vectors, model.judge(vectors))
    screening.learn(pipeline, NormalSide.of(pipeline, reference, rate, seed), batch, seed)
    # The batch's own texts keep their order, and their rank among the normal texts.
    scores = rescaled(stored["scores"], stored["reference"], screening.reference_)
    screening.keep(stored["keys"], Scores.of(scores, model.reason))
    return screening
