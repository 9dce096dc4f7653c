"""Ranks a set of texts against itself, for when no normal texts are at hand."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tadl.batch import Batch, Documents, Scores, sample_rows, select
from tadl.calibration.assessment import Assessment, assess
from tadl.calibration.census import FAMILIAR, Census
from tadl.calibration.conformal import Ranks
from tadl.calibration.cross_fitting import FOLDS, FitInputs, cross_fit
from tadl.calibration.duplicates import near_duplicate_groups, recurs, totals
from tadl.calibration.novelty import KNOWN, Novelty
from tadl.component import Context
from tadl.compute import hardware, pooling
from tadl.compute.neighbours import Index
from tadl.detector import Detector
from tadl.estimator import fit_setup
from tadl.lazy import pd
from tadl.messages import TadlError
from tadl.pipeline import Pipeline
from tadl.storage import cache
from tadl.storage.hashes import fingerprints

LEAST_GROUPS = 2 * FOLDS
MAJORITY = 0.5
FADING = 0.5  # a log line that occurs n times keeps 1/√n of its oddness
BACKGROUND_SHARE = 0.1  # of prose. What recurs more than this is part of what the file is
SELDOM = 0.05  # a share of the distinct texts that recur
REMOTE_SHARE, LANDMARKS = 0.03, 1000  # of the texts, and the sample that shows which are remote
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
    with hardware.using(context.trainer.get("accelerator")), cache.in_use():
        score = _by_leave_one_out if pipeline.can_leave_out else _by_cross_fitting
        scores, fitted = score(pipeline, documents, np.unique(groups, return_inverse=True)[1], context)
    fitted.preparer_ = pipeline.preparer_
    scores = replace(scores, values=_discounted(scores.values, census))
    if census.is_log:
        scores.reasons.fill(RARE_TEMPLATE)
    return Ranking(scores.take(census.entries), totals(fingerprints(given)), fitted, given)


def _by_leave_one_out(pipeline: Pipeline, documents: Documents, groups: np.ndarray, context: Context) -> Scored:
    passages = pipeline.fit(documents, groups, context, sift=None if pipeline.is_log else _without_remote)
    pipeline.inspect(documents)
    scores, learnt = Scores.missing(len(documents)), np.unique(passages.documents)
    scores.put(learnt, pipeline.fit_pooling(pipeline.score_left_out(passages, learnt)))
    remote = np.flatnonzero(np.isnan(scores.values))
    scores.put(remote, pipeline.score(select(documents, remote)))
    return scores, pipeline


def _without_remote(passages: Batch) -> Batch:
    """Ten garbled texts would vouch for each other, but are far from all else. The model does not learn from such."""
    texts = pooling.whole_documents(passages)
    if len(texts) < 1 / REMOTE_SHARE or not len(texts.vectors):
        return passages
    landmarks = texts.vectors[sample_rows(len(texts), LANDMARKS, seed=0)]
    distances = Index().fit(landmarks).search(texts.vectors, math.ceil(REMOTE_SHARE * len(landmarks)) + 1)[0][:, -1]
    nearest_of_group = pd.Series(distances).groupby(texts.groups).min()
    remote = nearest_of_group.index[nearest_of_group > np.quantile(distances, 1 - REMOTE_SHARE)]
    return passages.take(np.flatnonzero(~np.isin(passages.groups, remote)))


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
        rows = pd.Series(range(len(census.entries))).groupby(census.groups[census.entries])
        reach = (rows.max() - rows.min()).to_numpy()[census.groups] / len(census.entries)
        is_heartbeat = census.recurring & (reach > MAJORITY)  # and no burst
        return np.where(is_heartbeat, KNOWN, Novelty().fit(scores).oddness(scores) * census.support**-FADING)
    if census.is_familiar.mean() > MAJORITY:  # a log with no variable parts
        gain = np.where(census.is_familiar, census.support**-FADING, 1) * ~census.recurring
    else:
        gain = np.where(recurs(census.support, census.counts.sum(), BACKGROUND_SHARE), 0, _insistence(census))
    median = np.median(scores)
    return np.minimum(scores, median) + gain * (scores - median).clip(0)


def _insistence(census: Census) -> np.ndarray:
    """Where prose hardly ever recurs, an odd text that keeps coming back was put there by a machine, as banners are."""
    is_unusual = (census.counts >= FAMILIAR) & (np.mean(census.counts > 1) < SELDOM)
    return 1 + is_unusual * np.log(census.counts) / 2
