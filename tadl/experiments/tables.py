"""A suite's tables. A published figure stands only beside the same experiment."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tadl.experiments import comparison
from tadl.experiments.averaging import Spec, average, chosen, select, whole_seeds
from tadl.experiments.formats import Table

MARKS = {
    "*": "Only some of the cell's jobs ran.",
    "†": "Other rows stand in for the paper's.",
    "‡": "The fit did not see all of the training texts, as some were held out to set the threshold.",
}
TIMES = {"fit_seconds": "seconds to fit", "test_seconds": "seconds to test"}


def build(results: pd.DataFrame, spec: Spec) -> Iterator[Table]:
    """Its table, or one for each value of its `each` keys, as far as any job of it has finished."""
    if each := spec.get("each"):
        for values in select(results, spec, each).dropna(subset="value").groupby(each, sort=False).groups:
            part = dict(zip(each, values if isinstance(values, tuple) else [values], strict=True))
            title = spec["title"].format(**{key: spec["names"].get(value, value) for key, value in part.items()})
            published = spec.get("published", {}).get(" ".join(map(str, part.values())), {})
            changes = {"each": None, "title": title, "where": spec.get("where", {}) | part, "published": published}
            yield from build(results, spec | changes)
    elif table := next((make for key, make in _KINDS.items() if spec.get(key)), _means)(results, spec):
        yield table


def _means(results: pd.DataFrame, spec: Spec) -> Table | None:
    down, across = spec["rows"], spec.get("columns", "data")
    keys = [*down, across]
    rows = select(results, spec, keys)
    if rows.value.isna().all():
        return None
    order, rows = rows[across].unique().tolist(), chosen(whole_seeds(rows, keys), keys, spec)
    summary = average(rows, keys).groupby(keys, sort=False).value.agg(["mean", "std"])
    jobs_of = dict(iter(rows.groupby(keys, sort=False)))

    cells: dict[tuple[Any, ...], dict[Any, str]] = {}
    for (*row, column), (mean, spread) in summary.iterrows():
        published = _published(spec, " ".join(map(str, row)), order).get(column)
        cells.setdefault(tuple(row), {})[column] = _cell(mean, spread, jobs_of[(*row, column)], published, spec)
    shown = [column for column in order if any(column in row for row in cells.values())]
    means = summary["mean"].unstack(across).loc[[row if len(down) > 1 else row[0] for row in cells], shown]
    body = pd.DataFrame([[*row, *(found.get(column, "") for column in shown)] for row, found in cells.items()])
    body.columns = pd.Index([*down, *shown])
    best = _best_places(means.to_numpy(), spec.get("best", "column"), len(down))
    if spec.get("leaderboard"):
        body = _with_means_and_times(body, means, rows, spec)
        best = _best_places(means.to_numpy()[body.index], "column", len(down))
    for name in spec.get("quoted", []) if spec.get("published") else []:
        figures = _published(spec, name, order)
        quoted = [f"({figures[column]})" if figures.get(column) else "" for column in shown]
        body.loc[len(body)] = [name, *[""] * (len(down) - 1), *quoted]
    return Table(spec["title"], _named(body, spec), _caption(spec, body), best)


def _cell(mean: float, spread: float, jobs: pd.DataFrame, published: float | None, spec: Spec) -> str:
    digits = spec.get("digits", 1)
    done = jobs.dropna(subset="value").reindex(columns=["changed", "stand_in", "held_out", "auroc_low", "auroc_high"])
    has_gaps = not jobs.whole.all()
    is_stand_in = done.stand_in.eq(True).any()
    text = f"{mean:,.{digits}f}" + ("" if np.isnan(spread) else f" ± {spread:.{digits}f}")
    text += "*" * has_gaps + "†" * bool(is_stand_in) + "‡" * bool(done.held_out.gt(0).any())
    if spec.get("intervals"):
        text += f" [{100 * done.auroc_low.mean():.1f}, {100 * done.auroc_high.mean():.1f}]"
    is_the_papers = not (has_gaps or is_stand_in or done.changed.notna().any())
    return f"{text} ({published})" if is_the_papers and published is not None else text


def _published(spec: Spec, row: str, columns: list[Any]) -> dict[Any, float]:
    """The paper's figures for one row, by column."""
    return dict(zip(spec.get("published_columns", columns), spec.get("published", {}).get(row, []), strict=False))


