"""Scores for the very texts that a fit is given, each from a fit that saw neither it nor its near-duplicates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tadl.batch import Documents, sample_rows, select
from tadl.calibration.census import Census
from tadl.calibration.conformal import rescaled
from tadl.calibration.holdout import POOLING_SAMPLE
from tadl.calibration.novelty import KNOWN
from tadl.calibration.scorer import Scorer
from tadl.component import Context
from tadl.messages import NotKnown, quiet
from tadl.pipeline import Pipeline
from tadl.storage import cache
from tadl.text.categories import Categories

FOLDS = 5


class FitInputs:
    """What a fit was given, which cross-fitting needs again. It is never saved."""

    def __init__(
        self,
        documents: Documents,
        context: Context,
        anomalies: Documents | None = None,
        categories: Categories | None = None,
    ) -> None:
        self.documents, self.anomalies, self.categories = documents, anomalies, categories
        self.context = replace(context, workdir=None, wandb=False)
        self._first_sums = self._row_sums()

    def take(self, rows: np.ndarray) -> "FitInputs":
        categories = self.categories and self.categories.take(rows)
        return FitInputs(select(self.documents, rows), self.context, self.anomalies, categories)

    def is_intact(self) -> bool:
        """A matrix is the caller's own, as a copy would be large, and may have been changed since."""
        return self._row_sums() == self._first_sums

    def _row_sums(self) -> bytes:
        return self.documents.sum(1).tobytes() if isinstance(self.documents, np.ndarray) else b""


def cross_fit(template: Pipeline, inputs: FitInputs, groups: np.ndarray) -> Iterator[tuple[np.ndarray, Pipeline]]:
    """Grouped k-fold: yields each fold's rows, with a pipeline that was fitted on the other folds."""
    distinct, group_numbers = np.unique(groups, return_inverse=True)
    folds = np.random.default_rng(inputs.context.seed).permutation(len(distinct))[group_numbers] % FOLDS
    for fold in np.unique(folds):
        pipeline, training = template.unfitted(), inputs.take(np.flatnonzero(folds != fold))
        rows = np.arange(len(training.documents))
        pipeline.fit(training.documents, rows, inputs.context, inputs.anomalies, training.categories)
        sample = sample_rows(len(rows), POOLING_SAMPLE, inputs.context.seed)
        pipeline.fit_pooling(pipeline.score_passages(select(training.documents, sample)))
        yield np.flatnonzero(folds == fold), pipeline


def training_scores(scorer: Scorer, inputs: FitInputs | None) -> np.ndarray:
    """A score for each text that the fit was given, in the unit of the detector's threshold."""
    reference, census = scorer.reference, scorer.reference.census
    if not len(census.entries):
        raise NotKnown("A detector saved by tadl 0.1.0 has no scores of its training texts. Fit it again.")
    if reference.novelty_:  # a line that was not held out is of a known template
        scores = np.nan_to_num(reference.unseen_scores_, nan=KNOWN)
        return np.where(census.is_disputed, scorer.settled_scores()[1], scores[census.entries])
    if np.isnan(reference.unseen_scores_).any():
        with scorer.on_device(), cache.in_use(), quiet("tadl"):  # each fit would repeat the first one's notes
            reference.unseen_scores_ = _all_unseen_scores(scorer, inputs)
    scores = reference.unseen_scores_
    if not scorer.is_calibrated:
        return scores[census.entries]
    if scorer.screening or scorer.correction:
        scores = rescaled(scores, reference.scores_, scorer.calibration().scores)
    ordinary, extreme = scorer.settled_scores()
    scores = np.where(census.is_familiar, np.minimum(scores, ordinary), scores)
    return np.where(census.is_disputed, extreme, scores[census.entries])


def _all_unseen_scores(scorer: Scorer, inputs: FitInputs | None) -> np.ndarray:
    pipeline, reference, census = scorer.pipeline, scorer.reference, scorer.reference.census
    scores, training = reference.unseen_scores_.copy(), reference.training_
    held_out = np.flatnonzero(~np.isnan(scores))
    if pipeline.can_leave_out and scorer.is_calibrated:
        missing = np.flatnonzero(np.isnan(scores[training]))
        scores[training[missing]] = pipeline.pool(pipeline.score_left_out(reference.passages, missing)).values
    if not np.isnan(scores).any():
        return scores
    if inputs is None or not inputs.is_intact():
        raise NotKnown(
            "These scores take further fits on the training texts, which this detector no longer has. "
            "Read decision_scores_ once before you save the detector or change its input."
        )

    def documents(entries: np.ndarray) -> Documents:
        return select(inputs.documents, census.rows[entries])

    # Texts that share a group with a held-out one were not trained on either.
    untrained = np.setdiff1d(np.flatnonzero(np.isnan(scores)), training)
    scores[untrained] = pipeline.score(documents(untrained)).values
    if np.isnan(scores).any():
        if (is_unseen := reference.is_unseen_) is not None:
            left_out = pipeline.score_left_out(reference.passages, np.flatnonzero(is_unseen))
            scores[training[is_unseen]], training = pipeline.pool(left_out).values, training[~is_unseen]
        of_training = inputs.take(census.rows[training])
        groups = census.groups[training] if scorer.is_calibrated else _groups_of(pipeline, inputs.documents)
        for rows, refit in cross_fit(pipeline, of_training, groups):
            fold = refit.score(documents(training[rows])).values
            if len(held_out):  # each fit has its own scale, which the texts that none of them saw translate
                fold = rescaled(fold, refit.score(documents(held_out)).values, reference.unseen_scores_[held_out])
            scores[training[rows]] = fold
    return scores


def _groups_of(pipeline: Pipeline, documents: Documents) -> np.ndarray:
    """A fit with calibration=0 took no census, and its copies would vouch for each other."""
    census = Census.of(pipeline, documents)
    return census.groups[census.entries]
