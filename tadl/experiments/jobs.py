"""The one job runner, for grids, sweeps and suites. A job's identity is its configuration, files and code."""

import json
import logging
import traceback
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from tadl.data.writer import write_rows
from tadl.experiments import cluster
from tadl.experiments.cluster import Result
from tadl.messages import TadlError, Unavailable, excerpt, log, unknown
from tadl.settings.config import Config, configure, input_paths
from tadl.settings.overrides import Overrides
from tadl.storage.atomic import atomic_file, require_distinct
from tadl.storage.names import default_name
from tadl.storage.reuse import reusing_fits
from tadl.storage.runs import is_run
from tadl.workflows.identity import identity
from tadl.workflows.training import train


@dataclass
class Job:
    overrides: Overrides
    labels: dict[str, Any] = field(default_factory=dict)  # extra columns of results.csv

    def __post_init__(self) -> None:
        self.config = configure(self.overrides)
        self.id = identity(self.config)

    @cached_property
    def columns(self) -> dict[str, Any]:
        data, given = self.config["data"], {key.lstrip("+"): value for key, value in self.overrides.items()}
        described = {"family": data.get("family"), "language": data.get("language"), "seed": self.config["seed"]}
        return {"job": self.id} | self.config["names"] | described | given | self.labels


class Runner:
    """Keeps each job's result in `out`/jobs, so that a rerun repeats only what did not finish."""

    def __init__(self, out: Path, jobs: list[Job], save_runs: bool) -> None:
        require_distinct([out / "results.csv"], {path for job in jobs for path in input_paths(job.config)})
        foreign = (out / "results.csv").exists() and not (out / "jobs").is_dir()
        if foreign or out.is_file() or is_run(out):
            raise TadlError(f"{out} holds other results, or is a file, so it is left alone. Choose another out=.")
        self.out, self.save_runs = out, save_runs

    def result(self, job: Job) -> Result:
        path = self.out / "jobs" / f"{job.id}.json"
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError):  # a damaged result is none
            if (result := json.loads(path.read_bytes()))["status"]:
                return result
        return {"status": "not run"}

    def run(self, jobs: list[Job]) -> None:
        distinct = {job.id: job for job in jobs}
        todo = [job for job in distinct.values() if self.result(job)["status"] != "done"]
        log.info(f"{len(distinct):,} jobs: {len(distinct) - len(todo):,} done before, {len(todo):,} to run.")
        if not todo:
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

    def write_results(self, jobs: list[Job]) -> pd.DataFrame:
        """Writes results.csv, a row a job."""
        rows = [job.columns | self.result(job) for job in jobs]
        columns = list({key: None for row in rows for key in row})
        with atomic_file(self.out / "results.csv") as draft:
            write_rows(draft, columns, ([row.get(key) for key in columns] for row in rows))
        return pd.DataFrame([{key: _hashable(value) for key, value in row.items()} for row in rows])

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
        with warnings.catch_warnings(action="ignore"), reusing_fits():
            return {"status": "done"} | train(config, save) | ({"run": config["out"]} if save else {})
    except TadlError as error:
        return {"status": "skipped" if isinstance(error, Unavailable) else "failed", "error": str(error)}
    except Exception as error:
        return {"status": "failed", "error": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
    finally:
        log.setLevel(level)
