"""Split-conformal p-values and thresholds (Vovk et al. 2005; Bates et al. 2023).

They come from the scores of n normal texts that the fit did not see. A new text's p-value is (1 + how many of those
score at least as high) / (1 + n), so a normal text has a p-value of at most α with a probability of at most α.
"""

import math
from dataclasses import dataclass

import numpy as np

from tadl.messages import TadlError

ROUNDING = 1e-9  # so that 0.29 · 100 counts as 29
TIE = 1e-14  # relative. CPUs round functions such as exp differently, which must not break a tie with a saved score


def texts_needed(rate: float) -> int:
    """With fewer held-out texts, no p-value can be as small as the rate."""
    return math.ceil(1 / rate - ROUNDING) - 1


def too_few(rate: float, needed: int, found: int, what: str = "distinct normal texts") -> TadlError:
    return TadlError(
        f"A false_alarm_rate of {rate:g} needs at least {needed:,} {what}, and there are {found:,} "
        "(copies and near copies count once). Raise the rate or fit on more. A fit with calibration=0 only scores."
    )


@dataclass
class Calibration:
    scores: np.ndarray  # rising

    @property
    def normal_scores(self) -> np.ndarray:
        return self.scores

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        lowest_tied = scores * (1 - TIE * np.sign(scores, dtype=float))
        at_least_as_high = len(self.scores) - np.searchsorted(self.scores, lowest_tied)
        return (1 + at_least_as_high) / (1 + len(self.scores))

    def threshold(self, rate: float) -> float:
        """A score's p-value is at most `rate` exactly when the score is above this, and not tied with it."""
        if len(self.scores) < texts_needed(rate):
            raise too_few(rate, texts_needed(rate), len(self.scores), "held-out normal texts")
        return float(self.scores[-math.floor(rate * (len(self.scores) + 1) + ROUNDING)])


class Ranks(Calibration):
    """For a set that is ranked against itself: a p-value is only the share of the set that scores at least as high."""

    @property
    def normal_scores(self) -> np.ndarray:
        return self.scores[:0]  # none is known to be normal

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        return 1 - np.searchsorted(self.scores, scores) / len(self.scores)

    def threshold(self, rate: float) -> float:
        return float(self.scores[-1 - math.floor(rate * len(self.scores) + ROUNDING)])


def rescaled(scores: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Quantile mapping from the scale of one sample to that of another, and linear beyond the sample's ends."""
    source = np.sort(source)
    mapped = np.interp(scores, source, np.quantile(target, np.linspace(0, 1, len(source))))
    beyond = scores - scores.clip(source[0], source[-1])
    return mapped + beyond * (target.std() / source.std() if source.std() else 1)
