"""Runs a suite, and turns its results into tables, figures and one page."""

import base64
from pathlib import Path

import pandas as pd
import yaml

from tadl.component import checked
from tadl.experiments import averaging, comparison, critical_difference, figures, tables
from tadl.experiments.formats import Table
from tadl.experiments.jobs import Job, Runner, distinct, output_folder
from tadl.experiments.plan import Choices, plan
from tadl.messages import TadlError, excerpt, log
from tadl.settings import presets
from tadl.settings.config import Config
from tadl.storage.atomic import atomic_file
from tadl.web.pages import fill

_OF_THE_SUITES_DATA = ("data", "task", "family", "language", "normal_class")


def run_suite(choices: Choices) -> None:
    name, out = choices.pop("suite", ["quick"])[0], choices.pop("out", [None])[0]
    is_dry = checked("dry_run", choices.pop("dry_run", [False])[0], bool)
    suite = _load(name)
    jobs, selected, own_data = plan(suite, choices)
    source = name if name in presets.names("suite") else Path(name).resolve()
    if own_data:
        suite = _for_own_data(suite, own_data)
    with output_folder(out, "results", [source, *(Path(data).resolve() for data in own_data)]) as folder:
        runner = Runner(folder, selected, save_runs=False)
        if is_dry:
            log.info(_counts(selected, runner.count(selected)))
            return
        try:
            runner.run(selected)
        finally:
            results = runner.write_results(jobs, selected)
        _publish(Path(name).stem, suite, results, folder)


def _counts(selected: list[Job], todo: list[Job]) -> str:
    pending = {job.id for job in todo}
    jobs = pd.DataFrame([job.columns | {"jobs": 1, "to run": job.id in pending} for job in distinct(selected)])
    keys = [key for key in ("grid", "data") if key in jobs]
    counts = jobs.groupby(keys, sort=False, dropna=False)[["jobs", "to run"]]
    return counts.sum().reset_index().to_markdown(index=False)


def _load(name: str) -> Config:
    if not name.endswith(presets.YAML_SUFFIXES):
        return presets.load("suite", name)
    try:
        suite = yaml.safe_load(Path(name).expanduser().read_bytes())
        return suite | {"grids": list(suite["grids"])}
    except (OSError, yaml.YAMLError, KeyError, TypeError) as error:
        raise TadlError(f"Cannot read a suite with `grids` from {name} ({excerpt(error)}).") from error


def _for_own_data(suite: Config, own_data: list[str]) -> Config:
    """The same tables and figures, without what was published of other data and without filters on it."""

    def portable(spec: Config) -> Config:
        where = {key: value for key, value in spec.get("where", {}).items() if key not in _OF_THE_SUITES_DATA}
        return spec | {"where": where, "published": {}}

    limit = suite.get("base", {}).get("data.limit")
    description = f"This suite's methods on {', '.join(own_data)}."
    if limit:
        description += f" Each split has at most {limit:,} texts, unless data.limit was given."
    outputs = {
        kind: [portable(spec) for spec in suite.get(kind, []) if not spec.get("specific")]
        for kind in ("tables", "figures")
    }
    return suite | outputs | {"description": description}


def _publish(name: str, suite: Config, results: pd.DataFrame, out: Path) -> None:
    for column, labels in suite.get("labels", {}).items():  # for jobs of grids with different axes
        cases = [(averaging.matches(results, where), label) for label, where in labels.items()]
        results[column] = pd.Series(None, results.index, object).case_when(cases)
    jobs = results[results.job.isna() | ~results.job.duplicated()]
    summary = [suite.get("description", ""), *_summary(jobs)]
    built = [table for spec in _specs(suite, "tables") for table in tables.build(results, spec)] + _problems(jobs)
    images = _draw_figures(_specs(suite, "figures"), results, out / "figures")

    markdown = "\n".join([f"# {name}\n", *(f"{line}\n" for line in summary), *(table.markdown() for table in built)])
    pages = {
        "results.md": markdown,
        "results.tex": "\n".join(table.latex() for table in built),
        "results.html": fill("suite.html", name=name, summary=summary, tables=built, figures=images),
    }
    for file, text in pages.items():
        with atomic_file(out / file) as draft:
            draft.write_text(text, encoding="utf-8")
    log.info(f"\n{markdown}\nWrote results.csv, {', '.join(pages)} and {len(images)} figures in {out}")
    if not (jobs.status == "done").any():
        raise TadlError("No job finished. The table above gives the reasons.")


def _specs(suite: Config, kind: str) -> list[Config]:
    """Each with the suite's names for its keys, and with the published figures that it refers to."""
    specs = [{"names": suite.get("names", {})} | spec for spec in suite.get(kind, [])]
    return [
        spec | {"published": suite["published"][name]} if isinstance(name := spec.get("published"), str) else spec
        for spec in specs
    ]


def _summary(jobs: pd.DataFrame) -> list[str]:
    """How the jobs ended, and how they differ from the paper's."""
    statuses = ", ".join(f"{count:,} {status}" for status, count in jobs.status.value_counts().items())
    noted = jobs.reindex(columns=["data", "note"]).replace("", None).dropna().drop_duplicates("data")
    notes = [f"{', '.join(data)}: {note}" for note, data in noted.groupby("note", sort=False).data]
    lines = [f"Jobs: {statuses}.", *notes]
    if changes := jobs.reindex(columns=["changed"]).changed.dropna().unique().tolist():
        averaged = ", and the tables average these" * (len(changes) > 1)
        lines.append(f"The jobs ran with {'; '.join(changes)}{averaged}. That is not the suite's own experiment.")
    return lines


def _problems(jobs: pd.DataFrame) -> list[Table]:
    unfinished = jobs[jobs.status.isin(["skipped", "failed"])]
    if unfinished.empty:
        return []
    names = unfinished.get("method", unfinished.model).fillna(unfinished.model).astype(str)
    by_error = names.groupby([unfinished.status, unfinished.error], sort=False)
    cells = by_error.agg(jobs="size", methods=lambda methods: excerpt(", ".join(methods.unique()))).reset_index()
    return [Table("Skipped and failed", cells.astype(str), "Nothing was put in their place.")]


def _draw_figures(specs: list[Config], results: pd.DataFrame, folder: Path) -> list[tuple[str, str]]:
    """Returns each figure's title, and its PNG in base64."""
    images = []
    for spec in specs:
        png, spec = folder / f"{spec['name']}.png", {"label": "AUROC (%)"} | spec
        paths = figures.png_and_pdf(png)
        for earlier in paths:  # which would show other jobs than the tables do
            earlier.unlink(missing_ok=True)
        if spec["kind"] == "ranks":
            if not (ranking := comparison.ranking(comparison.by_task(results, spec, spec["x"]))):
                continue
            critical_difference.draw(paths, ranking.ranks.rename(spec["names"]), ranking.critical)
        elif len(rows := averaging.figure_rows(results, spec)):
            figures.draw(paths, spec["kind"], rows, spec)
        else:
            continue
        images.append((spec["title"], base64.b64encode(png.read_bytes()).decode()))
    return images
