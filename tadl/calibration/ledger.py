"""The verdicts that were given after the fit, in order. No update removes an earlier one, so each can be undone."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from tadl.batch import Documents, Scores, last_rows, positions_in
from tadl.calibration.evidence import Evidence
from tadl.calibration.verdicts import KNOWN_ANOMALY, Verdicts, keys_of_forms
from tadl.component import Component
from tadl.pipeline import Pipeline
from tadl.storage.hashes import fingerprints

NO_VERDICT, NORMAL, ANOMALY = -1, 0, 1


def identities(pipeline: Pipeline, documents: Documents) -> np.ndarray:
    """Equal for one text in two letter cases or spacings, unless the model tells those apart."""
    if isinstance(documents, np.ndarray):
        return fingerprints(documents)
    pairs = zip(pipeline.normalise(documents), documents, strict=True)
    return fingerprints([f"{form}\n{' '.join(text.casefold().split())}" for form, text in pairs])


def keys_of(pipeline: Pipeline, documents: Documents) -> np.ndarray:
    """A row a text: its identity, its form and its template, from the narrowest to the widest."""
    forms, templates = keys_of_forms(pipeline.normalise(documents)), fingerprints(pipeline.templates(documents))
    return np.column_stack([identities(pipeline, documents), forms, templates])


class Ledger(Component):
    """Each array has a row a verdict."""

    keys_: np.ndarray
    verdicts_: np.ndarray  # NORMAL or ANOMALY
    updates_: np.ndarray  # the number of the update that gave it, from 1
    lines_: np.ndarray  # the keys by which a log's preparer singles its line out
    evidence_: dict[str, Any] | None  # the texts as the model read them, if it can learn from them

    fitted_lines_: np.ndarray  # the keys that the fit itself singled out

    @classmethod
    def of(
        cls,
        keys: np.ndarray,
        verdicts: np.ndarray,
        lines: np.ndarray,
        evidence: Evidence | None,
        fitted_lines: np.ndarray,
    ) -> Self:
        """Of one update."""
        ledger = cls()
        ledger.keys_, ledger.verdicts_, ledger.updates_ = keys, verdicts, np.ones(len(keys), np.int64)
        ledger.lines_, ledger.evidence_ = lines, evidence.saved() if evidence else None
        ledger.fitted_lines_ = fitted_lines
        return ledger

    @property
    def evidence(self) -> Evidence | None:
        return Evidence.restored(self.evidence_) if self.evidence_ else None

    @property
    def standing(self) -> np.ndarray:
        """The rows that no later verdict on the same text has replaced."""
        return last_rows(self.keys_[:, 0])

    def verdicts_on(self, identities: np.ndarray) -> np.ndarray:
        return _latest(self.keys_[:, 0], self.verdicts_, identities)

    def followed_by(self, later: "Ledger") -> Self:
        joined = copy.copy(self)
        for name in ("keys_", "verdicts_", "lines_"):
            setattr(joined, name, np.concatenate([getattr(self, name), getattr(later, name)]))
        joined.updates_ = np.concatenate([self.updates_, self.updates_[-1] + later.updates_])
        if (evidence := self.evidence) and (further := later.evidence):
            joined.evidence_ = Evidence.join([evidence, further]).saved()
        return joined

    def before_last_update(self) -> Self | None:
        rows, earlier = np.flatnonzero(self.updates_ < self.updates_[-1]), copy.copy(self)
        for name in ("keys_", "verdicts_", "lines_", "updates_"):
            setattr(earlier, name, getattr(self, name)[rows])
        earlier.evidence_ = evidence.take(rows).saved() if (evidence := self.evidence) else None
        return earlier if len(rows) else None

    def without_text(self) -> Self:
        textless = copy.copy(self)
        if evidence := self.evidence:
            textless.evidence_ = replace(evidence, batch=replace(evidence.batch, texts=[])).saved()
        return textless

    def overrule(
        self,
        pipeline: Pipeline,
        documents: Documents,
        scores: Scores,
        bounds: Callable[[], tuple[float, float]],
        of_fit: Verdicts,
    ) -> Scores:
        """A text gets the verdict on itself or, failing that, the latest on its form or on its template."""
        keys, rows = keys_of(pipeline, documents), self.standing
        verdicts = np.full(len(keys), NO_VERDICT)
        for column in (2, 1):
            given, their_verdicts = self.keys_[rows, column], self.verdicts_[rows]
            # One bad line must not condemn a heartbeat.
            is_wide = (their_verdicts == NORMAL) | (positions_in(of_fit.common_, given) < 0)
            verdicts = _or_else(_latest(given[is_wide], their_verdicts[is_wide], keys[:, column]), verdicts)
        verdicts[positions_in(of_fit.anomalous_, fingerprints(documents)) >= 0] = NO_VERDICT
        verdicts = _or_else(self.verdicts_on(keys[:, 0]), verdicts)

        ordinary, extreme = bounds()
        is_anomaly = verdicts == ANOMALY
        values = scores.values.clip(
            np.where(is_anomaly, extreme, -np.inf), np.where(verdicts == NORMAL, ordinary, np.inf)
        )
        return replace(scores, values=values, reasons=np.where(is_anomaly, KNOWN_ANOMALY, scores.reasons))


def _latest(keys: np.ndarray, verdicts: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """For each key that is `asked`, the last verdict that was given under it."""
    rising, from_end = np.unique(keys[::-1], return_index=True)
    return np.append(verdicts[::-1][from_end], NO_VERDICT)[positions_in(rising, asked)]


def _or_else(verdicts: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    return np.where(verdicts == NO_VERDICT, fallback, verdicts)
