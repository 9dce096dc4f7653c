"""`Detector`, which is what users call, and `load`."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from tadl.batch import Documents, Scores, first_rows, select
from tadl.calibration import probes, updating
from tadl.calibration.assessment import Assessment, assess
from tadl.calibration.census import Census
from tadl.calibration.correction import Correction
from tadl.calibration.cross_fitting import FitInputs, training_scores
from tadl.calibration.format1 import adapt_again
from tadl.calibration.holdout import plan_hold_out
from tadl.calibration.reference import MOST_SUSPECTS, ReferenceSet
from tadl.calibration.scorer import Scorer
from tadl.calibration.screening import Screening, require_adaptable
from tadl.component import Rate, checked
from tadl.compute import hardware
from tadl.drift import LEVEL, Drift, score_and_compare
from tadl.estimator import Estimator, fit_setup
from tadl.explanation import Explanation, explain
from tadl.lazy import pd
from tadl.messages import TadlError, log
from tadl.pipeline import Pipeline
from tadl.settings.modules import import_modules
from tadl.storage import cache, runs, tree
from tadl.storage.atomic import EVERYONE
from tadl.storage.bundle import NeedsPretrained
from tadl.storage.hashes import fingerprints
from tadl.storage.migrations import FORMAT_1_BATCH
from tadl.text.categories import Categories


class Detector(Estimator):
    """Fit it on normal texts, and it scores, flags and explains new ones. It is a scikit-learn estimator.

    model, encoder, transform: each a name from `tadl list`, an object such as `tadl.KNN(k=3)`, "module.Class" or the
        path of a YAML file. An encoder may also be a hub id or a folder. By default, the model chooses its encoder.
    false_alarm_rate: the share of fresh normal texts that may be flagged.
    calibration: the share of the normal texts that is held out to set the threshold. With 0 there are scores only.
    seed: fixes every random choice.
    prepare: whether markup, quoted mail and recurring passages are set aside, and a log is read by its templates.
    clean: "english" or "french", for the text cleaning of the 2024 paper.
    keep_text: whether the detector keeps its training text, which explanations quote.
    trainer: arguments for Lightning's Trainer.
    logger: where the curves of a model with gradients go.
    dotted: settings of the parts, as in `**{"model.heads": 5}`.

    After a fit, `suspects_` has the positions and scores of the oddest normal texts.
    """

    reference_: ReferenceSet
    screening_: Screening | None
    correction_: Correction | None = None
    suspects_: list[tuple[int, float]]
    probe_scores_: np.ndarray | None = None  # what a user's own classes scored when they were saved

    _inputs: FitInputs | None = None
    _stored: Any = None  # the run folder that holds this very fit, whose records stay if it is saved there again
    _readers: int = EVERYONE  # a copy of a private run is private

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        categories: Any = None,
        unlabelled: Any = None,
        anomalies: Any = None,
        corpus: Any = None,
        workdir: str | Path | None = None,
    ) -> Self:
        """Learns what is normal, and sets the threshold on normal texts that the model did not see.

        X: the normal texts, in any sequence, array or Series; with encoder="none", a matrix of vectors.
        y: ignored, as in scikit-learn's own detectors.
        categories: a label for each normal text, such as its queue or intent. Some may be blank.
        unlabelled: the batch to be screened, to adapt to.
        anomalies: a few known bad texts.
        corpus: wider text, for an encoder with corpus="all".
        workdir: a folder for training curves and checkpoints. A fit that was cut short resumes from it.
        """
        pipeline, context = fit_setup(self, workdir=None if workdir is None else Path(workdir))
        anomalies = list(anomalies) if isinstance(anomalies, Iterator) else anomalies  # they are read twice
        given = pipeline.fit_preparer(X, anomalies, self.prepare, self.seed)
        unlabelled, anomalies, context.corpus = (_prepared(pipeline, each) for each in (unlabelled, anomalies, corpus))
        categories = None if categories is None else Categories.of(categories, len(given))
        _check_extras(pipeline, y, categories, unlabelled, anomalies)

        census = self._census(pipeline, given, anomalies)
        categories = categories and categories.agreed(census.entries)
        hold_out = plan_hold_out(census, pipeline, self.calibration, self.false_alarm_rate, self.seed)
        with hardware.using(self._accelerator), cache.in_use():
            rows, groups = census.rows[hold_out.training], census.groups[hold_out.training]
            labels = categories and categories.take(rows)
            passages = pipeline.fit(
                select(given, rows), groups, context, anomalies, labels, is_unseen=hold_out.is_unseen
            )
            pipeline.inspect(given)
            reference = ReferenceSet.of(pipeline, given, census, hold_out, passages)
            if self.calibration and probes.users_classes(pipeline):
                probes.require_independent_scores(pipeline, given)
            screening = None if unlabelled is None else self._screening(pipeline, reference, unlabelled)

        self.pipeline_, self.reference_, self.screening_, self.correction_ = pipeline, reference, screening, None
        self.suspects_ = self._disputed(given) + reference.oddest()
        has_all_scores = hold_out.leave_one_out and pipeline.can_leave_out
        self._inputs = None if has_all_scores else FitInputs(given, context, anomalies, categories)
        self._stored, self.probe_scores_ = None, None
        vars(self).update(self._without_unwanted_text())
        return self

    def fit_predict(self, X: Any, y: Any = None, **options: Any) -> np.ndarray:
        """Fits, with the options of `fit`, and returns `labels_`."""
        return self.fit(X, y, **options).labels_

    def adapt(self, unlabelled: Any) -> Self:
        """A copy of this detector, adapted to a batch, as if `fit` had been given it."""
        pipeline = self.scorer_.pipeline
        adapted = copy.copy(self)
        with hardware.using(self._accelerator), cache.in_use():
            adapted.screening_ = self._screening(pipeline, self.reference_, pipeline.prepare(unlabelled))
        adapted._inputs, adapted._stored = self._inputs, None
        adapted.correction_ = updating.relearnt(adapted.scorer_, self.false_alarm_rate, self.seed).correction
        return adapted

    def update(self, *, normal: Any = None, anomalies: Any = None) -> Self:
        """A copy of this detector that has learnt from reviewed texts, and keeps its false-alarm rate.

        normal, anomalies: the texts that a person has cleared, and those confirmed. Either may be left out.

        Earlier verdicts stay, but for those on the same texts.
        """
        with self.scorer_.on_device():
            return self._with_stages(
                updating.updated(self.scorer_, normal, anomalies, self.false_alarm_rate, self.seed)
            )

    def undo(self) -> Self:
        """A copy of this detector as it was before its last update, also after saving and loading."""
        return self._with_stages(updating.undone(self.scorer_, self.false_alarm_rate, self.seed))

    def drift(self, texts: Any, *, level: float = LEVEL) -> Drift:
        """Tests whether a batch is like the normal texts, and names the topics that are new, growing or shrinking.

        level: the share of unchanged batches that may be said to have drifted.
        """
        return score_and_compare(self.scorer_, texts, checked("level", level, Rate), self.seed)[1]

    def assess(
        self, texts: Any, *, false_alarm_rate: float | None = None, false_discovery_rate: float | None = None
    ) -> pd.DataFrame:
        """A row for each text, with a Series' own index, and the columns score, p_value, anomaly and reason.

        A detector that was fitted with categories adds the column category, with each text's likeliest.

        false_alarm_rate: takes the place of the detector's own, for this call.
        false_discovery_rate: flags so that on average at most this share of these texts' flags is false.
        """
        return self._assess(texts, false_alarm_rate, false_discovery_rate).to_frame(texts)

    def predict(
        self, texts: Any, *, false_alarm_rate: float | None = None, false_discovery_rate: float | None = None
    ) -> np.ndarray:
        """1 where a text is flagged, and 0 elsewhere. The rates are those of `assess`."""
        return self._assess(texts, false_alarm_rate, false_discovery_rate).flags.astype(int)

    def p_values(self, texts: Any) -> np.ndarray:
        """For each text, the chance that a normal text scores at least as high."""
        return self._assess(texts, None, None).p_values

    def decision_function(self, texts: Any) -> np.ndarray:
        """A score for each text. Higher is stranger."""
        scorer = self.scorer_
        return scorer.inspect_and_score(scorer.pipeline.prepare(texts)).values

    def explain(self, texts: Any, nearest: int = 3) -> list[Explanation]:
        """For each text, its words with their weights, and its `nearest` normal texts."""
        return explain(self.scorer_, texts, nearest)

    @property
    def threshold(self) -> float:
        """Scores above this are flagged."""
        return self.scorer_.calibration().threshold(self.false_alarm_rate)

    @property
    def threshold_(self) -> float:
        """`threshold`, under PyOD's name."""
        return self.threshold

    def set_false_alarm_rate(self, rate: float) -> None:
        """Moves the threshold, without a new fit."""
        rate = checked("false_alarm_rate", rate, Rate)
        self.scorer_.calibration().threshold(rate)  # refuses a rate that the hold-out cannot support
        self.false_alarm_rate = rate

    @property
    def decision_scores_(self) -> np.ndarray:
        """A score for each training text, from a fit that saw neither it nor its near-duplicates.

        They are worked out when first read. For a model without leave-one-out scores, that takes five more fits.
        """
        return training_scores(self.scorer_, self._inputs)

    @property
    def labels_(self) -> np.ndarray:
        """1 for each training text whose score in `decision_scores_` is flagged."""
        calibration = self.scorer_.calibration()
        return assess(Scores.of(self.decision_scores_), calibration, self.false_alarm_rate).flags.astype(int)

    @property
    def scorer_(self) -> Scorer:
        """The fitted stages, which the commands and the report work with."""
        self._require_fitted()
        return Scorer(self.pipeline_, self.reference_, self.screening_, self.correction_, self._accelerator)

    def save(self, folder: str | Path) -> None:
        """Writes a run folder, whole or not at all. It replaces nothing but an earlier run."""
        folder = Path(folder).expanduser()
        is_stored = self._stored == (runs.version_of(folder), self.settings())
        with runs.saving(folder, self._readers, keep_records=is_stored) as draft:
            write_detector(self, draft, folder)
        self._stored = runs.version_of(folder), self.settings()

    def export(self, folder: str | Path) -> None:
        """`save`, with the pretrained encoder in the folder, so that it scores anywhere with no hub and no cache."""
        folder = Path(folder).expanduser()
        with runs.saving(folder, self._readers) as draft:
            write_detector(self, draft, folder, with_encoder=True)

    def state(self) -> dict[str, Any]:
        """What a fit has learnt, and saving keeps."""
        return super().state() | self._without_unwanted_text()

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | textless | {"_inputs": None} if (textless := self._without_unwanted_text()) else state

    def _assess(self, texts: Any, false_alarm_rate: float | None, false_discovery_rate: float | None) -> Assessment:
        rate = (
            self.false_alarm_rate if false_alarm_rate is None else checked("false_alarm_rate", false_alarm_rate, Rate)
        )
        if false_discovery_rate is not None:
            false_discovery_rate = checked("false_discovery_rate", false_discovery_rate, Rate)
        scorer = self.scorer_
        calibration, scores = scorer.calibration(), scorer.inspect_and_score(scorer.pipeline.prepare(texts))
        return assess(scores, calibration, rate, false_discovery_rate, scorer.pipeline.categories_)

    def _with_stages(self, scorer: Scorer) -> Self:
        changed = copy.copy(self)
        changed.pipeline_, changed.reference_, changed.correction_ = (
            scorer.pipeline,
            scorer.reference,
            scorer.correction,
        )
        changed._inputs = self._inputs
        vars(changed).update(changed._without_unwanted_text())
        return changed

    def _census(self, pipeline: Pipeline, given: Documents, anomalies: Documents | None) -> Census:
        if not self.calibration:
            return Census.without_repeats(len(given))
        census = Census.of(pipeline, given, anomalies)
        if disputed := np.count_nonzero(census.is_disputed):
            log.info(f"{disputed:,} of the normal texts match a known anomaly, and are taken to be anomalies.")
        return census

    def _screening(self, pipeline: Pipeline, reference: ReferenceSet, unlabelled: Documents) -> Screening | None:
        if reference.novelty_:
            log.info("A log is judged by its templates, so adapting to a batch changes nothing.")
            return None
        return Screening().fit(pipeline, reference, unlabelled, self.false_alarm_rate, self.seed)

    def _disputed(self, given: Documents) -> list[tuple[int, float]]:
        """The positions and scores of the distinct normal texts that match a known anomaly."""
        rows = np.flatnonzero(self.reference_.census.is_disputed)
        rows = rows[first_rows(fingerprints(select(given, rows)))][:MOST_SUSPECTS]
        return list(zip(rows.tolist(), self.scorer_.score(select(given, rows)).values.tolist(), strict=True))

    def _without_unwanted_text(self) -> dict[str, Any]:
        """Copies of the state that holds text or could give it back, without it; nothing if the text is to be kept."""
        if self.keep_text or not self.__sklearn_is_fitted__():
            return {}
        pipeline = copy.copy(self.pipeline_)
        pipeline.encoder_ = pipeline.encoder_.without_text()
        # Adapting needs a frozen encoder's vectors. Others may be bags of words.
        return {"pipeline_": pipeline, "reference_": self.reference_.without_text(keep_vectors=pipeline.is_frozen)}


