"""The charts' geometry. A place is a share of the chart's width or height, so that a chart fits any screen."""

import math
from typing import Any

import numpy as np

from tadl.calibration.assessment import Assessment
from tadl.drift.periods import Period

LEAST_BARS, MOST_BARS = 15, 60
LEAST_HEIGHT = 0.03  # of a bar, so that a few flags show beside a log's many known lines
CHART_END = 0.998  # the quantile of the scores at which the chart ends, as a few extremes would flatten the rest
MOST_TICKS, MOST_LEVELS, MOST_DATES = 7, 5, 4  # labels that fit on a phone: of scores, of shares and of periods
HEADROOM = 1.1


def ticks(low: float, high: float, most: int) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= most)
    return [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def histogram(found: Assessment) -> dict[str, Any]:
    scores, threshold = found.scores[~np.isnan(found.scores)], found.threshold
    normal = found.calibration.normal_scores if found.calibration else np.empty(0)
    reach = np.quantile(scores, [0, CHART_END]) if len(scores) else [0, 1]
    bar_count = int(np.clip(2.5 * np.sqrt(len(scores)), LEAST_BARS, MOST_BARS))
    edges = np.histogram_bin_edges(np.r_[reach, normal[:1], [] if threshold is None else threshold], bar_count)

    def counts(values: np.ndarray) -> np.ndarray:
        return np.histogram(values.clip(edges[0], edges[-1]), edges)[0]

    def place(score: float) -> float:
        return (score - edges[0]) / np.ptp(edges)

    both = np.array([counts(values) / max(1, len(values)) for values in (scores, normal)])
    heights, normal_heights = both / (HEADROOM * both.max() or 1)
    heights = np.where(heights > 0, heights.clip(LEAST_HEIGHT), 0)
    # A bar that the threshold cuts has both colours.
    flagged = heights * counts(found.scores[found.flags]) / counts(scores).clip(1)
    return {
        "bars": list(zip(heights, flagged, strict=True)),
        "outline": normal_heights.tolist() if len(normal) else [],
        "ticks": [(place(tick), f"{tick:g}") for tick in ticks(edges[0], edges[-1], MOST_TICKS)],
        "threshold": None if threshold is None else (place(threshold), threshold),
    }


def timeline(periods: list[Period], shares: list[float], expected: float | None = None) -> dict[str, Any]:
    """A bar for each period's share, and a line at the `expected` one."""
    top = HEADROOM * max(*shares, expected or 0, 0.01)
    stride, count = math.ceil(len(periods) / MOST_DATES), len(periods)
    return {
        "bars": [(share / top, share / top * each.drifted) for share, each in zip(shares, periods, strict=True)],
        "titles": [f"{each.start}: {share:.1%}" for share, each in zip(shares, periods, strict=True)],
        "ticks": [((at + 0.5) / count, periods[at].start) for at in range(stride // 2, count, stride)],
        "levels": [(tick / top, f"{100 * tick:g}%") for tick in ticks(0, top, MOST_LEVELS)],
        "expected": expected and expected / top,
    }
