"""Scores for texts with no reference set: each from a fit on the others, without it and its near copies."""

import copy
from typing import Any

import numpy as np

from tadl.batch import Documents, select
from tadl.detector import Detector
from tadl.families import find_families, fingerprints, recurs
from tadl.messages import TadlError
from tadl.pipeline import Pipeline

FOLDS = 5


def score_within(template: Detector, texts: Any) -> np.ndarray:
    pipeline = template.new_pipeline()
    given = pipeline.accept(texts)
    _, firsts, copies = np.unique(fingerprints(given), return_index=True, return_inverse=True)
    scores = _score_distinct(template, pipeline, select(given, firsts))
    return np.where(recurs(copies), np.minimum(scores[copies], np.median(scores)), scores[copies])


def _score_distinct(template: Detector, pipeline: Pipeline, documents: Documents) -> np.ndarray:
    families = np.unique(find_families(documents), return_inverse=True)[1]
    if families.max() + 1 < 2 * FOLDS:
        raise TadlError(f"Ranking a file by itself needs at least {2 * FOLDS} distinct texts. Give more, or a run=.")
    if pipeline.leaves_out:
        pipeline.fit(documents, families, None, template.context())
        pipeline.inspect(documents)
        return pipeline.settle(None, np.arange(len(documents)))
    detector, scores = copy.copy(template), np.empty(len(documents))
    detector.calibration = 0
    folds = np.random.default_rng(template.seed).permutation(families.max() + 1)[families] % FOLDS
    for fold in range(FOLDS):
        inside, outside = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        raw = detector.fit(select(documents, outside)).decision_function(select(documents, inside))
        # Each fit has its own scale.
        scores[inside] = (raw - np.median(raw)) / (np.subtract(*np.quantile(raw, [0.75, 0.25])) or 1)
    return scores