def _prepared(pipeline: Pipeline, values: Any) -> Any:
    return None if values is None else pipeline.prepare(values)


def _check_extras(
    pipeline: Pipeline, y: Any, categories: Categories | None, unlabelled: Documents | None, anomalies: Documents | None
) -> None:
    """Refuses, before the work, what the fit could not use."""
    if y is not None and len(pd.unique(np.asarray(y).ravel())) > 1:
        remedy = "Give bad texts as anomalies=, and the normal ones' labels as categories=."
        warnings.warn(f"y is ignored, and every text is taken as normal. {remedy}", stacklevel=3)
    if categories and not (pipeline.model_.uses_categories or pipeline.encoder_.uses_categories):
        raise TadlError("Categories need model=fusion, mahalanobis, msp or energy, or encoder=tuned. Choose one.")
    if anomalies is not None and not pipeline.model_.uses_anomalies:
        raise TadlError("Known anomalies need model=fusion or fate. Use one, or leave them out.")
    if anomalies is not None and not len(anomalies):
        raise TadlError("anomalies holds no text. Give at least one, or leave it out.")
    if unlabelled is not None:
        require_adaptable(pipeline, len(unlabelled))


def write_detector(detector: Detector, draft: Path, folder: Path, with_encoder: bool = False) -> None:
    """Writes the detector into the draft of a run folder. One that was loaded with its encoder keeps it."""
    scorer = detector.scorer_
    with scorer.on_device():
        if probes.users_classes(scorer.pipeline):
            detector.probe_scores_ = probes.probe_scores(scorer.pipeline)
        is_bundle = with_encoder or any(part.bundle_ for part in _with_pretrained(detector).values())
        tree.write(_bundled_in(draft, detector) if is_bundle else detector, draft)
        if detector.probe_scores_ is not None:
            probes.require_same_when_loaded(scorer.pipeline, lambda: _read(draft).pipeline_, detector.probe_scores_)
    if detector.keep_text and scorer.reference.passages.texts:
        log.info(f"{folder} holds the training text, for explanations. keep_text=false leaves it out.")


