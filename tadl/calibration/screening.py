"""A detector's second stage, adapted to one batch, with one hold-out for that batch and one for later texts.

A held-out text is still in the model, where it makes its neighbours look more normal, as no text of the batch can.
Judged by its neighbours it would score too low, and so set too low a threshold. How suspect a neighbour is therefore
comes from its "blind" score, whose search passes over all held-out texts.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tadl.batch import Batch, Documents, Scores, sample_rows, select
from tadl.calibration.adaptation import Adaptation, Evidence
from tadl.calibration.conformal import texts_needed, too_few
from tadl.calibration.duplicates import first_rows, near_duplicate_groups
from tadl.calibration.holdout import draw
from tadl.calibration.reference import ReferenceSet
from tadl.component import Component
from tadl.messages import TadlError
from tadl.models.multiview import MultiView, Views
from tadl.pipeline import PassageScores, Pipeline, blocks
from tadl.storage.hashes import fingerprints

MOST_TEXTS = 500_000  # in a batch, which is held in memory
HELD_SHARE, LEAST_HELD, MOST_HELD = 0.15, 100, 5000  # normal texts for each of the two thresholds
SETS = 3  # that the normal texts are split into: the two hold-outs, and the rest
MOST_LEARNT = 30_000  # normal texts that the second stage learns from


def require_adaptable(pipeline: Pipeline, count: int) -> None:
    if not (isinstance(pipeline.model_, MultiView) and pipeline.is_frozen):
        raise TadlError("Adapting to a batch needs model=fusion, a pretrained encoder and no transform.")
    if not 0 < count <= MOST_TEXTS:
        raise TadlError(f"Adapting takes a batch of 1 to {MOST_TEXTS:,} texts, and this has {count:,}.")


class Screening(Component):
    adaptation_: Adaptation
    keys_: np.ndarray  # the fingerprints of the batch's distinct texts
    scores_: np.ndarray  # and their scores
    reasons_: list[str]
    reason_codes_: np.ndarray  # for each, a position in `reasons_`
    batch_reference_: np.ndarray  # rising scores of the normal texts that were mixed into the batch
    later_reference_: np.ndarray  # and of those that adapting never saw

    def fit(
        self, pipeline: Pipeline, reference: ReferenceSet, unlabelled: Documents, rate: float, seed: int
    ) -> "Screening":
        require_adaptable(pipeline, len(unlabelled))
        pipeline.inspect(unlabelled)
        reader, passages = _Reader(pipeline), reference.passages
        groups = passages.groups[first_rows(passages.documents)]
        mixed_in, later, learnt = _split(groups, reference.weights_, rate, seed)
        is_held = np.isin(passages.groups, groups[np.concatenate([mixed_in, later])])
        blind_views = reader.model.views_among(np.flatnonzero(~is_held), seed)

        keys = fingerprints(unlabelled)
        distinct = select(unlabelled, first_rows(keys))
        batch, reasons, batch_blind = reader.with_blind_scores(distinct, blind_views)
        mixed = reader.left_out(passages, mixed_in)

        # One text stands for its near-duplicates, or they would vouch for each other.
        batch_groups = near_duplicate_groups(distinct, np.bincount(pd.factorize(keys)[0]))
        _, batch_leaders, batch_group = np.unique(batch_groups, return_index=True, return_inverse=True)
        _, mixed_leaders, mixed_group = np.unique(groups[mixed_in], return_index=True, return_inverse=True)
        pool = Evidence.join([mixed.take(mixed_leaders), batch.take(batch_leaders)])
        mixed_blind = reader.left_out(passages, mixed_in[mixed_leaders], blind_views).scores
        pool_blind = np.concatenate([mixed_blind, batch_blind[batch_leaders]])

        self.adaptation_ = Adaptation()
        around = self.adaptation_.fit(reader.left_out(passages, learnt), pool, pool_blind)
        around_mixed, around_batch = np.split(around, [len(mixed_leaders)])

        self.keys_ = keys[first_rows(keys)]
        self.scores_ = self.adaptation_.combine(batch.features, around_batch[batch_group])
        self.reason_codes_, distinct_reasons = pd.factorize(reasons)
        self.reasons_ = list(distinct_reasons)
        self.batch_reference_ = np.sort(self.adaptation_.combine(mixed.features, around_mixed[mixed_group]))
        self.later_reference_ = np.sort(self.adaptation_.score(reader.left_out(passages, later)))
        return self

    def holds(self, documents: Documents) -> np.ndarray:
        """Which documents are of the batch."""
        return self._rows_of(documents) >= 0

    def score(self, pipeline: Pipeline, documents: Documents) -> Scores:
        rows = self._rows_of(documents)
        scores = Scores(self.scores_[rows], np.array(self.reasons_, object)[self.reason_codes_[rows]])
        later, reader = np.flatnonzero(rows < 0), _Reader(pipeline)
        for part in blocks(select(documents, later)):
            passages = pipeline.read(select(documents, later[part]))
            evidence, reasons = reader.per_document(passages, reader.model.views(passages))
            scores.put(later[part], Scores(self.adaptation_.score(evidence), reasons))
        return scores

    def _rows_of(self, documents: Documents) -> np.ndarray:
        """Each document's row in the batch, or -1."""
        return pd.Index(self.keys_).get_indexer(fingerprints(documents))


