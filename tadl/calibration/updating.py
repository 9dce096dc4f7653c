"""From a detector's stages to those that follow an update, or its undoing. The earlier ones are left as they were."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from tadl.batch import Documents, first_rows, select
from tadl.calibration.correction import Correction
from tadl.calibration.evidence import Evidence
from tadl.calibration.ledger import ANOMALY, NORMAL, Ledger, keys_of
from tadl.calibration.scorer import Scorer
from tadl.messages import TadlError, log
from tadl.pipeline import Pipeline


class Contradiction(TadlError):
    """One update calls a text both normal and anomalous. It has the text's two positions."""

    def __init__(self, among_normal: int, among_anomalies: int) -> None:
        super().__init__(among_normal, among_anomalies)
        self.positions = among_normal, among_anomalies

    def __str__(self) -> str:
        return "normal[{}] and anomalies[{}] are the same text. Give it one verdict.".format(*self.positions)


def require_updatable(scorer: Scorer) -> None:
    if not scorer.is_calibrated:
        raise TadlError("A detector with calibration=0 has no flags to correct. Fit it without that setting.")


def learns_from_verdicts(pipeline: Pipeline) -> bool:
    """Any other detector only remembers them. For a log that is all it takes, as a verdict settles a template."""
    return pipeline.has_fixed_vectors and not pipeline.is_log


def updated(scorer: Scorer, normal: Any, anomalies: Any, rate: float, seed: int) -> Scorer:
    """The same `scorer`, if it holds all of these verdicts already."""
    require_updatable(scorer)
    pipeline, earlier = scorer.pipeline, scorer.reference.ledger_
    given, verdicts = _joined(pipeline, normal, anomalies)
    if not len(verdicts):
        return scorer
    lines = pipeline.preparer_.keys_of_lines(given)
    documents = _singling_out(pipeline, np.append(pipeline.preparer_.singled_out_, lines)).prepare(given)
    keys = keys_of(pipeline, documents)
    _require_agreement(keys[:, 0], verdicts)

    rows = first_rows(keys[:, 0])
    if earlier:
        rows = rows[earlier.verdicts_on(keys[rows, 0]) != verdicts[rows]]
    if not len(rows):
        return scorer
    evidence = Evidence.read(pipeline, select(documents, rows)) if learns_from_verdicts(pipeline) else None
    if not evidence and not pipeline.is_log:
        log.info("This detector only remembers its verdicts. Learning from them needs a frozen encoder's vectors.")
    ledger = Ledger.of(keys[rows], verdicts[rows], lines[rows], evidence, pipeline.preparer_.singled_out_)
    return relearnt(_with_ledger(scorer, earlier.followed_by(ledger) if earlier else ledger), rate, seed)


def undone(scorer: Scorer, rate: float, seed: int) -> Scorer:
    if not (ledger := scorer.reference.ledger_):
        raise TadlError("There is no update to undo: the detector is as it was fitted.")
    as_fitted = replace(scorer, pipeline=_singling_out(scorer.pipeline, ledger.fitted_lines_))
    return relearnt(_with_ledger(as_fitted, ledger.before_last_update()), rate, seed)


def relearnt(scorer: Scorer, rate: float, seed: int) -> Scorer:
    """With the correction that its ledger teaches."""
    ledger, stages = scorer.reference.ledger_, (scorer.pipeline, scorer.reference, scorer.screening)
    if not (ledger and (evidence := ledger.evidence)):
        return replace(scorer, correction=None)
    reviewed, is_anomaly = evidence.take(ledger.standing), ledger.verdicts_[ledger.standing] == ANOMALY
    return replace(scorer, correction=Correction().fit(*stages, reviewed, is_anomaly, rate, seed))


def _with_ledger(scorer: Scorer, ledger: Ledger | None) -> Scorer:
    reference = copy.copy(scorer.reference)
    reference.ledger_ = ledger
    lines = np.append(ledger.fitted_lines_, ledger.lines_) if ledger else scorer.pipeline.preparer_.singled_out_
    return replace(scorer, pipeline=_singling_out(scorer.pipeline, lines), reference=reference)


def _singling_out(pipeline: Pipeline, lines: np.ndarray) -> Pipeline:
    """A copy in which these lines of a log keep their values, so that a verdict can hold for one of them alone."""
    if not pipeline.is_log:
        return pipeline
    changed = copy.copy(pipeline)
    changed.preparer_ = copy.copy(pipeline.preparer_)
    changed.preparer_.singled_out_ = np.unique(lines)
    return changed


def _joined(pipeline: Pipeline, normal: Any, anomalies: Any) -> tuple[Documents, np.ndarray]:
    """The anomalies come last, and so prevail where two texts share a template."""
    sides = {NORMAL: normal, ANOMALY: anomalies}
    if normal is None and anomalies is None:
        raise TadlError("Give the reviewed texts, as normal=, anomalies= or both.")
    given = {verdict: side for verdict, side in sides.items() if side is not None}
    accepted = {verdict: pipeline.accept(side) for verdict, side in given.items() if not isinstance(side, list) or side}
    verdicts = np.repeat(np.array([*accepted], np.int64), [*map(len, accepted.values())])
    if any(isinstance(side, np.ndarray) for side in accepted.values()):
        return np.concatenate([*accepted.values()]), verdicts
    return [text for side in accepted.values() for text in side], verdicts


def _require_agreement(identities: np.ndarray, verdicts: np.ndarray) -> None:
    _, normal, anomalies = np.intersect1d(
        *(identities[verdicts == each] for each in (NORMAL, ANOMALY)), return_indices=True
    )
    if len(normal):
        raise Contradiction(int(normal[0]), int(anomalies[0]))