def _best_places(means: np.ndarray, within: str | None, first_column: int) -> set[tuple[int, int]]:
    """Of the highest mean in each "row" or "column"."""
    axis = int(within == "row")
    if within is None or means.shape[axis] < 2:
        return set()
    places = np.argwhere(means == np.nanmax(means, axis, keepdims=True))
    return {(row, first_column + column) for row, column in places.tolist()}


def _with_means_and_times(body: pd.DataFrame, means: pd.DataFrame, rows: pd.DataFrame, spec: Spec) -> pd.DataFrame:
    """Best first. A method that lacks a task has no mean."""
    overall = means.mean(axis=1, skipna=False)
    times = rows.dropna(subset="value").groupby(spec["rows"])[list(TIMES)].mean().loc[means.index]
    added = times.rename(columns=TIMES).assign(mean=overall)[["mean", *TIMES.values()]].reset_index(drop=True)
    return body.join(added.map("{:,.1f}".format, na_action="ignore").fillna("")).iloc[np.argsort(-overall.to_numpy())]


def _named(body: pd.DataFrame, spec: Spec) -> pd.DataFrame:
    def name(key: Any) -> str:
        return str(spec["names"].get(key, key))

    return body.map(name).rename(columns=name)


def _caption(spec: Spec, body: pd.DataFrame) -> str:
    text = "".join(body.iloc[:, len(spec["rows"]) :].to_numpy().ravel())
    oracle = ", ".join(spec["names"].get(key, key) for key in spec.get("oracle", []))
    notes = {
        spec.get("caption", "AUROC (%)."): True,
        "± is the standard deviation over seeds.": "±" in text,
        "Square brackets hold a 95% bootstrap interval.": spec.get("intervals"),
        "Round brackets hold the published figure, where the experiment is the same.": "(" in text,
        f"{oracle}: the best that ran, chosen once a data set on its test set as in the paper, which flatters.": oracle,
    } | {f"{mark} {meaning}": mark in text for mark, meaning in MARKS.items()}
    return " ".join(note for note, applies in notes.items() if applies)


def _statistics(results: pd.DataFrame, spec: Spec) -> Table | None:
    rows = select(results, spec, spec["rows"]).dropna(subset="value")
    if rows.empty:
        return None
    sizes = rows.groupby(spec["rows"], sort=False)[spec["statistics"]].first().astype(int)
    return Table(spec["title"], _named(sizes.reset_index(), spec), spec.get("caption", ""))


def _ranks(results: pd.DataFrame, spec: Spec) -> Table | None:
    [method] = spec["rows"]
    blocks = comparison.by_task(results, spec, method)
    if not (found := comparison.ranking(blocks)):
        return None
    columns = {"mean rank": found.ranks.map("{:.2f}".format), "mean AUROC": blocks.mean().map("{:.1f}".format)}
    caption = (
        f"Friedman test over {len(blocks)} tasks: p = {found.p_value:.2g}. "
        f"Mean ranks more than {found.critical:.2f} apart differ at the 5% level (Nemenyi)."
    )
    return Table(spec["title"], _named(pd.DataFrame(columns, found.ranks.index).reset_index(), spec), caption)


def _paired(results: pd.DataFrame, spec: Spec) -> Table | None:
    """What add= brought in is tested too."""
    [method] = spec["rows"]
    blocks = comparison.by_task(results, spec, method)
    added = results.dropna(subset="added")[method].unique() if {"added", method} <= {*results.columns} else []
    body = []
    for name in dict.fromkeys([*spec["paired_test"], *added]):
        if duel := comparison.against_best_other(blocks, name):
            record = f"{duel.gains.gt(0).sum()} / {duel.gains.eq(0).sum()} / {duel.gains.lt(0).sum()}"
            body.append([name, duel.other, f"{duel.gains.mean():+.1f}", record, f"{duel.p_value:.2g}"])
    cells = pd.DataFrame(body, columns=[method, "best other", "mean gain", "wins / ties / losses", "p"])
    caption = (
        f"Wilcoxon's signed-rank test of AUROC (%) over {len(blocks)} tasks, two-sided. "
        "With fewer than six, p cannot fall below 0.05."
    )
    return Table(spec["title"], _named(cells, spec), caption) if body else None


_KINDS = {"statistics": _statistics, "rank_test": _ranks, "paired_test": _paired}
