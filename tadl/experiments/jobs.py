"""The one job runner, for grids, sweeps and suites. A job's identity is its configuration, files and code."""

import json
import logging
import traceback
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from tadl.data.writer import write_rows
from tadl.experiments import cluster
from tadl.experiments.cluster import Result
from tadl.messages import TadlError, Unavailable, excerpt, log, unknown
from tadl.settings.config import Config, configure, input_paths
from tadl.settings.overrides import GROUPS, Overrides
from tadl.storage.atomic import atomic_file, require_distinct
from tadl.storage.hashes import digest
from tadl.storage.names import default_name
from tadl.storage.reuse import reusing_fits
from tadl.storage.runs import is_run
from tadl.workflows.identity import WITHOUT_EFFECT, identity
from tadl.workflows.training import train

NOT_RUN = {"status": "not run"}


@dataclass(eq=False)
class Job:
    """A suite has tens of thousands, so only those that are needed are configured."""

    overrides: Overrides
    labels: dict[str, Any] = field(default_factory=dict)  # extra columns of results.csv

    @cached_property
    def config(self) -> Config:
        return configure(self.overrides)

    @cached_property
    def id(self) -> str:
        return identity(self.config)

    @cached_property
    def key(self) -> str:
        """Quick to work out, unlike the id, but blind to the presets, the files and the code."""
        effective = {key: value for key, value in self.overrides.items() if key.split(".")[0] not in WITHOUT_EFFECT}
        return digest(effective)[:12]

    @cached_property
    def columns(self) -> dict[str, Any]:
        given = {key.lstrip("+"): value for key, value in self.overrides.items()}
        chosen = json.dumps({key: given[key] for key in (*GROUPS, "data.family", "data.language") if key in given})
        return _described(chosen, Path.cwd()) | given | self.labels


@lru_cache(maxsize=1024)
def _described(chosen: str, _folder: Path) -> dict[str, Any]:
    config = configure(json.loads(chosen))
    return config["names"] | {key: config["data"].get(key) for key in ("family", "language")} | {"seed": config["seed"]}


def distinct(jobs: list[Job]) -> list[Job]:
    """Two grids may ask for the same job."""
    return list({job.id: job for job in jobs}.values())


class Runner:
    """Keeps each job's result in `out`/jobs, so that a rerun repeats only what did not finish."""

    def __init__(self, out: Path, jobs: list[Job], save_runs: bool) -> None:
        require_distinct([out / "results.csv"], {path for job in jobs for path in input_paths(job.config)})
        foreign = (out / "results.csv").exists() and not (out / "jobs").is_dir()
        if foreign or out.is_file() or is_run(out):
            raise TadlError(f"{out} holds other results, or is a file, so it is left alone. Choose another out=.")
        self.out, self.save_runs = out, save_runs

    def result(self, job: Job) -> Result:
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError):  # a damaged result is none
            if (result := json.loads((self.out / "jobs" / f"{job.id}.json").read_bytes()))["status"]:
                return result
        return NOT_RUN

    def count(self, jobs: list[Job]) -> list[Job]:
        """Says how many there are, and returns those that have yet to run."""
        jobs = distinct(jobs)
        todo = [job for job in jobs if self.result(job)["status"] != "done"]
        log.info(f"{len(jobs):,} jobs: {len(jobs) - len(todo):,} done before, {len(todo):,} to run.")
        return todo

    def run(self, jobs: list[Job]) -> None:
        if not (todo := self.count(jobs)):
            return
        launchers = {"local": self._locally, "ray": self._on_ray}
        if (launcher := todo[0].config["launcher"]) not in launchers:
            raise unknown("launcher", launcher, launchers)
        keys = dict.fromkeys(key for job in jobs for key in job.overrides)
        varied = [key for key in keys if len({str(job.overrides.get(key)) for job in jobs}) > 1]
        for number, (job, result) in enumerate(launchers[launcher](todo), 1):
            with atomic_file(self.out / "jobs" / f"{job.id}.json") as draft:
                draft.write_text(json.dumps(result), encoding="utf-8")
            settings = " ".join(f"{key}={job.overrides[key]}" for key in varied if key in job.overrides)
            log.info(f"[{number}/{len(todo)}] {excerpt(settings, 140) or job.id}: {excerpt(_outcome(result), 200)}")

    def write_results(self, jobs: list[Job], selected: list[Job]) -> pd.DataFrame:
        """Writes results.csv, a row a job. One that was never selected here has no id."""
        tried = self._record(selected)
        rows = [
            {"job": job.id} | job.columns | self.result(job) if job.key in tried else job.columns | NOT_RUN
            for job in jobs
        ]
        columns = list(dict.fromkeys(chain(["job"], *rows)))
        with atomic_file(self.out / "results.csv") as draft:
            write_rows(draft, columns, ([row.get(key) for key in columns] for row in rows))
        return pd.DataFrame([{key: _hashable(value) for key, value in row.items()} for row in rows], columns=columns)

    def _record(self, selected: list[Job]) -> set[str]:
        """Returns the keys of all the jobs that any command has selected for this folder."""
        path = self.out / "jobs" / "selected.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+", encoding="ascii", errors="replace") as file:
            file.seek(0)
            earlier = set(file.read().split())
            file.writelines(f"\n{key}" for key in sorted({job.key for job in selected} - earlier))
        return earlier | {job.key for job in selected}

    def _placed(self, job: Job) -> Config:
        return job.config | {"out": str(self.out.absolute() / "jobs" / job.id)}

    def _locally(self, jobs: list[Job]) -> Iterator[tuple[Job, Result]]:
        unavailable: dict[str, Result] = {}  # by data set or encoder, so that a hub which does not answer is asked once
        for job in jobs:
            hub_names = {"data": job.config["data"].get("hub"), "encoder": job.config["encoder"].get("source")}
            needs = {json.dumps(job.config[part], default=str): name for part, name in hub_names.items()}
            known = [unavailable[need] for need in needs if need in unavailable]
            result = known[0] if known else run_job(self._placed(job), self.save_runs)
            if result["status"] == "skipped":
                unavailable |= {need: result for need, name in needs.items() if name and f"'{name}'" in result["error"]}
            yield job, result

    def _on_ray(self, jobs: list[Job]) -> Iterator[tuple[Job, Result]]:
        finished = cluster.run_on_ray(run_job, [*map(self._placed, jobs)], self.save_runs)
        return ((jobs[place], result) for place, result in finished)


def _outcome(result: Result) -> str:
    return f"test AUROC {result['auroc']:.4f}" if "auroc" in result else f"{result['status']} {result.get('error', '')}"


def _hashable(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value


def output_folder(given: str | None, default: str, source: Any) -> AbstractContextManager[Path]:
    """`source` tells one suite or sweep from another that has the same default."""
    return nullcontext(Path(given).expanduser()) if given else default_name(Path(default), source)


def run_job(config: Config, save: bool) -> Result:
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), reusing_fits() as saved_seconds:
            result: Result = {"status": "done"} | train(config, save) | ({"run": config["out"]} if save else {})
            return result | {"fit_seconds": round(result["fit_seconds"] + sum(saved_seconds), 2)}
    except TadlError as error:
        return {"status": "skipped" if isinstance(error, Unavailable) else "failed", "error": str(error)}
    except Exception as error:
        return {"status": "failed", "error": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
    finally:
        log.setLevel(level)
