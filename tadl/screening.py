"""A detector's second stage, adapted to one batch, with one hold-out for that batch and one for later texts.

A held-out text is still in the model, where it makes its neighbours look more normal, as no text of the batch can.
Judged by its neighbours it would score too low, and so set too low a threshold. How suspect a neighbour is therefore
comes from its "blind" score, whose search passes over all held-out texts.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tadl.adaptation import Adaptation, Rows
from tadl.batch import Batch, Documents, sample_rows, select
from tadl.calibration.conformal import texts_needed, too_few
from tadl.calibration.families import find_families, fingerprints, first_rows
from tadl.calibration.holdout import draw
from tadl.component import Component
from tadl.messages import TadlError
from tadl.models.fusion import Fusion
from tadl.pipeline import Pipeline, portions

MOST_TEXTS = 500_000
HELD_SHARE, LEAST_HELD, MOST_HELD = 0.15, 100, 5000  # normal texts for each of the two thresholds
MOST_LEARNT = 30_000  # normal texts that the second stage learns from


def require_adaptable(pipeline: Pipeline, count: int) -> None:
    if not (isinstance(pipeline.model_, Fusion) and pipeline.is_frozen):
        raise TadlError("Adapting to a batch needs model=fusion, a pretrained encoder and no transform.")
    if not 0 < count <= MOST_TEXTS:
        raise TadlError(f"Adapting takes a batch of 1 to {MOST_TEXTS:,} texts, and this has {count:,}.")


class Screening(Component):
    def fit(
        self, pipeline: Pipeline, weights: np.ndarray, unlabelled: Documents, rate: float, seed: int
    ) -> "Screening":
        """`weights` say how many normal texts each training text stands for."""
        require_adaptable(pipeline, len(unlabelled))
        passages = pipeline.normal
        families = passages.families[first_rows(passages.documents)]
        mixed, later, rest = _split(families, weights, rate, seed)
        is_held = np.isin(passages.families, families[np.concatenate([mixed, later])])
        blind_meaning = _fusion(pipeline).meaning_among(np.flatnonzero(~is_held), seed)

        keys = fingerprints(unlabelled)
        distinct = select(unlabelled, first_rows(keys))
        batch, batch_blind = _batch_rows(pipeline, distinct, blind_meaning)
        mixed_rows = _training_rows(pipeline, mixed)

        # One text stands for its near copies, or they would vouch for each other.
        batch_families = find_families(distinct, np.bincount(pd.factorize(keys)[0]))
        _, batch_members, batch_family = np.unique(batch_families, return_index=True, return_inverse=True)
        _, mixed_members, mixed_family = np.unique(families[mixed], return_index=True, return_inverse=True)
        pool = Rows.join([mixed_rows.take(mixed_members), batch.take(batch_members)])
        mixed_blind = _training_rows(pipeline, mixed[mixed_members], blind_meaning).views[:, 0]
        blind = np.concatenate([mixed_blind, batch_blind[batch_members]])
        self.adaptation_ = Adaptation()
        around = self.adaptation_.fit(_training_rows(pipeline, rest), pool, blind)
        around_mixed, around_batch = np.split(around, [len(mixed_members)])

        self.keys_ = keys[first_rows(keys)]
        self.scores_ = self.adaptation_.combine(batch.views, around_batch[batch_family])
        self.batch_reference_ = np.sort(self.adaptation_.combine(mixed_rows.views, around_mixed[mixed_family]))
        self.later_reference_ = np.sort(self.adaptation_.score(_training_rows(pipeline, later)))
        return self

    def find(self, documents: Documents) -> np.ndarray:
        """Each document's row in the batch, or -1."""
        return pd.Index(self.keys_).get_indexer(fingerprints(documents))

    def score(self, pipeline: Pipeline, documents: Documents) -> np.ndarray:
        rows = self.find(documents)
        scores = self.scores_[rows]
        later = np.flatnonzero(rows < 0)
        for part in portions(select(documents, later)) if len(later) else []:
            passages = pipeline.read(select(documents, later[part]))
            fresh = _per_document(pipeline, passages, pipeline.model_.views(passages))
            scores[later[part]] = self.adaptation_.score(fresh)
        return scores


def _split(families: np.ndarray, weights: np.ndarray, rate: float, seed: int) -> list[np.ndarray]:
    """The training texts to mix into the batch, those for the later threshold, and one of each other family."""
    units, needed = len(np.unique(families[weights > 0])), texts_needed(rate)
    if units < 3 * needed:
        raise too_few(rate, 3 * needed, units, "distinct normal texts for adapting")
    held = max(needed, min(max(int(HELD_SHARE * units), LEAST_HELD), units // 3, MOST_HELD))
    drawn, others = draw(families, weights, 2 * held, seed), first_rows(families)
    others = others[~np.isin(families[others], families[drawn])]
    return [drawn[::2], drawn[1::2], others[sample_rows(len(others), MOST_LEARNT, seed)]]


def _training_rows(pipeline: Pipeline, documents: np.ndarray, meaning: Callable | None = None) -> Rows:
    """Some training texts, each left out in turn. `meaning` may stand in for that view."""
    distinct, repeats = np.unique(documents, return_inverse=True)
    rows = np.flatnonzero(np.isin(pipeline.normal.documents, distinct))
    passages = pipeline.normal.take(rows)
    views = {name: view[rows] for name, view in _fusion(pipeline).left_out_.items()}
    if meaning:
        views["meaning"] = meaning(passages.vectors, passages.families)
    return _per_document(pipeline, passages, views).take(repeats)


def _batch_rows(pipeline: Pipeline, documents: Documents, blind_meaning: Callable) -> tuple[Rows, np.ndarray]:
    """New texts, and their blind scores."""
    parts, blind = [], []
    for rows in portions(documents):
        passages = pipeline.read(select(documents, rows))
        views = pipeline.model_.views(passages)
        parts.append(_per_document(pipeline, passages, views))
        views["meaning"] = blind_meaning(passages.vectors, None)
        blind.append(pipeline.pool(_fusion(pipeline).combine(views), passages.documents))
    return Rows.join(parts), np.concatenate(blind)


def _per_document(pipeline: Pipeline, passages: Batch, views: dict[str, np.ndarray]) -> Rows:
    _, starts, counts = np.unique(passages.documents, return_index=True, return_counts=True)
    scores = pipeline.pool(_fusion(pipeline).combine(views), passages.documents)
    means = [np.add.reduceat(view, starts) / counts for name, view in views.items() if name != "meaning"]
    vectors = np.add.reduceat(passages.vectors, starts)
    if (long := counts > 1).any():  # a mean of unit vectors is short, and would look near to everything
        vectors[long] /= np.linalg.norm(vectors[long], axis=1, keepdims=True)
    return Rows(vectors, np.column_stack([scores, *means]))


def _fusion(pipeline: Pipeline) -> Fusion:
    assert isinstance(pipeline.model_, Fusion)
    return pipeline.model_
