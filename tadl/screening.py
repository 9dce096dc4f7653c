"""A detector's second stage, adapted to one batch, with one hold-out for that batch and one for later texts."""

import numpy as np
import pandas as pd

from tadl.adaptation import Adaptation, Rows
from tadl.batch import Batch, Documents, sample_rows, select
from tadl.calibration import texts_needed, too_few
from tadl.component import Component
from tadl.families import find_families, fingerprints, first_rows
from tadl.messages import TadlError
from tadl.models.fusion import Fusion
from tadl.pipeline import Pipeline, portions

MOST_TEXTS = 500_000


def require_adaptable(pipeline: Pipeline, count: int) -> None:
    if not (isinstance(pipeline.model_, Fusion) and pipeline.leaves_out):
        raise TadlError("Adapting to a batch needs model=fusion, a pretrained encoder and no transform.")
    if not 0 < count <= MOST_TEXTS:
        raise TadlError(f"Adapting takes a batch of 1 to {MOST_TEXTS:,} texts, and this has {count:,}.")


class Screening(Component):
    def fit(self, pipeline: Pipeline, unlabelled: Documents, rate: float, seed: int) -> "Screening":
        require_adaptable(pipeline, len(unlabelled))
        assert isinstance(pipeline.model_, Fusion)
        passages = pipeline.normal
        normal = _per_document(pipeline, passages, pipeline.model_.left_out_)
        units = np.random.default_rng(seed).permutation(first_rows(passages.families[first_rows(passages.documents)]))
        if len(units) < 3 * texts_needed(rate):
            raise too_few(rate, 3 * texts_needed(rate), len(units), "distinct normal texts for adapting")
        held = max(texts_needed(rate), min(max(int(0.15 * len(units)), 100), len(units) // 3, 5000))
        mixed, later, rest = np.split(units, [held, 2 * held])

        distinct = select(unlabelled, first_rows(fingerprints(unlabelled)))
        batch = _read(pipeline, distinct)
        # One text stands for its near copies, or they would vouch for each other as no hold-out text can.
        _, members, family = np.unique(find_families(distinct), return_index=True, return_inverse=True)
        pool = Rows(*(np.concatenate(pair) for pair in zip(normal.take(mixed), batch.take(members), strict=True)))
        self.adaptation_ = Adaptation()
        around = self.adaptation_.fit(normal.take(rest[sample_rows(len(rest), 30_000, seed)]), pool)
        self.keys_ = fingerprints(distinct).copy()
        self.scores_ = self.adaptation_.combine(batch.views, around[held:][family])
        self.batch_reference_ = np.sort(self.adaptation_.combine(normal.views[mixed], around[:held]))
        self.later_reference_ = np.sort(self.adaptation_.score(normal.take(later)))
        return self

    def find(self, documents: Documents) -> np.ndarray:
        """Each document's row in the batch, or -1."""
        return pd.Index(self.keys_).get_indexer(fingerprints(documents))

    def score(self, pipeline: Pipeline, documents: Documents) -> np.ndarray:
        rows = self.find(documents)
        scores = self.scores_[rows]
        if len(later := np.flatnonzero(rows < 0)):
            scores[later] = self.adaptation_.score(_read(pipeline, select(documents, later)))
        return scores


def _read(pipeline: Pipeline, documents: Documents) -> Rows:
    assert isinstance(pipeline.model_, Fusion)
    batches = (pipeline.read(select(documents, rows)) for rows in portions(documents))
    parts = [_per_document(pipeline, batch, pipeline.model_.views(batch)) for batch in batches]
    return Rows(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _per_document(pipeline: Pipeline, passages: Batch, views: dict[str, np.ndarray]) -> Rows:
    assert isinstance(pipeline.model_, Fusion)
    _, starts, counts = np.unique(passages.documents, return_index=True, return_counts=True)
    scores = pipeline.pool(pipeline.model_.combine(views), passages.documents)
    means = [np.add.reduceat(view, starts) / counts for name, view in views.items() if name != "meaning"]
    vectors = np.add.reduceat(passages.vectors, starts)
    if (long := counts > 1).any():  # a mean of unit vectors is short, and would look near to everything
        vectors[long] /= np.linalg.norm(vectors[long], axis=1, keepdims=True)
    return Rows(vectors, np.column_stack([scores, *means]))