def load(folder: str | Path, module: str | Path | Iterable[str | Path] = ()) -> Detector:
    """The detector that `Detector.save` or `tadl train` wrote.

    module: for a detector with a class of your own, the module or Python file that holds it, or several. A saved file
        never chooses code to import.
    """
    import_modules(module)
    folder = Path(folder).expanduser()
    version, detector = runs.version_of(folder), runs.while_unchanged(folder, _read)
    if detector.probe_scores_ is not None:
        with detector.scorer_.on_device():
            probes.warn_if_changed(detector.pipeline_, detector.probe_scores_)
    detector._stored = version, detector.settings()
    detector._readers = runs.readers_of_run(folder)
    return detector


def _read(folder: Path) -> Detector:
    saved = runs.read(folder)
    with runs.checking(folder), hardware.using((saved.settings["trainer"] or {}).get("accelerator")):
        detector = tree.build(saved)
        if batch := vars(detector).pop(FORMAT_1_BATCH, None):
            stages = detector.pipeline_, detector.reference_
            detector.screening_ = adapt_again(*stages, batch, detector.false_alarm_rate, detector.seed)
    for part in _with_pretrained(detector).values():
        if part.bundle_:
            part.find_bundle_at(runs.locate(folder, part.bundle_))
            detector.scorer_.warm_up()  # as the folder may be moved or replaced before the first text comes
    return detector


def _with_pretrained(detector: Detector) -> dict[str, NeedsPretrained]:
    return {role: part for role, part in detector.pipeline_.parts.items() if isinstance(part, NeedsPretrained)}


def _bundled_in(draft: Path, detector: Detector) -> Detector:
    """A copy that reads its encoder from the draft, and has been tried there."""
    detector.scorer_.warm_up()
    bundled = copy.copy(detector)
    bundled.pipeline_ = copy.copy(detector.pipeline_)
    for role, part in _with_pretrained(detector).items():
        setattr(bundled.pipeline_, f"{role}_", part.bundled_in(draft))
    bundled.scorer_.warm_up()
    return bundled
