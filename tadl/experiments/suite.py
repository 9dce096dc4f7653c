"""`tadl benchmark`: a suite's YAML to jobs, and their results to tables, figures and one page."""

import base64
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from tadl import presets
from tadl.data.splits import class_names
from tadl.experiments import figures, tables
from tadl.experiments.config import Config, Overrides, configure, grid
from tadl.experiments.jobs import Job, Runner, output_folder
from tadl.experiments.pages import fill
from tadl.messages import TadlError, excerpt, log, unknown
from tadl.storage.atomic import atomic_file

LABELS = ("grid", "task", "method")  # axes that only name their jobs, even when they hold one value
Point = tuple[Overrides, dict[str, Any]]  # a job's overrides and its labels


def benchmark(choices: dict[str, list[Any]]) -> None:
    """A key that the suite varies selects among its jobs. Any other is set for every job."""
    name = choices.pop("suite", ["quick"])[0]
    suite, out = _load(name), choices.pop("out", [None])[0]
    points = [
        point for entry in suite["grids"] for point in _points(entry, suite.get("base", {}), choices.get("add", []))
    ]
    choices.pop("add", None)
    axes = {key for overrides, labels in points for key in (*overrides, *labels)} - suite.get("base", {}).keys()
    filters = {key: [*map(str, choices.pop(key))] for key in {*axes, "family", "language"} & choices.keys()}
    jobs = [Job(*point) for point in points]
    for key, wanted in filters.items():
        known = dict.fromkeys(str(job.columns[key]) for job in jobs if job.columns.get(key) is not None)
        for value in set(wanted) - known.keys():
            raise TadlError(f"{unknown(f'{key} in this suite', value, known)} add=<model> adds a model.")

    def is_selected(job: Job) -> bool:
        return all(str(job.columns.get(key)) in wanted for key, wanted in filters.items())

    if choices:
        jobs = [_with_setting(job, setting, is_selected(job)) for job in jobs for setting in grid(choices)]
    with output_folder(out, "results", name if name in presets.names("suite") else Path(name).resolve()) as folder:
        runner = Runner(folder, jobs, save_runs=False)
        try:
            runner.run([*filter(is_selected, jobs)])
        finally:
            results = runner.write_results(jobs)
        _publish(Path(name).stem, suite, results, folder)


def _with_setting(job: Job, setting: Overrides, selected: bool) -> Job:
    """A setting such as encoder.epochs need only suit the jobs that will run."""
    try:
        return Job(job.overrides | setting, job.labels)
    except TadlError:
        if selected:
            raise
        return job


def _load(name: str) -> Config:
    if not name.endswith((".yaml", ".yml")):
        return presets.load("suite", name)
    try:
        suite = yaml.safe_load(Path(name).expanduser().read_text(encoding="utf-8-sig"))
        return suite | {"grids": list(suite["grids"])}
    except (OSError, yaml.YAMLError, KeyError, TypeError) as error:
        raise TadlError(f"Cannot read a suite with `grids` from {name} ({excerpt(error)}).") from error


def _points(entry: Config, base: Overrides, added: list[str]) -> list[Point]:
    """The product of a grid's axes. An axis is a value, a list, or labels that each stand for some overrides."""
    axes: list[list[Point]] = []
    for key, values in entry.items():
        if key == "method" and isinstance(values, dict):
            values = values | {name: {"model": name} for name in added}
        if isinstance(values, dict):
            axes.append([(point, {key: label}) for label, each in values.items() for point in grid(_as_lists(each))])
        else:
            axes.append(
                [({}, {key: value}) if key in LABELS else ({key: value}, {}) for value in _as_lists({key: values})[key]]
            )
    points = [
        (
            base | {k: v for overrides, _ in parts for k, v in overrides.items()},
            {k: v for _, labels in parts for k, v in labels.items()},
        )
        for parts in product(*axes)
    ]
    return [(each, labels) for overrides, labels in points for each in _expand_each(overrides)]


def _expand_each(overrides: Overrides) -> list[Overrides]:
    """The value "each" stands for all of a data set's languages or classes."""
    keys = [key for key in ("data.language", "normal_class") if overrides.get(key) == "each"]
    if not keys:
        return [overrides]
    of_data = {key: value for key, value in overrides.items() if key.partition(".")[0] == "data" and key != keys[0]}
    data = configure(of_data)["data"]
    if keys[0] == "data.language" and "languages" not in data:
        raise TadlError("data.language: each needs a named data set. Leave it out for a file.")
    values = data["languages"] if keys[0] == "data.language" else class_names(data)
    return [each for value in values for each in _expand_each(overrides | {keys[0]: value})]


def _as_lists(overrides: Overrides) -> dict[str, list[Any]]:
    return {key: values if isinstance(values, list) else [values] for key, values in overrides.items()}


def _publish(name: str, suite: Config, results: pd.DataFrame, out: Path) -> None:
    for column, parts in suite.get("joined", {}).items():  # one label for jobs of grids with different axes
        results[column] = [" ".join(label for label in row if isinstance(label, str)) for row in results[parts].values]
    distinct = results.drop_duplicates("job")
    summary = [
        suite.get("description", ""),
        "Jobs: " + ", ".join(f"{count:,} {status}" for status, count in distinct.status.value_counts().items()) + ".",
    ]
    built = [table for spec in suite.get("tables", []) if (table := tables.build(results, spec))]
    problems = distinct[distinct.status.isin(["skipped", "failed"])]
    if len(problems):
        cells = problems.groupby(["status", "error"], sort=False).size().rename("jobs").reset_index()
        built.append(
            tables.Table(
                "Skipped and failed",
                cells.assign(error=cells.error.str.replace("|", "/")),
                "Nothing was put in their place.",
            )
        )
    if "note" in distinct:
        noted = distinct[distinct.note.fillna("") != ""].drop_duplicates("data")
        summary += [f"{row.data}: {row.note}" for row in noted.itertuples()]
    images = []
    for spec in suite.get("figures", []):
        if len(rows := tables.figure_rows(results, spec)):
            path = out / "figures" / f"{spec['name']}.png"
            figures.draw(path, spec["kind"], rows, {"label": "AUROC (%)"} | spec)
            images.append((spec["title"], base64.b64encode(path.read_bytes()).decode()))
    markdown = "\n".join([f"# {name}\n", *(f"{line}\n" for line in summary), *(table.markdown() for table in built)])
    pages = {
        "results.md": markdown,
        "results.tex": "\n".join(table.latex() for table in built),
        "results.html": fill("suite.html", name=name, summary=summary, tables=built, figures=images),
    }
    for file, text in pages.items():
        with atomic_file(out / file) as draft:
            draft.write_text(text, encoding="utf-8")
    log.info(
        f"\n{markdown}\nWrote results.csv, results.md, results.tex, results.html and {len(images)} figures in {out}"
    )
    if not (distinct.status == "done").any():
        raise TadlError("No job finished. The table above gives the reasons.")
