"""A detector's results on labelled texts: the table, the files and the picture."""

import json
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tadl.data.reader import path_of
from tadl.data.splits import Labelled, is_file, labelled, load_split, mark_anomalies, read_rows
from tadl.data.writer import write_rows
from tadl.detector import Detector, load
from tadl.experiments import metrics
from tadl.experiments.config import Config, input_paths
from tadl.experiments.plotting import picture
from tadl.experiments.runs import read_config
from tadl.messages import TadlError, excerpt, log
from tadl.storage import runs
from tadl.storage.atomic import EVERYONE, atomic_file, readers_of, require_distinct
from tadl.storage.names import default_name


@dataclass
class Evaluation:
    test: Labelled
    scores: np.ndarray
    p_values: np.ndarray | None  # None without calibration
    threshold: float | None
    flags: np.ndarray | None
    metrics: dict[str, float]

    @classmethod
    def of(cls, detector: Detector, test: Labelled) -> "Evaluation":
        metrics.require_both_classes(test.anomalous)
        scores = detector.decision_function(test.texts)
        p_values = threshold = flags = None
        if detector.calibration:
            p_values, threshold = detector.p_values_of(test.texts, scores), detector.threshold
            flags = p_values <= detector.false_alarm_rate + 1e-12
        measured = metrics.measure(scores, test.anomalous, flags) | metrics.auroc_interval(scores, test.anomalous)
        return cls(test, scores, p_values, threshold, flags, measured)

    def show(self, examples: int = 0) -> None:
        odd = int(self.test.anomalous.sum())
        lines = [f"\nTested on {len(self.scores) - odd:,} normal and {odd:,} anomalous texts."]
        lines += [f"  {name:<28} {self.metrics[key]:.4f}" for key, name in metrics.NAMES.items() if key in self.metrics]
        if self.threshold is not None:
            lines.append(f"  {'Threshold':<28} {self.threshold:.6g}")
        if examples and self.flags is not None and self.flags.any():
            lines.append("Flagged, oddest first:")
            top = [row for row in np.argsort(-self.scores) if self.flags[row]][:examples]
            lines += [f"  {self.scores[row]:8.3f}  {excerpt(self.test.texts[row])}" for row in top]
        log.info("\n".join(lines) + "\n")

    def write(self, folder: Path, with_text: bool, readers: int = EVERYONE) -> None:
        columns = {"label": self.test.anomalous.astype(int).tolist(), "score": self.scores.tolist()}
        if self.p_values is not None and self.flags is not None:
            columns |= {"p_value": self.p_values.tolist(), "anomaly": self.flags.astype(int).tolist()}
        if with_text:
            columns["text"] = self.test.texts
        with atomic_file(folder / "test_scores.csv", readers) as draft:
            write_rows(draft, list(columns), map(list, zip(*columns.values(), strict=True)))
        self._draw(folder / "scores.png")
        write_metrics(folder, self.metrics)

    def _draw(self, path: Path) -> None:
        anomalous = self.test.anomalous
        with picture(path, 10, 3.2) as figure:
            spread, roc, precision = figure.subplots(1, 3)
            low, high = np.quantile(self.scores, [0.002, 0.995])  # a few extremes would flatten the rest
            edges = np.histogram_bin_edges([low, high], int(np.clip(np.sqrt(len(self.scores)) * 2, 10, 50)))
            for name, rows in {"normal": ~anomalous, "anomalous": anomalous}.items():
                spread.hist(self.scores[rows].clip(low, high), edges, density=True, alpha=0.6, label=name)
            if self.threshold is not None:
                spread.axvline(self.threshold, color="black", linestyle="--", linewidth=1, label="threshold")
            spread.set(title="Scores", xlabel="score", ylabel="density")
            spread.margins(y=0.2)
            spread.legend(loc="upper center", ncols=3, columnspacing=1, frameon=True, edgecolor="white", framealpha=1)
            roc.plot(*metrics.roc_curve(self.scores, anomalous), marker="")
            roc.plot([0, 1], [0, 1], color="grey", linestyle=":", marker="")
            roc.set(title=f"ROC (AUROC {self.metrics['auroc']:.3f})", xlabel="false-alarm rate", ylabel="recall")
            if "recall" in self.metrics:
                at_threshold = self.metrics["false_alarm_rate"], self.metrics["recall"]
                roc.plot(*at_threshold, "o", color="black", label="threshold")
                roc.legend(loc="lower right")
            precision.plot(*metrics.pr_curve(self.scores, anomalous), marker="", drawstyle="steps-post")
            precision.axhline(anomalous.mean(), color="grey", linestyle=":")
            title = f"Precision and recall (AUPR-out {self.metrics['aupr_out']:.3f})"
            precision.set(title=title, xlabel="recall", ylabel="precision", ylim=(-0.02, 1.02))


