"""Metrics on raw scores, as fractions. Anomalies are the positive class, except in AUPR-in."""

import numpy as np

from tadl.lazy import sklearn_metrics
from tadl.messages import TadlError

NAMES = {
    "auroc": "AUROC",
    "aupr_in": "AUPR-in (normal positive)",
    "aupr_out": "AUPR-out (anomaly positive)",
    "fpr_at_95_tpr": "FPR at 95% TPR",
    "false_alarm_rate": "False-alarm rate",
    "recall": "Recall",
}


def require_both_classes(anomalous: np.ndarray, what: str = "test") -> None:
    if anomalous.all() or not anomalous.any():
        lacking = "normal" if anomalous.any() else "anomalous"
        raise TadlError(f"AUROC needs both classes, and the {what} rows hold no {lacking} text. Check normal_class.")


def roc_curve(scores: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    false, true, _ = sklearn_metrics.roc_curve(positive, scores, drop_intermediate=False)
    return false, true


def pr_curve(scores: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    precision, recall, _ = sklearn_metrics.precision_recall_curve(positive, scores)
    return recall, precision


def measure(scores: np.ndarray, anomalous: np.ndarray, flags: np.ndarray | None = None) -> dict[str, float]:
    require_both_classes(anomalous)
    metrics = {"auroc": sklearn_metrics.roc_auc_score(anomalous, scores)}
    for name, (ranked, positive) in {"aupr_in": (-scores, ~anomalous), "aupr_out": (scores, anomalous)}.items():
        recall, precision = pr_curve(ranked, positive)
        metrics[name] = sklearn_metrics.average_precision_score(positive, ranked)
        metrics[f"{name}_trapezoid"] = -np.trapezoid(precision, recall)  # the 2024 paper's form
    false, true = roc_curve(scores, anomalous)
    metrics["fpr_at_95_tpr"] = false[np.argmax(true >= 0.95 - 1e-7)]
    if flags is not None:
        metrics |= {"false_alarm_rate": flags[~anomalous].mean(), "recall": flags[anomalous].mean()}
    return {name: float(value) for name, value in metrics.items()}


def auroc_interval(scores: np.ndarray, anomalous: np.ndarray, draws: int = 500) -> dict[str, float]:
    """A 95% percentile bootstrap (Efron 1979), with each class resampled by itself."""
    random, normal, odd = np.random.default_rng(0), np.sort(scores[~anomalous]), scores[anomalous]
    # AUROC is Mann and Whitney's statistic: the share of the normal texts below an anomaly, with ties as halves.
    below, up_to = np.searchsorted(normal, odd, "left"), np.searchsorted(normal, odd, "right")
    areas = []
    for _ in range(draws):
        drawn_normals = random.integers(len(normal), size=len(normal))
        drawn_before = np.bincount(drawn_normals + 1, minlength=len(normal) + 1).cumsum()
        twice_beaten = drawn_before[below] + drawn_before[up_to]
        areas.append(random.choice(twice_beaten, len(odd)).mean() / (2 * len(normal)))
    low, high = np.quantile(areas, [0.025, 0.975]).tolist()
    return {"auroc_low": low, "auroc_high": high}
