"""Which normal texts set the threshold, and whether the model may also learn from them."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tadl.batch import first_rows, sample_rows
from tadl.calibration.census import Census
from tadl.calibration.conformal import texts_needed, too_few
from tadl.calibration.duplicates import totals
from tadl.calibration.novelty import telling_counts
from tadl.messages import TadlError
from tadl.pipeline import Pipeline

# The automatic hold-out is one group in five up to a thousand of them, and one in twenty once that is more.
ONE_IN, AMPLE, ONE_IN_LARGE = 5, 1000, 20
MOST_HELD_OUT = 20_000
POOLING_SAMPLE = 128  # texts that a fit with no hold-out scores, only to learn how to pool passages


@dataclass
class HoldOut:
    """Each array holds entries of the census."""

    training: np.ndarray
    scored: np.ndarray  # rising
    drawn: np.ndarray  # those whose scores set the threshold, each as often as it counts
    copies: np.ndarray  # extra copies, drawn at the same rate, which are scored as they will be when they come back
    leave_one_out: bool  # whether the scored texts are in `training`, and are each left out in turn
    weights: np.ndarray  # how many normal texts each training text stands for, with its copies
    is_unseen: np.ndarray | None = None  # for each training text, whether only the model may learn from it


def plan_hold_out(
    census: Census, pipeline: Pipeline, calibration: Literal["auto"] | float, rate: float, seed: int
) -> HoldOut:
    leave_one_out = calibration == "auto" and pipeline.can_leave_out
    least_groups = _least_groups(calibration, rate, leave_one_out)
    if census.is_log:
        return _hold_out_lines(census, calibration, leave_one_out, least_groups, rate, seed)
    as_new, as_copies = _weights(census, least_groups, rate)
    everything, groups = np.arange(len(census.rows)), census.groups
    if not calibration:
        sample, nothing = sample_rows(len(everything), POOLING_SAMPLE, seed), everything[:0]
        return HoldOut(everything, sample, nothing, nothing, False, as_new)

    leaders, is_unseen = first_rows(groups), None
    group_weights = totals(groups, as_new)[leaders]
    group_count = max(least_groups, int(np.count_nonzero(group_weights)))
    if leave_one_out:
        # One draw for a typical group: where all have six members, they are not six times the evidence.
        typical_weight = np.median(group_weights[group_weights > 0])
        draws = max(group_count, round(as_new.sum() / typical_weight))
        most = pipeline.model_.most_left_out
        drawn = draw(groups, as_new, max(texts_needed(rate), min(draws, most or draws)), seed)
        sampled_leaders = leaders[sample_rows(len(leaders), most, seed)]
        weightless = sampled_leaders[as_new[sampled_leaders] == 0]  # which may still be suspects
        training, scored = everything, np.union1d(drawn, weightless)
    else:
        draws = _automatic_size(group_count, rate) if calibration == "auto" else round(calibration * group_count)
        drawn = draw(groups, as_new, draws, seed)
        is_held = np.isin(groups, groups[drawn]) & ~census.is_sure
        training, scored = np.flatnonzero(~is_held), np.unique(drawn)
        if calibration == "auto" and pipeline.holds_out_of_encoder:
            training, leave_one_out, is_unseen = everything, True, is_held

    copies = draw(groups, as_copies, math.ceil(as_copies.sum() * len(drawn) / as_new.sum()), seed + 1)
    return HoldOut(training, scored, drawn, copies, leave_one_out, (as_new + as_copies)[training], is_unseen)


def _hold_out_lines(
    census: Census, calibration: Literal["auto"] | float, leave_one_out: bool, least_lines: int, rate: float, seed: int
) -> HoldOut:
    """Each line of a log counts. Only one whose template occurs once would be new if it were left out."""
    weights, everything = telling_counts(census, least_lines), np.arange(len(census.rows))
    if (lines := int(weights.sum())) < least_lines:
        raise TadlError(f"A false_alarm_rate of {rate:g} needs {least_lines:,} lines, not {lines:,}. Fit on more.")
    if leave_one_out:
        drawn = draw(census.groups, weights, min(lines, max(MOST_HELD_OUT, least_lines)), seed)
        scored = np.union1d(drawn, sample_rows(len(everything), AMPLE, seed))
        return HoldOut(everything, scored, drawn, everything[:0], True, weights)
    draws = _automatic_size(lines, rate) if calibration == "auto" else round(calibration * lines)
    drawn = draw(census.groups, weights, draws, seed)
    training = np.flatnonzero(census.is_sure | ~np.isin(everything, drawn))
    return HoldOut(training, np.unique(drawn), drawn, everything[:0], False, weights[training])


def _least_groups(calibration: Literal["auto"] | float, rate: float, leave_one_out: bool) -> int:
    needed = max(2, texts_needed(rate))
    if calibration == "auto":
        return needed if leave_one_out else 2 * needed
    return math.ceil(needed / calibration) if calibration else 2


def _weights(census: Census, least_groups: int, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """A log may have only a dozen distinct lines. Those that are sure to come back then make up for the missing."""
    missing, is_sure = least_groups - len(first_rows(census.groups)), census.is_sure
    if len(census.rows) < 2 or missing > (census.counts[is_sure] - 1).sum():
        raise too_few(rate, least_groups, least_groups - missing)
    as_new, as_copies = census.weights(least_groups)
    if missing > 0:
        as_new[is_sure] += missing / is_sure.sum()
    return as_new, as_copies


def _automatic_size(group_count: int, rate: float) -> int:
    size = min(group_count // ONE_IN, max(AMPLE, group_count // ONE_IN_LARGE), MOST_HELD_OUT)
    return max(size, texts_needed(rate))


def draw(groups: np.ndarray, weights: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` entries, by systematic sampling with probability proportional to weight (Madow 1949).

    A group's entries lie side by side, so it is drawn in proportion to its weight: a heavy one surely, and a light
    one at most once. Drawn at even odds, a heavy group would mostly be missed, and flagged beyond the rate.
    """
    random = np.random.default_rng(seed)
    group_numbers = np.unique(groups, return_inverse=True)[1]
    place_in_group = random.random(len(groups))
    place_of_group = random.permutation(group_numbers.max() + 1)[group_numbers]
    order = np.lexsort((place_in_group, place_of_group))
    ends = np.cumsum(weights[order])
    points = (random.random() + np.arange(count)) * ends[-1] / max(1, count)
    return order[np.searchsorted(ends, points, side="right")]
