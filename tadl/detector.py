"""`Detector`: a pipeline with its hold-out, threshold and p-values."""

import copy
import math
import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tadl import hardware, presets
from tadl.batch import Documents, select
from tadl.calibration.census import Census
from tadl.calibration.conformal import Calibration, discovery_cutoff
from tadl.calibration.families import fingerprints, first_rows
from tadl.calibration.holdout import HoldOut, plan_hold_out
from tadl.calibration.verdicts import Verdicts
from tadl.component import Component, Context, Rate, Seed, Share, build, checked
from tadl.messages import TadlError, log
from tadl.pipeline import Pipeline
from tadl.screening import Screening, require_adaptable
from tadl.storage import runs, tree
from tadl.storage.atomic import EVERYONE
from tadl.text import Cleaning, as_texts

MOST_SUSPECTS, SUSPECT_SHARE = 100, 0.05


class Detector(Component):
    """Fit it on normal texts, and it scores, flags and explains new ones.

    `model`, `encoder` and `transform` are preset names or objects. The other options are the keys of
    configs/config.yaml that concern a detector, and dotted ones such as `**{"model.heads": 5}`.
    """

    false_alarm_rate: Rate
    calibration: Literal["auto"] | Share
    seed: Seed
    clean: Cleaning | None
    keep_text: bool
    trainer: dict[str, Any]
    logger: Literal["csv", "wandb"]

    pipeline_: Pipeline
    reference_: np.ndarray  # rising scores of normal texts that the fit did not see
    verdicts_: Verdicts
    weights_: np.ndarray  # how many normal texts each training text stands for
    screening_: Screening | None
    suspects_: list[tuple[int, float]]  # positions and scores of the oddest normal texts

    _stored: Any = None  # the run folder that holds this very fit, whose records stay if it is saved there again
    _readers: int = EVERYONE  # a copy of a private run is private

    def __init__(self, model: Any = None, encoder: Any = None, transform: Any = None, **options: Any) -> None:
        if "contamination" in options:
            raise TadlError(
                "Detector has no contamination: it sets its threshold on normal texts. "
                "Use false_alarm_rate, the share of normal texts that may be flagged."
            )
        dotted: dict[str, dict[str, Any]] = {part: {} for part in (*presets.PARTS, "trainer")}
        for key in [key for key in options if key.partition(".")[0] in dotted and "." in key]:
            dotted[key.partition(".")[0]][key.partition(".")[2]] = options.pop(key)
        defaults: dict[str, Any] = {key: presets.root_default(key) for key in presets.DETECTOR_KEYS} | {
            "clean": None,
            "trainer": {},
        }
        super().__init__(**defaults | options)
        self.trainer |= dotted["trainer"]
        model = presets.root_default("model") if model is None else model
        self._parts = {"model": build("model", model, **dotted["model"])}
        encoder = presets.default_encoder(model) if encoder is None else encoder
        transform = presets.root_default("transform") if transform is None else transform
        self._parts["encoder"] = build("encoder", encoder, **dotted["encoder"])
        self._parts["transform"] = build("transform", transform, **dotted["transform"])
        self.new_pipeline()  # refuses parts that do not go together

    def fit(self, texts: Any, *, unlabelled: Any = None, anomalies: Any = None, **context: Any) -> "Detector":
        """Learns what is normal, and sets the threshold on normal texts that the model did not see.

        unlabelled: the batch to be screened, to adapt to.
        anomalies: a few known bad texts.
        corpus: wider text, for an encoder with corpus="all".
        workdir: a folder for training curves and checkpoints. A fit that was cut short resumes from it.
        """
        if unknown := context.keys() - {"corpus", "workdir", "fitted"}:
            raise TadlError(f"fit has no option {min(unknown)}. It takes unlabelled, anomalies, corpus and workdir.")
        pipeline = self.new_pipeline()
        given = pipeline.accept(texts)
        anomalies = None if anomalies is None else pipeline.accept(anomalies)
        if anomalies is not None and not pipeline.model_.uses_anomalies:
            raise TadlError("Known anomalies need model=fusion. Use it, or leave them out.")
        if anomalies is not None and not len(anomalies):
            raise TadlError("anomalies holds no text. Give at least one, or leave it out.")
        if unlabelled is not None:
            unlabelled = pipeline.accept(unlabelled)
            require_adaptable(pipeline, len(unlabelled))
        for key, convert in (("workdir", Path), ("corpus", pipeline.accept)):
            context[key] = None if context.get(key) is None else convert(context[key])

        census = pipeline.census(given, anomalies) if self.calibration else Census.without_repeats(len(given))
        if disputed := np.count_nonzero(census.copies < 0):
            log.info(f"{disputed:,} of the normal texts match a known anomaly, and are taken to be anomalies.")
        plan = plan_hold_out(census, self.calibration, self.false_alarm_rate, pipeline.most_left_out, self.seed)

        with self.on_device():
            training = select(given, census.rows[plan.training])
            pipeline.fit(training, census.families[plan.training], anomalies, self.context(**context))
            pipeline.inspect(given)
            held_out = None if plan.leave_one_out else select(given, census.rows[plan.scored])
            scores = pipeline.settle(held_out, plan.scored)
            reference = _reference(census, plan, scores, pipeline.score(select(given, census.rows[plan.copies])))
            screening = None if unlabelled is None else self._screen(pipeline, plan.weights, unlabelled)
        if not self.keep_text:
            pipeline.forget_text()

        self.pipeline_, self.screening_, self._stored = pipeline, screening, None
        self.reference_ = reference
        self.verdicts_, self.weights_ = census.verdicts, plan.weights
        self.suspects_ = self._suspects(given, census, plan, scores)
        return self

    def adapt(self, unlabelled: Any) -> "Detector":
        """A copy of this detector, adapted to a batch, as if `fit` had been given it."""
        adapted = copy.copy(self)
        with self.on_device():
            adapted.screening_ = self._screen(self.pipeline, self.weights_, self.pipeline.accept(unlabelled))
        adapted._stored = None
        return adapted

    def decision_function(self, texts: Any) -> np.ndarray:
        """A score a text. Higher is stranger."""
        documents = self.pipeline.accept(texts)
        self.pipeline.inspect(documents)
        return self._score(documents)

    def p_values(self, texts: Any) -> np.ndarray:
        """For each text, the chance that a normal text scores at least as high."""
        self.calibrated()  # refuses before the work
        documents = self.pipeline.accept(texts)
        return self.p_values_of(documents, self.decision_function(documents))

    def p_values_of(self, texts: Any, scores: np.ndarray) -> np.ndarray:
        """The p-values of texts whose scores are known."""
        later = self.calibrated().p_values(scores)
        if self.screening_ is None:
            return later
        return np.where(self.in_batch(texts), self.calibrated(for_batch=True).p_values(scores), later)

    def in_batch(self, texts: Any) -> np.ndarray:
        """Which texts are of the batch that this detector was adapted to."""
        documents = self.pipeline.accept(texts)
        return self.screening_.find(documents) >= 0 if self.screening_ else np.zeros(len(documents), bool)

    def predict(
        self, texts: Any, *, false_alarm_rate: float | None = None, false_discovery_rate: float | None = None
    ) -> np.ndarray:
        """1 where a text is flagged: at a false-alarm rate, or by Benjamini-Hochberg over these texts."""
        if false_discovery_rate is not None:
            p_values = self.p_values(texts)
            cutoff = discovery_cutoff(p_values, checked("false_discovery_rate", false_discovery_rate, Rate))
            return (p_values <= cutoff).astype(int)
        detector = copy.copy(self)
        detector.set_false_alarm_rate(self.false_alarm_rate if false_alarm_rate is None else false_alarm_rate)
        return (self.p_values(texts) <= detector.false_alarm_rate + 1e-12).astype(int)

    def explain(self, texts: Any, nearest: int = 3) -> list[Any]:
        """An `Explanation` a text: its words with weights, and its nearest normal texts."""
        from tadl.explanation import explain

        if not self.pipeline.reads_text:
            raise TadlError("explain needs texts, and this detector reads vectors (encoder=none).")
        documents = as_texts(texts)
        self.pipeline.inspect(documents)
        with self.on_device():
            return explain(self.pipeline, documents, self._score, nearest) if documents else []

    @property
    def threshold(self) -> float:
        """Scores above this are flagged. The batch that was adapted to has its own: see `calibrated`."""
        return self.calibrated().threshold(self.false_alarm_rate)

    def set_false_alarm_rate(self, rate: float) -> None:
        """Moves the threshold, without a new fit."""
        rate = checked("false_alarm_rate", rate, Rate)
        self.calibrated().threshold(rate)  # refuses a rate that the hold-out cannot support
        self.false_alarm_rate = rate

    @property
    def reads_cleaned(self) -> bool:
        """Whether the 2024 paper's protocol cleans the text for this model or encoder."""
        return self._parts["model"].reads_cleaned or self._parts["encoder"].reads_cleaned

    def calibrated(self, for_batch: bool = False) -> Calibration:
        if self.pipeline and not len(self.reference_):
            raise TadlError("With calibration=0 there are scores only. For flags and p-values, fit without it.")
        if self.screening_:
            return Calibration(self.screening_.batch_reference_ if for_batch else self.screening_.later_reference_)
        return Calibration(self.reference_)

    @property
    def pipeline(self) -> Pipeline:
        if "pipeline_" not in vars(self):
            raise TadlError("The detector is not fitted. Call fit(normal_texts) first.")
        return self.pipeline_

    def save(self, folder: str | Path) -> None:
        """Writes the folder whole or not at all, and replaces nothing but an earlier run."""
        folder = Path(folder).expanduser()
        is_stored = self._stored == (runs.version_of(folder), self.settings())
        with runs.saving(folder, self._readers, keep_records=is_stored) as draft:
            self.write_into(draft, folder)
        self._stored = runs.version_of(folder), self.settings()

    def write_into(self, draft: Path, folder: Path) -> None:
        if not self.keep_text:
            self.pipeline.forget_text()  # it may have been set since the fit
        holds_text = bool(self.pipeline.normal.texts)
        tree.write(self, draft)
        if holds_text:
            log.info(f"{folder} holds the training text, for explanations. keep_text=false leaves it out.")

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._parts = {part: getattr(self.pipeline_, f"{part}_") for part in presets.PARTS}

    def __repr__(self) -> str:
        return f"Detector({', '.join(f'{name}={value!r}' for name, value in (self._parts | self.settings()).items())})"

    def new_pipeline(self) -> Pipeline:
        return Pipeline.of(**{role: build(role, part) for role, part in self._parts.items()}, clean=self.clean)

    def context(self, **extras: Any) -> Context:
        return Context(self.seed, self.trainer, wandb=self.logger == "wandb", **extras)

    def on_device(self) -> AbstractContextManager[None]:
        return hardware.using(self.trainer.get("accelerator"))

    def _screen(self, pipeline: Pipeline, weights: np.ndarray, unlabelled: Documents) -> Screening:
        pipeline.inspect(unlabelled)
        return Screening().fit(pipeline, weights, unlabelled, self.false_alarm_rate, self.seed)

    def _score(self, documents: Documents) -> np.ndarray:
        """The one scorer: the model, then the adapted stage if there is one, then what the user has settled."""
        adapted = self.screening_ if len(documents) else None
        with self.on_device():
            scores = adapted.score(self.pipeline, documents) if adapted else self.pipeline.score(documents)
        if not len(self.reference_):
            return scores
        later, batch = self.calibrated().scores, self.calibrated(for_batch=True).scores
        above_all = max(later[-1], batch[-1]) + max(later.std(), 1e-6)
        return self.verdicts_.overrule(documents, scores, ordinary=np.median(later).item(), extreme=above_all)

    def _suspects(self, given: Documents, census: Census, plan: HoldOut, scores: np.ndarray) -> list[tuple[int, float]]:
        """The normal texts that match a known anomaly, and then the oddest, one for each family."""
        if not self.calibration:
            return []
        disputed = np.flatnonzero(census.copies < 0)
        disputed = disputed[first_rows(fingerprints(select(given, disputed)))][:MOST_SUSPECTS]
        suspects = list(zip(disputed.tolist(), self._score(select(given, disputed)).tolist(), strict=True))

        order = np.argsort(-scores, kind="stable")
        order = order[~census.recurring[plan.scored[order]]]
        order = order[first_rows(census.families[plan.scored[order]])]
        order = order[: min(MOST_SUSPECTS, math.ceil(SUSPECT_SHARE * len(scores)))]
        return suspects + list(zip(census.rows[plan.scored[order]].tolist(), scores[order].tolist(), strict=True))


def _reference(census: Census, plan: HoldOut, scores: np.ndarray, copy_scores: np.ndarray) -> np.ndarray:
    """The rising scores that set the threshold."""
    reference = scores[np.searchsorted(plan.scored, plan.drawn)]
    if len(reference) and np.ptp(reference) <= 1e-9 * abs(reference.min()):
        warnings.warn("All held-out normal texts have one score: the threshold means little.", stacklevel=3)
    # How odd a text would be if it were new is beside the point, when it is sure to come back.
    reference = np.where(census.is_sure[plan.drawn], scores.min(), reference)
    # Copies may raise the threshold but never lower it, as the file may owe them to a merge and not to the world.
    return np.sort(np.concatenate([reference, copy_scores]))[len(copy_scores) :]


def load(folder: str | Path) -> Detector:
    """The detector that `Detector.save` or `tadl train` wrote."""
    folder = Path(folder).expanduser()
    version, saved = runs.version_of(folder), runs.read(folder)
    with runs.checking(folder), hardware.using(saved.settings["trainer"].get("accelerator")):
        detector = tree.build(saved)
    detector._stored = version, detector.settings()
    detector._readers = runs.readers_of_run(folder)
    return detector
