"""The one way from scores to p-values and flags. Python, the commands, the report and the metrics read its result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tadl.batch import Scores
from tadl.calibration.conformal import Calibration
from tadl.lazy import pd

TOLERANCE = 1e-12  # a p-value that equals the rate must not miss it by rounding


@dataclass
class Assessment:
    """An entry for each text. One with a NaN score, which is a record with no text, is never flagged."""

    scores: np.ndarray
    p_values: np.ndarray  # NaN without a calibration
    flags: np.ndarray
    reasons: np.ndarray  # empty where there is no flag
    categories: np.ndarray | None  # the likeliest of each, if the detector was fitted with any
    calibration: Calibration | None
    cutoff: float  # the p-value up to which texts are flagged

    @property
    def threshold(self) -> float | None:
        """The score above which texts are flagged; None if none can be."""
        return self.calibration.threshold(self.cutoff) if self.calibration and self.cutoff else None

    def oddest(self, count: int) -> np.ndarray:
        """The rows of the highest scores, highest first."""
        scored = np.count_nonzero(~np.isnan(self.scores))
        return np.argsort(-self.scores, kind="stable")[: min(count, scored)]

    def to_frame(self, given: Any) -> pd.DataFrame:
        """With the index of the `given` texts, if they have one."""
        index = given.index if isinstance(given, pd.Series | pd.DataFrame) else None
        columns = {"score": self.scores, "p_value": self.p_values, "anomaly": self.flags, "reason": self.reasons}
        if self.categories is not None:
            columns["category"] = self.categories
        return pd.DataFrame(columns, index=index).infer_objects()


def assess(
    scores: Scores,
    calibration: Calibration | None,
    false_alarm_rate: float,
    false_discovery_rate: float | None = None,
    category_names: Sequence[Any] = (),
) -> Assessment:
    """Flags at the false-alarm rate or, if it is given, at the false discovery rate over these texts."""
    has_score = ~np.isnan(scores.values)
    p_values, cutoff = np.full(len(has_score), np.nan), 0.0
    if calibration:
        p_values[has_score] = calibration.p_values(scores.values)[has_score]
        if false_discovery_rate is None:
            calibration.threshold(false_alarm_rate)  # refuses a rate that the hold-out cannot support
            cutoff = false_alarm_rate
        else:
            cutoff = _discovery_cutoff(p_values[has_score], false_discovery_rate)
    flags = p_values <= cutoff + TOLERANCE
    reasons = np.where(flags, scores.reasons, "")
    categories = np.array([*category_names, None], object)[scores.categories] if category_names else None
    return Assessment(scores.values, p_values, flags, reasons, categories, calibration, cutoff)


def _discovery_cutoff(p_values: np.ndarray, rate: float) -> float:
    """The largest p-value that the procedure of Benjamini & Hochberg (1995) flags, or 0 if it flags none."""
    from scipy.stats import false_discovery_control  # slow to import, and only this option needs it

    return float(p_values[false_discovery_control(p_values) <= rate + TOLERANCE].max(initial=0))
