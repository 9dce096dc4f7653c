"""The reference set: all that a detector keeps of its normal texts, as one saved object."""

import copy
import math
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from tadl.batch import Batch, Documents, first_rows, select
from tadl.calibration.census import Census
from tadl.calibration.conformal import ROUNDING
from tadl.calibration.holdout import HoldOut
from tadl.calibration.ledger import Ledger
from tadl.calibration.novelty import KNOWN, Novelty
from tadl.component import Component
from tadl.compute.neighbours import Index
from tadl.pipeline import Pipeline

MOST_SUSPECTS, SUSPECT_SHARE = 100, 0.05  # about as many as someone will read


class ReferenceSet(Component):
    """An "entry" is a distinct normal text's position in the census."""

    census_: dict[str, Any]  # the fields of a Census: counts, near-duplicate groups and verdicts
    passages_: dict[str, Any]  # the fields of a Batch: the texts and vectors that the model learnt from
    training_: np.ndarray  # the entry of each training document
    is_unseen_: np.ndarray | None = None  # for each training document, whether it was kept from the encoder
    weights_: np.ndarray  # how many normal texts each training document stands for
    unseen_scores_: np.ndarray  # each entry's score from a fit that did not see it; NaN where there is none yet
    scores_: np.ndarray  # rising scores that set the threshold; none with calibration=0
    novelty_: Novelty | None  # for a log
    ledger_: Ledger | None = None  # the verdicts of later updates

    @classmethod
    def of(
        cls, pipeline: Pipeline, given: Documents, census: Census, hold_out: HoldOut, passages: Batch
    ) -> "ReferenceSet":
        """Scores the hold-out, from which the fitted pipeline also learns how to pool passages."""
        if hold_out.leave_one_out:
            scored_passages = pipeline.score_left_out(passages, hold_out.scored)
        else:
            scored_passages = pipeline.score_passages(select(given, census.rows[hold_out.scored]))
        scores = pipeline.fit_pooling(scored_passages).values

        reference = cls()
        reference.census_, reference.passages_ = vars(census), vars(passages)
        reference.training_, reference.weights_ = hold_out.training, hold_out.weights
        reference.is_unseen_ = hold_out.is_unseen
        reference.unseen_scores_, reference.scores_ = np.full(len(census.rows), np.nan), np.empty(0)
        reference.novelty_ = Novelty().fit(scores) if census.is_log else None
        if novelty := reference.novelty_:
            templates = select(given, census.rows[hold_out.scored])
            reference.unseen_scores_[hold_out.scored] = novelty.of_new(templates, scores).values
            reference.unseen_scores_[census.is_sure] = KNOWN
            reference.scores_ = np.sort(reference.unseen_scores_[hold_out.drawn])
        elif len(hold_out.drawn):
            reference.unseen_scores_[hold_out.scored] = scores
            copy_scores = pipeline.score(select(given, census.rows[hold_out.copies])).values
            reference.scores_ = reference._threshold_scores(hold_out.drawn, copy_scores)
        return reference

    @property
    def census(self) -> Census:
        return Census(**self.census_)

    @property
    def passages(self) -> Batch:
        return Batch(**self.passages_)

    @cached_property
    def index(self) -> Index:
        """Of the passages' vectors, for explanations."""
        return Index(exact_rows=None).fit(self.passages.vectors)

    @property
    def held_out_share(self) -> float:
        """Of the distinct texts, those that some part of the fit did not see."""
        seen = self.training_ if self.is_unseen_ is None else self.training_[~self.is_unseen_]
        return 1 - len(seen) / len(self.census.rows)

    def oddest(self) -> list[tuple[int, float]]:
        """The positions and scores of the oddest texts that were scored unseen, with one for each group."""
        census, scores = self.census, self.unseen_scores_
        scored = np.flatnonzero(~np.isnan(scores))
        by_score = scored[np.argsort(-scores[scored], kind="stable")]
        not_recurring = by_score[~(census.recurring | census.is_sure)[by_score]]
        one_per_group = not_recurring[first_rows(census.groups[not_recurring])]
        share = 1 if census.is_log else SUSPECT_SHARE  # a log's one-off line makes its template normal
        listed = one_per_group[: min(MOST_SUSPECTS, math.ceil(share * len(scored)))]
        return list(zip(census.rows[listed].tolist(), scores[listed].tolist(), strict=True))

    def without_text(self, keep_vectors: bool) -> "ReferenceSet":
        textless = copy.copy(self)
        no_vectors = {} if keep_vectors else {"vectors": np.empty((0, 0), np.float32)}
        textless.passages_ = self.passages_ | {"texts": []} | no_vectors
        textless.ledger_ = self.ledger_ and self.ledger_.without_text()
        return textless

    def _threshold_scores(self, drawn: np.ndarray, copy_scores: np.ndarray) -> np.ndarray:
        scores = self.unseen_scores_[drawn]
        if np.ptp(scores) <= ROUNDING * abs(scores.min()):
            warnings.warn("All held-out normal texts have one score: the threshold means little.", stacklevel=4)
        # How odd a text would be if it were new is beside the point, when it is sure to come back.
        scores = np.where(self.census.is_sure[drawn], np.nanmin(self.unseen_scores_), scores)
        # Copies may raise the threshold but never lower it, as the file may owe them to a merge and not to the world.
        with_copies = np.sort(np.concatenate([scores, copy_scores]))
        return with_copies[-len(scores) :]
