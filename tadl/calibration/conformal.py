"""Split-conformal p-values and thresholds, from the scores of normal texts that the fit did not see."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from tadl.messages import TadlError


def texts_needed(rate: float) -> int:
    """With fewer held-out texts, no p-value can be as small as the rate."""
    return math.ceil(1 / rate - 1e-9) - 1


def too_few(rate: float, needed: int, found: int, what: str = "distinct normal texts") -> TadlError:
    return TadlError(
        f"A false_alarm_rate of {rate:g} needs at least {needed:,} {what}, and there are {found:,} "
        "(copies and near copies count once). Raise the rate or fit on more. A fit with calibration=0 only scores."
    )


@dataclass
class Calibration:
    scores: np.ndarray  # rising

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        return (1 + len(self.scores) - np.searchsorted(self.scores, scores)) / (1 + len(self.scores))

    def threshold(self, rate: float) -> float:
        """A score is above this exactly when its p-value is at most `rate`."""
        if len(self.scores) < texts_needed(rate):
            raise too_few(rate, texts_needed(rate), len(self.scores), "held-out normal texts")
        return float(self.scores[-math.floor(rate * (len(self.scores) + 1) + 1e-9)])

    def is_excessive(self, flagged: int, total: int, rate: float) -> bool:
        """Whether chance, in the batch and in the threshold, cannot explain so many flags."""
        ceiling = min(1, rate + 2.5 * math.sqrt(rate * (1 - rate) / len(self.scores)))
        return flagged > 0 and bdtrc(flagged - 1, total, ceiling) < 0.01


def discovery_cutoff(p_values: np.ndarray, rate: float) -> float:
    """The largest p-value that Benjamini-Hochberg flags, or 0 if it flags none."""
    rising = np.sort(p_values)
    return float(rising[rising <= rate * np.arange(1, len(rising) + 1) / max(1, len(rising))].max(initial=0))
