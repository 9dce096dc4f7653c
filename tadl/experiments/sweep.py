"""Grids from the command line, and wandb sweep files run without a server."""

import math
import random
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from tadl.component import Positive, checked
from tadl.data.layout import as_text
from tadl.experiments import figures
from tadl.experiments.jobs import Job, Runner, output_folder
from tadl.messages import TadlError, excerpt, log
from tadl.settings.overrides import Overrides, grid, parse
from tadl.storage.hashes import digest

ORACLE = "test_auroc_oracle"  # the test AUROC, under a name that says that choosing by it flatters the result
MOST_JOBS = 100_000
VALIDATION_SHARE = 0.2  # of the labelled training rows, unless the sweep sets another


def run_grid(choices: dict[str, list[Any]]) -> None:
    _require_modest(choices)
    out = choices.pop("out", [None])[0] or f"runs/grid-{digest(choices)[:6]}"
    _run(grid(choices), Path(out).expanduser(), metric=None)


def run_sweep(path: Path, overrides: Overrides) -> None:
    try:
        sweep = yaml.safe_load(path.read_text(encoding="utf-8-sig"))
        parameters, metric = dict(sweep["parameters"]), sweep.get("metric", {}).get("name", "val_auroc")
    except OSError as error:
        raise TadlError(f"Cannot read the sweep file {path}: {error.strerror}. See tadl list.") from error
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise TadlError(f"{path} is not a wandb sweep file with `parameters` ({excerpt(error)}).") from error
    if metric != ORACLE and not metric.startswith("val_"):
        raise TadlError(
            f"A sweep must not choose by the test set. Name a validation metric such as val_auroc, not {metric}; "
            f"or {ORACLE}, to choose on the test set as the 2024 paper does."
        )
    out = overrides.pop("out", None)
    count = overrides.pop("count", None) or sweep.get("run_cap")
    fixed = parse(part for part in sweep.get("command", []) if "=" in str(part) and not part.startswith("${"))
    if metric != ORACLE:
        fixed = {"validation": VALIDATION_SHARE} | fixed
    parameters = {key: spec for key, spec in parameters.items() if key not in overrides}
    if "data" in overrides and "normal_class" not in overrides:
        parameters.pop("normal_class", None)  # it was a class of the file's own data
    # The agent hands each value over as text, so the same is done here.
    drawn = [
        parse(f"{key}={value}" for key, value in point.items())
        for point in _points(sweep.get("method"), parameters, count)
    ]
    # The file asks for wandb on the agent's behalf. Here that is opt-in, as everywhere else.
    jobs = [fixed | point | {"logger": "csv"} | overrides for point in drawn]
    with output_folder(out, f"runs/sweep-{path.stem}", (path.resolve(), overrides.get("data"))) as folder:
        _run(jobs, folder, metric, minimise=sweep.get("metric", {}).get("goal") == "minimize")


def _label(value: Any) -> str:
    """For a key that is null in some jobs, which also turns its whole numbers into floats."""
    return "null" if pd.isna(value) else as_text(value)


def _require_modest(choices: dict[str, list[Any]]) -> None:
    if (count := math.prod(map(len, choices.values()))) > MOST_JOBS:
        raise TadlError(f"The grid has {count:,} jobs, over the limit of {MOST_JOBS:,}. Give fewer values.")


def _points(method: str | None, parameters: dict[str, Any], count: int | None) -> list[Overrides]:
    if method == "grid":
        choices = {key: _values(key, spec) for key, spec in parameters.items()}
        _require_modest(choices)
        return grid(choices)[:count]
    if method != "random":
        raise TadlError(f"tadl sweep runs the methods grid and random, not {method}. For bayes, use wandb agent.")
    if not isinstance(count, int) or not 0 < count <= MOST_JOBS:
        raise TadlError("A random sweep has no end. Set run_cap in the file, or count= here.")
    generator = random.Random(0)
    return [{key: _draw(key, spec, generator) for key, spec in parameters.items()} for _ in range(count)]


