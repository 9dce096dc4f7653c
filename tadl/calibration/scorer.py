"""A fitted detector's stages as one: the pipeline, the adapted stage, what verdicts taught, and the verdicts."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from tadl.batch import Documents, Scores, distinct, select
from tadl.calibration.conformal import Calibration
from tadl.calibration.correction import Correction
from tadl.calibration.evidence import Evidence
from tadl.calibration.reference import ReferenceSet
from tadl.calibration.screening import Screening
from tadl.compute import hardware
from tadl.messages import NotKnown
from tadl.pipeline import LEAST_MARGIN, Pipeline, blocks
from tadl.storage import cache

MOST_LIVE = 1000  # texts. A larger call is no live request, and its vectors are cached


@dataclass(frozen=True)
class Scorer:
    """Its methods take documents that `pipeline.prepare` has returned."""

    pipeline: Pipeline
    reference: ReferenceSet
    screening: Screening | None
    correction: Correction | None
    accelerator: str | None

    def on_device(self) -> AbstractContextManager[None]:
        return hardware.using(self.accelerator)

    def inspect_and_score(self, documents: Documents) -> Scores:
        """For the user's own texts, as against variants of them: it also warns of those that cannot be read."""
        self.pipeline.inspect(distinct(documents)[0] if self.pipeline.is_log else documents)
        with cache.in_use(len(documents) > MOST_LIVE):
            return self.score(documents)

    def warm_up(self) -> None:
        """Loads all that scoring needs now, and not when the first text is waiting."""
        if self.pipeline.reads_text:
            with self.on_device():
                self.pipeline.score(["a first text"])

    def score(self, documents: Documents, recall: bool = True) -> Scores:
        """Without `recall`, a text of the adapted batch is scored as a later one is, and so as its variants are."""
        documents, rows = distinct(documents)
        if not self.correction:
            return self.revise(documents, self.first_scores(documents, recall)).take(rows)
        scores = Scores.missing(len(documents))
        for block in blocks(documents):
            some = select(documents, block)
            scores.put(block, self.revise(some, *self.examine(some, recall)))
        return scores.take(rows)

    def first_scores(self, documents: Documents, recall: bool = True) -> Scores:
        """Before any verdict has its say."""
        with self.on_device():
            if novelty := self.reference.novelty_:
                return novelty.score(self.pipeline, documents, self.reference.census.verdicts.normal_)
            if self.screening:
                return (self.screening.score if recall else self.screening.score_later)(self.pipeline, documents)
            return self.pipeline.score(documents)

    def examine(self, documents: Documents, recall: bool = True) -> tuple[Scores, Evidence]:
        """`first_scores`, with what a correction reads. No update changes either."""
        with self.on_device(), cache.remembering(self.screening is not None):
            evidence = Evidence.read(self.pipeline, documents)
            return self.first_scores(documents, recall) if self.screening else evidence.scores, evidence

    def revise(self, documents: Documents, scores: Scores, evidence: Evidence | None = None) -> Scores:
        """The first scores as the verdicts change them."""
        if not self.is_calibrated:
            return scores
        if self.correction and evidence:
            scores = self.correction.apply(scores, evidence)
        verdicts, ledger = self.reference.census.verdicts, self.reference.ledger_
        scores = verdicts.overrule(self.pipeline, documents, scores, self.settled_scores)
        return ledger.overrule(self.pipeline, documents, scores, self.settled_scores, verdicts) if ledger else scores

    @property
    def is_calibrated(self) -> bool:
        return len(self.reference.scores_) > 0

    def calibration(self) -> Calibration:
        if not self.is_calibrated:
            raise NotKnown("With calibration=0 there are scores only. For flags and p-values, fit without it.")
        if self.correction:
            return Calibration(self.correction.scores_)
        return Calibration(self.screening.reference_ if self.screening else self.reference.scores_)

    def settled_scores(self) -> tuple[float, float]:
        """The most that a familiar text scores, and the least that a known anomaly does, which any rate flags."""
        normal = self.calibration().scores
        return np.median(normal).item(), normal[-1] + max(normal.std(), LEAST_MARGIN)
