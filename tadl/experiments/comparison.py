"""Whether methods differ over many tasks, by the tests that Demšar (2006) recommends."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from tadl.experiments.averaging import TASK, Spec, select

LEVEL = 0.05


class Ranking(NamedTuple):
    ranks: pd.Series  # each method's mean, best first
    critical: float  # the least difference of two of them that is significant (Nemenyi)
    p_value: float  # of Friedman's test that all methods are alike


class Duel(NamedTuple):
    other: str
    gains: pd.Series  # over it, on each task
    p_value: float


def by_task(results: pd.DataFrame, spec: Spec, method: str) -> pd.DataFrame:
    """A column for each method that ran on most of the tasks, and a row for each task that all of those finished."""
    rows = select(results, spec, [method]).dropna(subset="value")
    if rows.empty:
        return pd.DataFrame()
    blocks = rows.pivot_table("value", [*TASK, *spec.get("columns", [])], method, sort=False)
    return blocks.loc[:, blocks.count() > len(blocks) / 2].dropna()


def ranking(blocks: pd.DataFrame) -> Ranking | None:
    count, methods = blocks.shape
    if count < 2 or methods < 3:
        return None
    spread = np.sqrt(methods * (methods + 1) / (12 * count))
    return Ranking(
        blocks.rank(axis=1, ascending=False).mean().sort_values(),
        stats.studentized_range.ppf(1 - LEVEL, methods, np.inf) * spread,
        stats.friedmanchisquare(*blocks.to_numpy().T).pvalue,
    )


def against_best_other(blocks: pd.DataFrame, method: str) -> Duel | None:
    """Wilcoxon's signed-rank test, two-sided, against the other method with the highest mean."""
    if method not in blocks or min(blocks.shape) < 2:
        return None
    other = blocks.drop(columns=method).mean().idxmax()
    gains = blocks[method] - blocks[other]
    return Duel(other, gains, stats.wilcoxon(gains).pvalue if gains.any() else 1.0)