def _values(key: str, spec: Any) -> list[Any]:
    match spec:
        case {"value": value}:
            return [value]
        case {"values": [_, *_] as values}:
            return list(values)
        case {"min": int(low), "max": int(high)} if spec.get("distribution", "int_uniform") == "int_uniform":
            return list(range(low, min(high, low + MOST_JOBS) + 1))
    raise TadlError(
        f"The sweep's {key} needs `value`, `values`, or whole `min` and `max`. "
        "A random sweep may also use the distributions uniform and log_uniform_values."
    )


def _draw(key: str, spec: Any, generator: random.Random) -> Any:
    match spec:
        case {"distribution": "log_uniform_values", "min": low, "max": high}:
            low, high = (checked(f"{key}'s bound", bound, Positive) for bound in (low, high))
            return math.exp(generator.uniform(math.log(low), math.log(high)))
        case {"min": low, "max": high}:
            is_whole = isinstance(low, int) and isinstance(high, int)  # to YAML, 1e-5 is a string
            if spec.get("distribution", None if is_whole else "uniform") == "uniform":
                return generator.uniform(*(checked(f"{key}'s bound", bound, float) for bound in (low, high)))
    return generator.choices(_values(key, spec), spec.get("probabilities") if isinstance(spec, dict) else None)[0]


def _run(points: list[Overrides], out: Path, metric: str | None, minimise: bool = False) -> None:
    jobs = [Job(point) for point in points]
    runner = Runner(out, jobs, save_runs=True)
    try:
        runner.run(jobs)
    finally:
        results = runner.write_results(jobs, jobs)
    done = results[results.status == "done"]
    log.info(f"{len(done)} of {len(results)} jobs are done. Wrote {out / 'results.csv'}")
    if done.empty:
        raise TadlError(f"No job finished. The first said: {results.error.iloc[0]}")
    if done.held_out.nunique() > 1:
        log.info("The jobs fitted on different shares of the texts: see held_out. With calibration=0 all see all.")
    keys = [key.lstrip("+") for key in points[0] if key != "seed"]
    swept = [key for key in keys if len({*map(str, results[key])}) > 1]
    column = "auroc" if metric in (None, ORACLE) else metric
    if column not in done:
        if metric:
            raise TadlError(f"The jobs have no {metric}. Choose from: {', '.join(done.filter(regex='^val_'))}.")
        return
    done = done.assign(**{key: done[key].map(_label) for key in swept if done[key].isna().any()})
    _draw_curve(out / "sweep.png", done, swept, column)
    if metric and swept:
        _announce_best(done, swept, metric, column, minimise)


def _draw_curve(path: Path, done: pd.DataFrame, swept: list[str], column: str) -> None:
    """The x axis goes to a number if one was swept, and the other keys tell the lines apart."""
    across = max(swept or ["seed"], key=lambda key: (pd.api.types.is_numeric_dtype(done[key]), done[key].nunique()))
    others = [key for key in swept if key != across]
    lines = done[others].astype(str).agg(", ".join, axis=1) if others else ""
    label = "test AUROC" if column == "auroc" else column
    rows = done.assign(value=done[column], line=lines)
    figures.draw(figures.png_and_pdf(path), "line", rows, {"x": across, "hue": "line", "label": label})
    log.info(f"Drew {label} against {across} in {path}")


def _announce_best(done: pd.DataFrame, swept: list[str], metric: str, column: str, minimise: bool) -> None:
    means = done.groupby(swept)[list({column, "auroc"})].mean().sort_values(column, ascending=minimise)
    best = " ".join(f"{key}={value}" for key, value in means.index.to_frame().astype(object).iloc[0].items())
    caveat = " It was chosen on the test set, so this flatters it." if metric == ORACLE else ""
    log.info(f"Best by {metric} ({means[column].iloc[0]:.4f}): {best}; test AUROC {means.auroc.iloc[0]:.4f}.{caveat}")