def _split(groups: np.ndarray, weights: np.ndarray, rate: float, seed: int) -> list[np.ndarray]:
    """Three sets of training texts: to mix into the batch, to set the later threshold, and to learn from."""
    group_count, needed = len(np.unique(groups[weights > 0])), texts_needed(rate)
    if group_count < SETS * needed:
        raise too_few(rate, SETS * needed, group_count, "distinct normal texts for adapting")
    wanted = max(int(HELD_SHARE * group_count), LEAST_HELD)
    held = max(needed, min(wanted, group_count // SETS, MOST_HELD))
    drawn, leaders = draw(groups, weights, 2 * held, seed), first_rows(groups)
    others = leaders[~np.isin(groups[leaders], groups[drawn])]
    return [drawn[::2], drawn[1::2], others[sample_rows(len(others), MOST_LEARNT, seed)]]


BlindViews = Callable[[Batch, bool], Views]


@dataclass
class _Reader:
    """Gathers the first stage's evidence on documents."""

    pipeline: Pipeline

    @property
    def model(self) -> MultiView:
        assert isinstance(self.pipeline.model_, MultiView)
        return self.pipeline.model_

    def left_out(self, training: Batch, documents: np.ndarray, blind_views: BlindViews | None = None) -> Evidence:
        """On some training documents, by leave-one-out."""
        distinct, repeats = np.unique(documents, return_inverse=True)
        rows = training.rows_of(distinct)
        passages, views = training.take(rows), self.model.views_left_out(rows)
        if blind_views:
            views |= blind_views(passages, True)
        evidence, _ = self.per_document(passages, views)
        return evidence.take(repeats)

    def with_blind_scores(
        self, documents: Documents, blind_views: BlindViews
    ) -> tuple[Evidence, np.ndarray, np.ndarray]:
        """On new documents, with their reasons and their blind scores."""
        evidence, reasons, blind = [], [], []
        for rows in blocks(documents):
            passages = self.pipeline.read(select(documents, rows))
            views = self.model.views(passages)
            found, why = self.per_document(passages, views)
            evidence.append(found)
            reasons.append(why)
            blind.append(self._pooled(passages, views | blind_views(passages, False)).values)
        return Evidence.join(evidence), np.concatenate(reasons), np.concatenate(blind)

    def per_document(self, passages: Batch, views: Views) -> tuple[Evidence, np.ndarray]:
        """The evidence, and the reasons. The score takes the place of the first view, which mostly makes it."""
        _, starts, counts = np.unique(passages.documents, return_index=True, return_counts=True)
        scores = self._pooled(passages, views)
        other_views = [np.add.reduceat(values, starts) / counts for values in list(views.values())[1:]]
        vectors = np.add.reduceat(passages.vectors, starts)
        if (is_long := counts > 1).any():  # a mean of unit vectors is short, and would look near to everything
            vectors[is_long] /= np.linalg.norm(vectors[is_long], axis=1, keepdims=True)
        return Evidence(vectors, np.column_stack([scores.values, *other_views])), scores.reasons

    def _pooled(self, passages: Batch, views: Views) -> Scores:
        return self.pipeline.pool(PassageScores(self.model.judge_views(views), passages.documents))
