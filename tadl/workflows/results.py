"""A detector's results on labelled texts: the table, the files and the picture."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tadl.calibration.assessment import Assessment, assess
from tadl.data.splits import Labelled
from tadl.data.writer import write_rows
from tadl.detector import Detector
from tadl.messages import excerpt, log
from tadl.storage import cache
from tadl.storage.atomic import EVERYONE, atomic_file
from tadl.workflows import metrics

SHOWN_QUANTILES = (0.002, 0.995)  # of the scores, as a few extremes would flatten the rest
LEAST_BARS, MOST_BARS = 10, 50


@dataclass
class Evaluation:
    test: Labelled
    found: Assessment
    metrics: dict[str, float]

    @classmethod
    def of(cls, detector: Detector, test: Labelled) -> "Evaluation":
        metrics.require_both_classes(test.anomalous)
        scorer = detector.scorer_
        documents = scorer.pipeline.prepare(test.texts)
        calibration = scorer.calibration() if scorer.is_calibrated else None
        with cache.in_use():
            found = assess(scorer.inspect_and_score(documents), calibration, detector.false_alarm_rate)
        measured = metrics.measure(found.scores, test.anomalous, found.flags if calibration else None)
        return cls(test, found, measured | metrics.auroc_interval(found.scores, test.anomalous))

    def show(self, examples: int = 0) -> None:
        found, odd = self.found, int(self.test.anomalous.sum())
        lines = [f"\nTested on {len(found.scores) - odd:,} normal and {odd:,} anomalous texts."]
        lines += [f"  {name:<28} {self.metrics[key]:.4f}" for key, name in metrics.NAMES.items() if key in self.metrics]
        if found.threshold is not None:
            lines.append(f"  {'Threshold':<28} {found.threshold:.6g}")
        if flagged := [row for row in found.oddest(examples) if found.flags[row]]:
            lines.append("Flagged, oddest first:")
            lines += [f"  {found.scores[row]:8.3f}  {excerpt(self.test.texts[row])}" for row in flagged]
        log.info("\n".join(lines) + "\n")

    def write(self, folder: Path, with_text: bool, readers: int = EVERYONE) -> None:
        from tadl.workflows.plotting import picture  # slow to import

        columns = {"label": self.test.anomalous.astype(int).tolist(), "score": self.found.scores.tolist()}
        if self.found.calibration:
            columns |= {"p_value": self.found.p_values.tolist(), "anomaly": self.found.flags.astype(int).tolist()}
        if with_text:
            columns["text"] = self.test.texts
        with atomic_file(folder / "test_scores.csv", readers) as draft:
            write_rows(draft, list(columns), map(list, zip(*columns.values(), strict=True)))
        with picture([folder / "scores.png"], 10, 3.2) as figure:
            left, middle, right = figure.subplots(1, 3)
            self._draw_scores(left)
            self._draw_roc(middle)
            self._draw_precision(right)
        write_metrics(folder, self.metrics)

    def _draw_scores(self, axes: Any) -> None:
        scores, anomalous = self.found.scores, self.test.anomalous
        low, high = np.quantile(scores, SHOWN_QUANTILES)
        edges = np.histogram_bin_edges([low, high], int(np.clip(2 * np.sqrt(len(scores)), LEAST_BARS, MOST_BARS)))
        for name, rows in {"normal": ~anomalous, "anomalous": anomalous}.items():
            axes.hist(scores[rows].clip(low, high), edges, density=True, alpha=0.6, label=name)
        if self.found.threshold is not None:
            axes.axvline(self.found.threshold, color="black", linestyle="--", linewidth=1, label="threshold")
        axes.set(title="Scores", xlabel="score", ylabel="density")
        axes.margins(y=0.2)
        on_white = {"frameon": True, "edgecolor": "white", "framealpha": 1}
        axes.legend(loc="upper center", ncols=3, columnspacing=0.7, handlelength=1, handletextpad=0.4, **on_white)

    def _draw_roc(self, axes: Any) -> None:
        axes.plot(*metrics.roc_curve(self.found.scores, self.test.anomalous))
        axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
        axes.set(title=f"ROC (AUROC {self.metrics['auroc']:.3f})", xlabel="false-alarm rate", ylabel="recall")
        if "recall" in self.metrics:
            axes.plot(self.metrics["false_alarm_rate"], self.metrics["recall"], "o", color="black", label="threshold")
            axes.legend(loc="lower right")

    def _draw_precision(self, axes: Any) -> None:
        axes.plot(*metrics.pr_curve(self.found.scores, self.test.anomalous), drawstyle="steps-post")
        axes.axhline(self.test.anomalous.mean(), color="grey", linestyle=":")
        title = f"Precision and recall (AUPR-out {self.metrics['aupr_out']:.3f})"
        axes.set(title=title, xlabel="recall", ylabel="precision", ylim=(-0.02, 1.02))


def write_metrics(folder: Path, values: dict[str, float]) -> None:
    with atomic_file(folder / "metrics.json") as draft:
        draft.write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")
