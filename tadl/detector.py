"""`Detector`: a pipeline with its hold-out, threshold and p-values."""

import copy
import math
import warnings
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tadl import presets, storage
from tadl.batch import Documents, sample_rows, select
from tadl.calibration import Calibration, discovery_cutoff, texts_needed, too_few
from tadl.component import Component, Context, Rate, Seed, Share, build, checked
from tadl.families import find_families, fingerprints, first_rows, recurs
from tadl.messages import TadlError, log
from tadl.pipeline import Pipeline
from tadl.screening import Screening, require_adaptable
from tadl.text import Cleaning, as_texts

MOST_HELD_OUT = 20_000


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
    recurring_: np.ndarray  # fingerprints of texts that training saw again and again, such as a log's heartbeat
    screening_: Screening | None
    suspects_: list[tuple[int, float]]  # positions and scores of the oddest normal texts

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
        if len(given) < 2:
            raise too_few(self.false_alarm_rate, self._least_texts(pipeline), len(given))
        for key, convert in (("workdir", Path), ("corpus", pipeline.accept)):
            context[key] = None if context.get(key) is None else convert(context[key])

        keys = fingerprints(given) if self.calibration else np.arange(len(given))
        kept, recurring = first_rows(keys), recurs(keys)
        documents = select(given, kept)
        families = find_families(documents) if self.calibration else kept
        held, leave_out = self._hold_out(pipeline, families)
        if not leave_out:
            training = np.flatnonzero(~np.isin(families, families[held]))
            documents, families = select(documents, training), families[training]
        pipeline.fit(documents, families, anomalies, self.context(**context))
        pipeline.inspect(given)
        if not self.calibration:
            held = sample_rows(len(kept), 128, self.seed)  # only to learn how to pool passages
        scores = pipeline.settle(None if leave_out else select(given, kept[held]), held)
        reference = np.sort(scores) if self.calibration else np.empty(0)
        if len(reference) and reference[-1] - reference[0] <= 1e-9 * abs(reference[0]):
            warnings.warn("All held-out normal texts have one score: the threshold means little.", stacklevel=2)
        screening = None if unlabelled is None else self._screen(pipeline, unlabelled)
        if not self.keep_text:
            pipeline.normal_["texts"] = []
        oddest = np.argsort(-scores)
        oddest = oddest[~recurring[kept[held[oddest]]]][: min(100, math.ceil(len(reference) / 20))]
        self.recurring_ = np.unique(keys[recurring])
        self.pipeline_, self.reference_, self.screening_ = pipeline, reference, screening
        self.suspects_ = [(int(kept[held[row]]), float(scores[row])) for row in oddest]
        return self

    def adapt(self, unlabelled: Any) -> "Detector":
        """A copy of this detector, adapted to a batch, as if `fit` had been given it."""
        adapted = copy.copy(self)
        adapted.screening_ = self._screen(self.pipeline, self.pipeline.accept(unlabelled))
        return adapted

    def decision_function(self, texts: Any) -> np.ndarray:
        """A score a text. Higher is stranger."""
        return self._score(self.pipeline.accept(texts))

    def p_values(self, texts: Any) -> np.ndarray:
        """For each text, the chance that a normal text scores at least as high."""
        self.calibrated()  # refuses before the work
        documents = self.pipeline.accept(texts)
        return self.p_values_of(documents, self._score(documents))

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
        return explain(self.pipeline, documents, self.decision_function(documents), nearest) if documents else []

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
        with storage.saving(folder) as draft:
            self.write_into(draft, folder)

    def write_into(self, draft: Path, folder: Path) -> None:
        holds_text = bool(self.pipeline.normal.texts)
        storage.write(self, draft)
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

    def _least_texts(self, pipeline: Pipeline) -> int:
        needed = max(2, texts_needed(self.false_alarm_rate))
        if self.calibration == "auto":
            return needed if pipeline.leaves_out else 2 * needed
        return math.ceil(needed / self.calibration) if self.calibration else 2

    def _hold_out(self, pipeline: Pipeline, families: np.ndarray) -> tuple[np.ndarray, bool]:
        """The documents that set the threshold, one a family, and whether they also stay in the fit."""
        units, needed = first_rows(families), texts_needed(self.false_alarm_rate)
        if len(units) < self._least_texts(pipeline):
            raise too_few(self.false_alarm_rate, self._least_texts(pipeline), len(units))
        if self.calibration != "auto":
            return units[sample_rows(len(units), round(self.calibration * len(units)), self.seed)], False
        if pipeline.leaves_out:
            return units[sample_rows(len(units), max(needed, pipeline.model_.leaves_out), self.seed)], True
        count = min(len(units) // 5, max(1000, len(units) // 20), MOST_HELD_OUT)
        return units[sample_rows(len(units), max(needed, count), self.seed)], False

    def _screen(self, pipeline: Pipeline, unlabelled: Documents) -> Screening:
        pipeline.inspect(unlabelled)
        return Screening().fit(pipeline, unlabelled, self.false_alarm_rate, self.seed)

    def _score(self, documents: Documents) -> np.ndarray:
        self.pipeline.inspect(documents)
        adapted = self.screening_ if len(documents) else None
        scores = adapted.score(self.pipeline, documents) if adapted else self.pipeline.score(documents)
        if len(self.recurring_):  # the fit counted each once, so it cannot know how ordinary they are
            familiar = np.isin(fingerprints(documents), self.recurring_)
            scores[familiar] = scores[familiar].clip(max=np.median(self.calibrated().scores))
        return scores


def load(folder: str | Path) -> Detector:
    """The detector that `Detector.save` or `tadl train` wrote."""
    return storage.read(Path(folder).expanduser())
