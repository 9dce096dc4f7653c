"""Which normal texts set the threshold, and whether the model may also learn from them."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tadl.batch import sample_rows
from tadl.calibration.census import Census
from tadl.calibration.conformal import texts_needed, too_few
from tadl.calibration.families import first_rows, totals

MOST_HELD_OUT = 20_000
UNCALIBRATED_SAMPLE = 128  # texts scored with calibration=0, only to learn how to pool passages


@dataclass
class HoldOut:
    """Each array holds entries of the census."""

    training: np.ndarray
    scored: np.ndarray  # rising
    drawn: np.ndarray  # those whose scores are the reference, each as often as it counts
    copies: np.ndarray  # extra copies, drawn at the same rate, which are scored as they will be when they come back
    leave_one_out: bool  # whether the scored texts are in `training`, and are each left out in turn
    weights: np.ndarray  # how many normal texts each training text stands for, with its copies


def plan_hold_out(
    census: Census, calibration: Literal["auto"] | float, rate: float, most_left_out: int, seed: int
) -> HoldOut:
    """`most_left_out` is how many texts the model can score by leave-one-out; 0 if it cannot."""
    everything, families = np.arange(len(census.rows)), census.families
    least = least_texts(calibration, rate, most_left_out > 0)
    # A log may have only a dozen distinct lines. Those that are sure to come back then count for more.
    missing, is_sure = least - len(first_rows(families)), census.is_sure
    if len(everything) < 2 or missing > (census.counts[is_sure] - 1).sum():
        raise too_few(rate, least, least - missing)
    weights, extra = census.weights(least)
    if missing > 0:
        weights[is_sure] += missing / is_sure.sum()

    if not calibration:
        sample = sample_rows(len(everything), UNCALIBRATED_SAMPLE, seed)
        return HoldOut(everything, sample, sample[:0], sample[:0], False, weights)

    family_weights = totals(families, weights)[first_rows(families)]
    units, needed = max(least, int(np.count_nonzero(family_weights))), texts_needed(rate)
    leave_one_out = calibration == "auto" and most_left_out > 0
    if leave_one_out:
        # One draw for a typical family: where all have six members, they are not six times the evidence.
        draws = max(units, round(weights.sum() / np.median(family_weights[family_weights > 0])))
        drawn = draw(families, weights, max(needed, min(draws, most_left_out)), seed)
        others = first_rows(families)[sample_rows(len(family_weights), most_left_out, seed)]  # for the suspects
        training, scored = everything, np.union1d(drawn, others[weights[others] == 0])
    else:
        automatic = max(needed, min(units // 5, max(1000, units // 20), MOST_HELD_OUT))
        drawn = draw(families, weights, automatic if calibration == "auto" else round(calibration * units), seed)
        training, scored = np.flatnonzero(is_sure | ~np.isin(families, families[drawn])), np.unique(drawn)

    copies = draw(families, extra, math.ceil(extra.sum() * len(drawn) / weights.sum()), seed + 1)
    return HoldOut(training, scored, drawn, copies, leave_one_out, (weights + extra)[training])


def least_texts(calibration: Literal["auto"] | float, rate: float, leaves_out: bool) -> int:
    needed = max(2, texts_needed(rate))
    if calibration == "auto":
        return needed if leaves_out else 2 * needed
    return math.ceil(needed / calibration) if calibration else 2


def draw(families: np.ndarray, weights: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` entries, by systematic sampling with probability proportional to weight (Madow 1949).

    A family's entries lie side by side, so it is drawn in proportion to its weight: a heavy one surely, and a light
    one at most once. Drawn at even odds, a heavy family would mostly be missed, and flagged beyond the rate.
    """
    random = np.random.default_rng(seed)
    family = np.unique(families, return_inverse=True)[1]
    order = np.lexsort((random.random(len(family)), random.permutation(family.max() + 1)[family]))
    ends = np.cumsum(weights[order])
    points = (random.random() + np.arange(count)) * ends[-1] / max(1, count)
    return order[np.searchsorted(ends, points, side="right")]
