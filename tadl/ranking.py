"""Scores for texts with no reference set: each from a fit on the others, without it and its near copies."""

import copy
from typing import Any

import numpy as np

from tadl.batch import Documents, select
from tadl.calibration.census import MANY, Census
from tadl.detector import Detector
from tadl.messages import TadlError
from tadl.pipeline import Pipeline

FOLDS = 5


def score_within(template: Detector, texts: Any) -> np.ndarray:
    pipeline = template.new_pipeline()
    given = pipeline.accept(texts)
    census = pipeline.census(given)
    with template.on_device():
        scores = _score_distinct(template, pipeline, select(given, census.rows), census)
    excess = (scores - np.median(scores)).clip(0)
    # Copies of an odd text must not hide it. But in a log, most lines repeat, and the rarer a line the more it tells.
    familiar = census.support >= MANY
    kept = np.where(familiar, census.support**-0.5, 1) if familiar.mean() > 0.5 else np.ones(len(scores))
    kept[census.recurring] = 0
    return (np.minimum(scores, np.median(scores)) + kept * excess)[census.copies]


def _score_distinct(template: Detector, pipeline: Pipeline, documents: Documents, census: Census) -> np.ndarray:
    distinct, families = np.unique(census.families, return_inverse=True)
    if len(distinct) < 2 * FOLDS:
        raise TadlError(f"Ranking a file by itself needs at least {2 * FOLDS} distinct texts. Give more, or a run=.")
    if pipeline.most_left_out:
        pipeline.fit(documents, families, None, template.context())
        pipeline.inspect(documents)
        return pipeline.settle(None, np.arange(len(documents)))
    detector, scores = copy.copy(template), np.empty(len(documents))
    detector.calibration = 0
    folds = np.random.default_rng(template.seed).permutation(len(distinct))[families] % FOLDS
    for fold in range(FOLDS):
        inside, outside = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        raw = detector.fit(select(documents, outside)).decision_function(select(documents, inside))
        # Each fit has its own scale.
        scores[inside] = (raw - np.median(raw)) / (np.subtract(*np.quantile(raw, [0.75, 0.25])) or 1)
    return scores
