"""A suite's results, chosen and averaged as the papers do it."""

from typing import Any

import pandas as pd

Spec = dict[str, Any]  # a table or a figure, as a suite's file has it
TASK = ["data", "language", "normal_class"]


def matches(results: pd.DataFrame, where: dict[str, Any]) -> pd.Series:
    found = results.reindex(columns=list(where))
    tests = {key: found[key].isin(values if isinstance(values, list) else [values]) for key, values in where.items()}
    return pd.DataFrame(tests, results.index).all(axis=1)


def select(results: pd.DataFrame, spec: Spec, cell: list[str]) -> pd.DataFrame:
    """The rows that a table or figure is about, with its metric in `value`. The `cell` keys tell its figures apart.

    What add= brought in has cells of its own, and is never averaged with the suite's methods.
    """
    rows = results[matches(results, spec.get("where", {}))]
    metric = rows.reindex(columns=[spec.get("metric", "auroc")]).iloc[:, 0]
    rows = rows.assign(value=metric.where(rows.status == "done").astype(float) * spec.get("scale", 100))
    rows = rows.assign(**rows.reindex(columns=TASK).astype(object).fillna("").astype(str))
    rows = rows.reindex(columns=rows.columns.union([*cell, "added"], sort=False)).dropna(subset=cell)
    is_added = rows.added.notna()
    return rows[~is_added | is_added.groupby([rows[key] for key in cell]).transform("all")]


def whole_seeds(rows: pd.DataFrame, cell: list[str]) -> pd.DataFrame:
    """Adds `whole`: whether all of a cell's jobs ran for the row's seed. Where some seed is whole, no other counts."""
    keys = [rows[key] for key in cell]
    whole = rows.value.notna().groupby([*keys, rows.seed]).transform("all")
    return rows.assign(whole=whole)[whole | ~whole.groupby(keys).transform("any")]


def average(rows: pd.DataFrame, keys: list[str], value: str = "value") -> pd.DataFrame:
    """A value for each seed and combination of `keys`.

    Classes are weighted by their training rows; then data sets, languages and families count alike, in turn.
    """
    rows, kept = rows.dropna(subset="value"), list(dict.fromkeys([*keys, "seed"]))
    levels = [level for level in ("family", "language", "data") if level not in kept]
    rows = rows.assign(weighted=rows[value] * rows.train_rows, weight=rows.train_rows)
    rows = rows.reindex(columns=[*kept, *levels, "weighted", "weight"])
    sums = rows.groupby([*kept, *levels], sort=False, dropna=False)[["weighted", "weight"]].sum()
    means = (sums.weighted / sums.weight).rename("value").reset_index()
    for depth in reversed(range(len(levels))):
        means = means.groupby([*kept, *levels[:depth]], sort=False, dropna=False).value.mean().reset_index()
    return means


def chosen(rows: pd.DataFrame, keys: list[str], spec: Spec) -> pd.DataFrame:
    """Only the rows in which the `oracle` settings are at their best on the test set, as in the 2024 paper.

    They are chosen by AUROC once a data set, among the values that ran on most classes, in the `chosen_at` rows.
    """
    oracle = [key for key in spec.get("oracle", []) if key in rows and key not in keys]
    trials = rows.dropna(subset="value")
    if not oracle or trials.empty:
        return rows
    scope = [key for key in dict.fromkeys([*keys, "data"]) if key not in ("normal_class", *spec.get("chosen_at", {}))]
    is_preferred = matches(trials, spec.get("chosen_at", {}))
    trials = trials[is_preferred | ~is_preferred.groupby([trials[key] for key in scope]).transform("any")]
    choice = [*scope, *oracle]
    merits = average(trials, choice, "auroc").groupby(choice, dropna=False).value.mean().to_frame()
    merits["classes"] = trials.groupby(choice, dropna=False).normal_class.nunique().to_numpy()
    best = merits.sort_values(["classes", "value"], ascending=False).reset_index().drop_duplicates(scope)
    return rows.merge(best[choice], on=choice)


def figure_rows(results: pd.DataFrame, spec: Spec) -> pd.DataFrame:
    """`gain` subtracts the same job with no transform; `rank` ranks the jobs within each task, if it has several.

    `is_partial` says that the figure lacks some of its tasks.
    """
    panel = spec.get("panel") or []
    keys = [spec[role] for role in ("x", "hue") if spec.get(role)] + (panel if isinstance(panel, list) else [panel])
    planned = chosen(whole_seeds(select(results, spec, keys), keys), keys, spec)
    rows = _on_shared_tasks(planned, keys)
    if rows.empty or (spec.get("rank") and not rows.duplicated([*TASK, "seed"]).any()):
        return rows[:0]
    is_partial = len(rows.drop_duplicates(TASK)) < len(planned.drop_duplicates(TASK))
    if spec.get("gain"):
        pair = [*TASK, "seed", "model", "encoder"]
        raw = rows[rows["transform"] == "none"].groupby(pair).value.mean().rename("raw")
        rows = rows[rows["transform"] != "none"].join(raw, on=pair).eval("value = value - raw")
    if spec.get("rank"):
        rows = rows.assign(value=rows.groupby([*TASK, "seed"]).value.rank(ascending=False))
    return average(rows, [*keys, *filter(None, [spec.get("over")])]).assign(is_partial=is_partial)


def _on_shared_tasks(rows: pd.DataFrame, point: list[str]) -> pd.DataFrame:
    """The finished rows, without any task that a drawn point lacks: means over different tasks do not compare."""
    rows = rows.assign(is_done=rows.value.notna())
    drawn = rows[rows.groupby(point).is_done.transform("any")]
    has_task = drawn.groupby(list(dict.fromkeys([*point, *TASK]))).is_done.transform("any")
    return drawn[drawn.is_done & has_task.groupby([drawn[key] for key in TASK]).transform("all")]
