"""Drift over time. Each period is tested against the normal texts, and all of them share one level."""

from dataclasses import dataclass

from tadl.calibration.assessment import assess
from tadl.calibration.scorer import Scorer
from tadl.drift import Drift, score_and_compare
from tadl.messages import progress


@dataclass
class Period(Drift):
    """Its p-value is multiplied by the number of periods, which is Bonferroni's correction."""

    start: str | None  # None for a file without times
    texts: int
    flagged: float | None  # the share of its tested texts, if the detector has a threshold


def over_time(
    scorer: Scorer, batches: dict[str | None, list[str]], rate: float, level: float, seed: int
) -> list[Period]:
    periods, count = [], len(batches)
    for start, texts in progress(batches.items(), "Testing", unit=" periods"):
        scores, drift = score_and_compare(scorer, texts, level / count, seed)
        flagged = float(assess(scores, scorer.calibration(), rate).flags.mean()) if scorer.is_calibrated else None
        periods.append(Period(min(1.0, drift.p_value * count), drift.drifted, drift.topics, start, len(texts), flagged))
    return periods
