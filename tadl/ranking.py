"""Ranks a set of texts against itself, for when no normal texts are at hand."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tadl.batch import Documents, Scores, select
from tadl.calibration.assessment import Assessment, assess
from tadl.calibration.census import Census
from tadl.calibration.conformal import Ranks
from tadl.calibration.cross_fitting import FOLDS, FitInputs, cross_fit
from tadl.component import Context
from tadl.compute import hardware
from tadl.detector import Detector
from tadl.estimator import fit_setup
from tadl.messages import TadlError
from tadl.pipeline import Pipeline

LEAST_GROUPS = 2 * FOLDS
MAJORITY = 0.5
FADING = 0.5  # a log line that occurs n times keeps 1/√n of its score above the median


def rank(texts: Any, **options: Any) -> pd.DataFrame:
    """Scores each text against the others, without it and its near-duplicates, in the form of `Detector.assess`.

    The options are those of `Detector`. The oddest `false_alarm_rate` of the texts are flagged, whether or not any is
    an anomaly, and `p_value` is only the share of the texts that score at least as high.
    """
    template = Detector(**options)
    return assess_ranks(score_within(template, texts), template.false_alarm_rate).to_frame(texts)


def assess_ranks(scores: Scores, rate: float) -> Assessment:
    """Copies tie, and are flagged all or none: none if that would pass the rate, unless they are the very oddest."""
    rising = np.sort(scores.values[~np.isnan(scores.values)])
    top_share = np.mean(rising == rising[-1]).item()
    is_minority = top_share < MAJORITY
    return assess(scores, Ranks(rising), max(rate, top_share) if is_minority else rate)


def score_within(template: Detector, texts: Any) -> Scores:
    """`template` is an unfitted detector, which gives the settings."""
    pipeline, context = fit_setup(template)
    given = pipeline.prepare(texts)
    census = Census.of(pipeline, given)
    groups = np.unique(census.groups, return_inverse=True)[1]
    if len(np.unique(groups)) < LEAST_GROUPS:
        raise TadlError(f"Ranking needs at least {LEAST_GROUPS} distinct texts. Give more, or score them with a run.")
    with hardware.using(context.trainer.get("accelerator")):
        score = _by_leave_one_out if pipeline.can_leave_out else _by_cross_fitting
        scores = score(pipeline, select(given, census.rows), groups, context)
    return replace(scores, values=_discounted(scores.values, census)).take(census.entries)


def _by_leave_one_out(pipeline: Pipeline, documents: Documents, groups: np.ndarray, context: Context) -> Scores:
    passages = pipeline.fit(documents, groups, context)
    pipeline.inspect(documents)
    return pipeline.fit_pooling(pipeline.score_left_out(passages, np.arange(len(documents))))


def _by_cross_fitting(template: Pipeline, documents: Documents, groups: np.ndarray, context: Context) -> Scores:
    scores = Scores.missing(len(documents))
    for rows, pipeline in cross_fit(template, FitInputs(documents, context), groups):
        fold = pipeline.score(select(documents, rows))
        lower_quartile, upper_quartile = np.quantile(fold.values, [0.25, 0.75])
        spread = upper_quartile - lower_quartile or 1
        fold.values = (fold.values - np.median(fold.values)) / spread  # each fit has its own scale
        scores.put(rows, fold)
    pipeline.inspect(documents)
    return scores


def _discounted(scores: np.ndarray, census: Census) -> np.ndarray:
    """Copies of an odd text must not hide it. But in a log most lines repeat, and a rarer one tells more."""
    median = np.median(scores)
    share_kept = np.ones(len(scores))
    is_log = census.is_familiar.mean() > MAJORITY
    if is_log:
        share_kept = np.where(census.is_familiar, census.support**-FADING, 1)
    share_kept[census.recurring] = 0
    return np.minimum(scores, median) + share_kept * (scores - median).clip(0)
