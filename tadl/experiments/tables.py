"""A suite's results, averaged as the papers average them, and set beside the published figures."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

Spec = dict[str, Any]
TASK = ["data", "language", "normal_class"]


@dataclass
class Table:
    title: str
    cells: pd.DataFrame
    caption: str

    def markdown(self) -> str:
        return f"## {self.title}\n\n{self.cells.to_markdown(index=False, disable_numparse=True)}\n\n{self.caption}\n"

    def latex(self) -> str:
        from tabulate import LATEX_ESCAPE_RULES, tabulate

        body = tabulate(self.cells.to_numpy(), list(self.cells.columns), "latex_booktabs", disable_numparse=True)
        caption = f"{self.title}. {self.caption}".translate(str.maketrans(LATEX_ESCAPE_RULES))
        table = f"\\begin{{table}}\n\\centering\\small\n{body}\n\\caption{{{caption}}}\n\\end{{table}}\n"
        return table.replace("±", "$\\pm$")


def select(results: pd.DataFrame, spec: Spec) -> pd.DataFrame:
    """The rows that a table or figure is about, with its metric in `value`."""
    rows = results
    for column, wanted in spec.get("where", {}).items():
        rows = rows[rows.reindex(columns=[column])[column].isin(wanted if isinstance(wanted, list) else [wanted])]
    metric = rows.reindex(columns=[spec.get("metric", "auroc")]).iloc[:, 0]
    rows = rows.assign(value=metric.where(rows.status == "done").astype(float) * spec.get("scale", 100))
    return rows.assign(**rows.reindex(columns=TASK).astype(object).fillna("").astype(str))


def average(rows: pd.DataFrame, keys: list[str], spec: Spec) -> pd.DataFrame:
    """A value for each seed and combination of `keys`.

    Classes are weighted by their training rows; then data sets, languages and families count alike, in turn.
    An `oracle` key takes its best value on the test set, as the 2024 paper does.
    """
    rows, oracle = rows.dropna(subset="value"), spec.get("oracle", [])
    kept = list(dict.fromkeys([*keys, *oracle, "seed"]))
    levels = [level for level in ("family", "language", "data") if level not in kept]
    rows = rows.assign(weighted=rows.value * rows.train_rows, weight=rows.train_rows)
    rows = rows.reindex(columns=[*kept, *levels, "weighted", "weight"]).fillna(
        {key: "" for key in oracle if rows.get(key) is None}
    )
    sums = rows.groupby([*kept, *levels], sort=False, dropna=False)[["weighted", "weight"]].sum()
    means = (sums.weighted / sums.weight).rename("value").reset_index()
    for depth in reversed(range(len(levels))):
        means = means.groupby([*kept, *levels[:depth]], sort=False, dropna=False).value.mean().reset_index()
    if oracle:
        overall = means.groupby([*keys, *oracle], sort=False, dropna=False).value.transform("mean")
        means = means[overall == overall.groupby([means[key] for key in keys], dropna=False).transform("max")]
    return means


def figure_rows(results: pd.DataFrame, spec: Spec) -> pd.DataFrame:
    """`gain` subtracts the same job with no transform; `rank` ranks one key's values within each task."""
    rows = select(results, spec).dropna(subset="value")
    if rows.empty:
        return rows
    if spec.get("gain"):
        pair = [*TASK, "seed", "model", "encoder"]
        raw = rows[rows["transform"] == "none"].groupby(pair).value.mean().rename("raw")
        rows = rows[rows["transform"] != "none"].join(raw, on=pair).eval("value = value - raw")
    if spec.get("rank"):
        rows = rows.assign(value=rows.groupby([*TASK, "seed"]).value.rank(ascending=False))
    if isinstance(spec.get("panel"), list):
        rows = rows.assign(panels=rows[spec["panel"]].astype(str).agg(", ".join, axis=1))
        spec["panel"] = "panels"
    return average(rows, [spec[role] for role in ("x", "hue", "panel", "over") if spec.get(role)], spec)


