"""Ranks a set of texts against itself, for when no normal texts are at hand."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadl.batch import Documents, Scores, select
from tadl.calibration.assessment import Assessment, assess
from tadl.calibration.census import Census
from tadl.calibration.conformal import Ranks
from tadl.calibration.cross_fitting import FOLDS, FitInputs, cross_fit
from tadl.calibration.duplicates import near_duplicate_groups, recurs, totals
from tadl.calibration.novelty import KNOWN, Novelty
from tadl.component import Context
from tadl.compute import hardware
from tadl.detector import Detector
from tadl.estimator import fit_setup
from tadl.messages import TadlError
from tadl.pipeline import Pipeline
from tadl.storage.hashes import fingerprints

LEAST_GROUPS = 2 * FOLDS
MAJORITY = 0.5
FADING = 0.5  # a log line that occurs n times keeps 1/√n of its oddness
BACKGROUND_SHARE = 0.1  # of prose. What recurs more than this is part of what the file is
RARE_TEMPLATE = "a rare template"

Scored = tuple[Scores, Pipeline]


class Ranking(NamedTuple):
    scores: Scores
    copies: np.ndarray  # how many of the texts say the same as each, itself included
    pipeline: Pipeline  # which prepared them, and was fitted on all or most
    documents: Documents


def rank(texts: Any, **options: Any) -> pd.DataFrame:
    """Scores each text against the others, without it and its near-duplicates, in the form of `Detector.assess`.

    The options are those of `Detector`. The oddest `false_alarm_rate` of the texts are flagged, whether or not any is
    an anomaly, and `p_value` is only the share of the texts that score at least as high. The column `copies` says
    how many of the texts say the same.
    """
    template = Detector(**options)
    ranking = score_within(template, texts)
    return assess_ranks(ranking.scores, template.false_alarm_rate).to_frame(texts).assign(copies=ranking.copies)


def assess_ranks(scores: Scores, rate: float) -> Assessment:
    """Copies tie, and are flagged all or none: none if that would pass the rate, unless they are the very oddest."""
    rising = np.sort(scores.values[~np.isnan(scores.values)])
    top_share = np.mean(rising == rising[-1]).item()
    is_minority = top_share < MAJORITY
    return assess(scores, Ranks(rising), max(rate, top_share) if is_minority else rate)


def score_within(template: Detector, texts: Any) -> Ranking:
    """`template` is an unfitted detector, which gives the settings."""
    pipeline, context = fit_setup(template)
    given = pipeline.fit_preparer(texts, None, template.prepare, template.seed)
    census = Census.of(pipeline, given)
    documents, groups = select(given, census.rows), census.groups
    if not census.is_log:
        if census.recurring.any():  # the variants of a banner must not vouch for each other
            groups = near_duplicate_groups(pipeline.normalise(documents), census.counts, BACKGROUND_SHARE)
        if len(np.unique(groups)) < LEAST_GROUPS:
            raise TadlError(f"Ranking needs {LEAST_GROUPS} distinct texts or more. Give more, or score with a run.")
    elif not pipeline.can_leave_out and len(np.unique(groups)) < LEAST_GROUPS:
        groups = np.arange(len(groups))  # or a fold would be left with nothing to fit on
    with hardware.using(context.trainer.get("accelerator")):
        score = _by_leave_one_out if pipeline.can_leave_out else _by_cross_fitting
        scores, fitted = score(pipeline, documents, np.unique(groups, return_inverse=True)[1], context)
    fitted.preparer_ = pipeline.preparer_
    scores = replace(scores, values=_discounted(scores.values, census))
    if census.is_log:
        scores.reasons.fill(RARE_TEMPLATE)
    return Ranking(scores.take(census.entries), totals(fingerprints(given)), fitted, given)


def _by_leave_one_out(pipeline: Pipeline, documents: Documents, groups: np.ndarray, context: Context) -> Scored:
    passages = pipeline.fit(documents, groups, context)
    pipeline.inspect(documents)
    return pipeline.fit_pooling(pipeline.score_left_out(passages, np.arange(len(documents)))), pipeline


def _by_cross_fitting(template: Pipeline, documents: Documents, groups: np.ndarray, context: Context) -> Scored:
    scores = Scores.missing(len(documents))
    for rows, pipeline in cross_fit(template, FitInputs(documents, context), groups):
        fold = pipeline.score(select(documents, rows))
        lower_quartile, upper_quartile = np.quantile(fold.values, [0.25, 0.75])
        spread = upper_quartile - lower_quartile or 1
        fold.values = (fold.values - np.median(fold.values)) / spread  # each fit has its own scale
        scores.put(rows, fold)
    pipeline.inspect(documents)
    return scores, pipeline


def _discounted(scores: np.ndarray, census: Census) -> np.ndarray:
    """Copies of an odd text must not hide it. But in a log most lines repeat, and a rarer one tells more."""
    if census.is_log:
        return np.where(census.recurring, KNOWN, Novelty().fit(scores).oddness(scores) * census.support**-FADING)
    if census.is_familiar.mean() > MAJORITY:  # a log with no variable parts
        share_kept = np.where(census.is_familiar, census.support**-FADING, 1) * ~census.recurring
    else:
        share_kept = ~recurs(census.support, census.counts.sum(), BACKGROUND_SHARE)
    median = np.median(scores)
    return np.minimum(scores, median) + share_kept * (scores - median).clip(0)
