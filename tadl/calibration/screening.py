"""A detector's second stage, which is adapted to one batch. It keeps that batch's scores, and can score later texts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tadl.batch import Documents, Scores, first_rows, positions_in, sample_rows, select
from tadl.calibration.conformal import texts_needed, too_few
from tadl.calibration.contrast import Contrast
from tadl.calibration.duplicates import near_duplicate_groups
from tadl.calibration.evidence import Evidence
from tadl.calibration.holdout import draw
from tadl.calibration.reference import ReferenceSet
from tadl.component import Component
from tadl.lazy import pd
from tadl.messages import TadlError
from tadl.models.multiview import MultiView
from tadl.pipeline import Pipeline, blocks
from tadl.storage.hashes import fingerprints

MOST_TEXTS = 500_000  # in a batch, which is held in memory
HELD_SHARE, LEAST_HELD, MOST_HELD = 0.3, 150, 5000  # normal texts that set the threshold
FOLDS = 3  # in which they join the batch. Each costs a fit, but with all at once they would drown its anomalies
MOST_LEARNT = 10_000  # normal texts that the second stage learns from


def require_adaptable(pipeline: Pipeline, count: int) -> None:
    if not (isinstance(pipeline.model_, MultiView) and pipeline.is_frozen):
        raise TadlError("Adapting to a batch needs model=fusion, a frozen encoder and no transform.")
    if not 0 < count <= MOST_TEXTS:
        raise TadlError(f"Adapting takes a batch of 1 to {MOST_TEXTS:,} texts, and this has {count:,}.")


class Screening(Component):
    contrast_: Contrast
    reference_: np.ndarray  # rising scores of normal texts, which set the threshold
    documents_: np.ndarray  # the training document of each
    keys_: np.ndarray  # the rising fingerprints of the batch's distinct texts, normalised
    scores_: np.ndarray  # and their scores
    categories_: np.ndarray
    reasons_: list[str]
    reason_codes_: np.ndarray  # for each text, a position in `reasons_`

    def fit(
        self, pipeline: Pipeline, reference: ReferenceSet, unlabelled: Documents, rate: float, seed: int
    ) -> "Screening":
        require_adaptable(pipeline, len(unlabelled))
        pipeline.inspect(unlabelled)
        normal = NormalSide.of(pipeline, reference, rate, seed)

        normalised = pipeline.normalise(unlabelled)
        keys = fingerprints(normalised)
        distinct = first_rows(keys)
        batch = Evidence.read(pipeline, select(unlabelled, distinct))
        batch.batch.groups = near_duplicate_groups(select(normalised, distinct), np.bincount(pd.factorize(keys)[0]))

        self.keep(keys[distinct], self.learn(pipeline, normal, batch, seed))
        return self

    def learn(self, pipeline: Pipeline, normal: "NormalSide", batch: Evidence, seed: int) -> Scores:
        """Returns the batch's adapted scores."""
        self.contrast_ = Contrast()
        normal_boosts, boosts = self.contrast_.fit(pipeline.model_, normal.evidence, normal.folds, batch, seed)
        normal_scores = normal.evidence.scores.values + normal_boosts
        rising = normal.drawn[normal_scores[normal.drawn].argsort()]
        self.reference_, self.documents_ = normal_scores[rising], normal.evidence.batch.documents[rising]
        return replace(batch.scores, values=batch.scores.values + boosts)

    def keep(self, keys: np.ndarray, scores: Scores) -> None:
        order = keys.argsort()
        scores = scores.take(order)
        self.keys_, self.scores_, self.categories_ = keys[order], scores.values, scores.categories
        self.reason_codes_, distinct_reasons = pd.factorize(scores.reasons)
        self.reasons_ = list(distinct_reasons)

    def score(self, pipeline: Pipeline, documents: Documents) -> Scores:
        rows = positions_in(self.keys_, fingerprints(pipeline.normalise(documents)))
        reasons = np.array(self.reasons_, object)[self.reason_codes_[rows]]
        scores, later = Scores(self.scores_[rows], reasons, self.categories_[rows]), np.flatnonzero(rows < 0)
        scores.put(later, self.score_later(pipeline, select(documents, later)))
        return scores

    def score_later(self, pipeline: Pipeline, documents: Documents) -> Scores:
        scores = Scores.missing(len(documents))
        for rows in blocks(documents):
            fresh = Evidence.read(pipeline, select(documents, rows))
            scores.put(rows, replace(fresh.scores, values=fresh.scores.values + self.contrast_.boosts(fresh)))
        return scores


class NormalSide(NamedTuple):
    evidence: Evidence
    folds: np.ndarray  # of each of its documents; -1 for most
    drawn: np.ndarray  # the documents that set the threshold, each as often as it counts. All are in a fold

    @classmethod
    def of(cls, pipeline: Pipeline, reference: ReferenceSet, rate: float, seed: int) -> "NormalSide":
        passages, weights = reference.passages, reference.weights_
        groups = passages.groups[first_rows(passages.documents)]
        group_count, needed = len(np.unique(groups[weights > 0])), max(2 * FOLDS, texts_needed(rate))
        if group_count < needed:
            raise too_few(rate, needed, group_count, "distinct normal texts for adapting")
        wanted = min(max(int(HELD_SHARE * group_count), LEAST_HELD), group_count, MOST_HELD)
        drawn, leaders = draw(groups, weights, max(needed, wanted), seed), first_rows(groups)
        documents = np.union1d(drawn, leaders[sample_rows(len(leaders), MOST_LEARNT, seed)])
        turn = pd.Index(pd.unique(groups[drawn])).get_indexer(groups[documents])
        folds = np.where(turn < 0, -1, turn % FOLDS)
        return cls(Evidence.left_out(pipeline, passages, documents), folds, np.searchsorted(documents, drawn))