def build(results: pd.DataFrame, spec: Spec) -> Table | None:
    rows, down, across = select(results, spec), spec["rows"], spec.get("columns", "")
    if rows.value.isna().all():
        return None
    if spec.get("statistics"):
        sizes = rows.dropna(subset="value").groupby(down, sort=False)[spec["statistics"]].first().astype(int)
        return Table(spec["title"], sizes.reset_index().astype(str), spec["caption"])
    if spec.get("rank_test"):
        return _rank_test(rows, spec)
    keys = [*down, across]
    summary = average(rows, keys, spec).groupby(keys, sort=False).value.agg(["mean", "std"])
    task_ran = rows.groupby([*keys, *(key for key in TASK if key not in keys)], sort=False).value.count() > 0
    is_complete = task_ran.groupby(keys, sort=False).all()
    order = list(rows[across].unique())

    cells: dict[tuple[Any, ...], dict[Any, str]] = {}
    for (*row, column), (mean, spread) in summary.iterrows():
        text = _mean_and_spread(mean, spread, spec.get("digits", 1)) + ("" if is_complete[(*row, column)] else "*")
        if spec.get("intervals"):
            jobs = rows[(rows[keys] == [*row, column]).all(axis=1)]
            text += f" [{100 * jobs.auroc_low.mean():.1f}, {100 * jobs.auroc_high.mean():.1f}]"
        if (published := _published(spec, row, order).get(column)) is not None:
            text += f" ({published})"
        cells.setdefault(tuple(row), {})[column] = text
    shown = [column for column in order if any(column in row for row in cells.values())]
    body = [[*map(str, row), *(found.get(column, "") for column in shown)] for row, found in cells.items()]
    caption = _caption(spec, has_spread=summary["std"].notna().any(), has_gaps=not is_complete[summary.index].all())
    return Table(spec["title"], pd.DataFrame(body, columns=[*down, *map(str, shown)]), caption)


def _mean_and_spread(mean: float, spread: float, digits: int) -> str:
    return f"{mean:,.{digits}f}" + ("" if np.isnan(spread) else f" ± {spread:.{digits}f}")


def _published(spec: Spec, row: list[Any], columns: list[Any]) -> dict[Any, float]:
    """The paper's figures for one row, by column."""
    figures = spec.get("published", {}).get(" ".join(map(str, row)), [])
    return dict(zip(spec.get("published_columns", columns), figures, strict=False))


def _caption(spec: Spec, has_spread: bool, has_gaps: bool) -> str:
    oracle = " and ".join(spec.get("oracle", []))
    notes = {
        spec.get("caption", "AUROC (%)."): True,
        "± is the standard deviation over seeds.": has_spread,
        "Square brackets hold a 95% bootstrap interval.": spec.get("intervals"),
        "Round brackets hold the published figure.": spec.get("published"),
        f"{oracle}: the best that ran, chosen on the test set as in the paper, which flatters the figure.": oracle,
        "* Only some of the cell's tasks ran.": has_gaps,
    }
    return " ".join(note for note, applies in notes.items() if applies)


def _rank_test(rows: pd.DataFrame, spec: Spec) -> Table | None:
    """Friedman's test over the tasks that every method finished, with Nemenyi's critical difference (Demšar 2006)."""
    [method] = spec["rows"]
    blocks = rows.dropna(subset="value").pivot_table("value", [*TASK, *spec["columns"]], method, sort=False)
    blocks = blocks.loc[:, blocks.count() > len(blocks) / 2].dropna()  # without methods that ran on few tasks
    count, methods = blocks.shape
    if count < 2 or methods < 3:
        return None
    ranks = blocks.rank(axis=1, ascending=False).mean().sort_values()
    critical = stats.studentized_range.ppf(0.95, methods, np.inf) * np.sqrt(methods * (methods + 1) / (12 * count))
    cells = pd.DataFrame(
        {
            method: ranks.index,
            "mean rank": ranks.map("{:.2f}".format),
            "mean AUROC": blocks.mean()[ranks.index].map("{:.1f}".format),
        }
    )
    caption = (
        f"Friedman test over {count} tasks: p = {stats.friedmanchisquare(*blocks.to_numpy().T).pvalue:.2g}. "
        f"Mean ranks more than {critical:.2f} apart differ at the 5% level (Nemenyi)."
    )
    return Table(spec["title"], cells, caption)