def write_metrics(folder: Path, values: dict[str, float]) -> None:
    with atomic_file(folder / "metrics.json") as draft:
        draft.write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")


def evaluate(options: Config, other_data: bool) -> None:
    """On the run's own test split, or on other labelled data."""
    run = Path(options["run"]).expanduser()
    runs.finish_replacing(run)
    version, detector, trained = runs.version_of(run), load(run), read_config(run)
    is_own = not other_data and options["false_alarm_rate"] is None
    if options["false_alarm_rate"] is not None:
        detector.set_false_alarm_rate(options["false_alarm_rate"])
    test = _other_test(options, trained, detector) if other_data else _own_test(options, trained, detector)
    sources = [path_of(options["data"])] if other_data and options["data"]["path"] else input_paths(trained)

    with _destination(options, detector, test, other_data) as out:
        in_place = is_own and out.resolve() == run.resolve()
        require_distinct([out / name for name in runs.EVALUATION_FILES], [*sources, *input_paths(trained)])
        if not in_place and _holds_other_results(out):
            raise TadlError(f"{out} holds other results, so it is left alone. Choose another out=.")
        evaluation = Evaluation.of(detector, test)
        if other_data and (seen := _count_trained(detector, test)):
            log.info(f"Warning: {seen:,} of these texts were trained on, which flatters the figures. Remove them.")
        if runs.version_of(run) != version:
            raise TadlError(f"{run} was trained again while it was being evaluated. Run the command again.")
        if in_place:  # training adds figures that only it can know
            with suppress(OSError, ValueError, TypeError):
                evaluation.metrics = json.loads((run / "metrics.json").read_bytes()) | evaluation.metrics
        evaluation.show(examples=8)
        evaluation.write(out, detector.keep_text, readers_of(sources, out))
    log.info(f"Wrote metrics.json, test_scores.csv and scores.png in {out}")


def _destination(options: Config, detector: Detector, test: Labelled, other_data: bool) -> AbstractContextManager[Path]:
    run, data = Path(options["run"]).expanduser(), options["data"]
    if options["out"]:
        return nullcontext(Path(options["out"]).expanduser())
    if other_data:
        source = test.fingerprint() if data["path"] in (None, "-") else Path(data["path"]).resolve()
        preferred = run / "evaluations" / Path(options["names"]["data"]).stem
        return default_name(preferred, (source, data.get("sheet"), options["normal_class"]))
    if options["false_alarm_rate"] is not None:
        return default_name(run / "evaluations" / f"rate-{detector.false_alarm_rate:g}", None)
    return nullcontext(run)


def _holds_other_results(folder: Path) -> bool:
    has_their_names = any((folder / name).exists() for name in runs.EVALUATION_FILES)
    return runs.is_run(folder) or (has_their_names and not runs.holds_evaluation(folder))


def _count_trained(detector: Detector, test: Labelled) -> int:
    trained = set(detector.pipeline.normal.texts)
    return sum(text in trained for text in detector.pipeline.accept(test.texts)) if trained else 0


def _own_test(options: Config, trained: Config, detector: Detector) -> Labelled:
    remedy = "Give labelled data: data=labelled.csv data.label_column=... normal_class=..."
    if options["normal_class"] is not None:
        raise TadlError(f"The run's own test split has its own normal_class. {remedy}")
    if not trained.get("test_fingerprint") or trained["data"]["path"] == "-":
        raise TadlError(f"This run has no test split of its own. {remedy}")
    test = load_split(trained, detector.clean).test
    if test.fingerprint() != trained["test_fingerprint"]:
        raise TadlError(f"{trained['names']['data']} has changed since training, so its test split is lost. {remedy}")
    return test


def _other_test(options: Config, trained: Config, detector: Detector) -> Labelled:
    normal_class = trained.get("normal_class") if options["normal_class"] is None else options["normal_class"]
    if not is_file(options["data"]):
        return load_split(options | {"normal_class": normal_class}, detector.clean).test
    label = options["data"]["label_column"] or (
        trained and is_file(trained["data"]) and trained["data"]["label_column"]
    )
    if not label:
        raise TadlError("Evaluating needs labels: set data.label_column and normal_class. To score, use tadl score.")
    rows, _ = read_rows(options["data"] | {"label_column": label}, trained.get("text_column"))
    return labelled(mark_anomalies(rows, normal_class))
