"""The one job runner, for grids, sweeps and suites. A job's identity is its resolved configuration."""

import json
import logging
import os
import traceback
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd

from tadl.atomic import atomic_file
from tadl.data.writer import write_rows
from tadl.experiments.config import Config, Overrides, configure, identity
from tadl.messages import TadlError, Unavailable, excerpt, import_extra, log, unknown
from tadl.storage import is_run

Result = dict[str, Any]
_FITTED: dict[str, Any] = {}  # encoders and transforms that this process's later jobs can reuse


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

    def __init__(self, out: Path, save_runs: bool) -> None:
        foreign = (out / "results.csv").exists() and not (out / "jobs").is_dir()
        if foreign or out.is_file() or is_run(out):
            raise TadlError(f"{out} holds other results, or is a file, so it is left alone. Choose another out=.")
        self.out, self.save_runs = out, save_runs

    def result(self, job: Job) -> Result:
        path = self.out / "jobs" / f"{job.id}.json"
        return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {"status": "not run"}

    def run(self, jobs: list[Job]) -> None:
        distinct = {job.id: job for job in jobs}
        todo = [job for job in distinct.values() if self.result(job)["status"] != "done"]
        log.info(f"{len(distinct):,} jobs: {len(distinct) - len(todo):,} done before, {len(todo):,} to run.")
        if not todo:
            return
        launchers = {"local": self._locally, "ray": self._on_ray}
        if (launcher := todo[0].config["launcher"]) not in launchers:
            raise unknown("launcher", launcher, launchers)
        varied = [
            key
            for key in {key: 0 for job in jobs for key in job.overrides}
            if len({str(job.overrides.get(key)) for job in jobs}) > 1
        ]
        for number, (job, result) in enumerate(launchers[launcher](todo), 1):
            with atomic_file(self.out / "jobs" / f"{job.id}.json") as draft:
                draft.write_text(json.dumps(result), encoding="utf-8")
            settings = " ".join(f"{key}={job.overrides[key]}" for key in varied if key in job.overrides)
            outcome = (
                f"test AUROC {result['auroc']:.4f}"
                if "auroc" in result
                else f"{result['status']} {result.get('error', '')}"
            )
            log.info(f"[{number}/{len(todo)}] {excerpt(settings, 140)}: {excerpt(outcome, 200)}")

    def write_results(self, jobs: list[Job]) -> pd.DataFrame:
        """Writes results.csv, a row a job."""
        rows = [job.columns | self.result(job) for job in jobs]
        columns = list({key: None for row in rows for key in row})
        with atomic_file(self.out / "results.csv") as draft:
            write_rows(draft, columns, ([row.get(key) for key in columns] for row in rows))
        return pd.DataFrame(
            [
                {key: str(value) if isinstance(value, list | dict) else value for key, value in row.items()}
                for row in rows
            ]
        )

    def _placed(self, job: Job) -> Config:
        return job.config | {"out": str(self.out.absolute() / "jobs" / job.id)}

    def _locally(self, jobs: list[Job]) -> Iterator[tuple[Job, Result]]:
        missing: dict[str, Result] = {}  # so that a hub which does not answer is asked once
        for job in jobs:
            needs = [json.dumps(job.config[part], default=str) for part in ("data", "encoder")]
            result = next((missing[need] for need in needs if need in missing), None) or run_job(
                self._placed(job), self.save_runs
            )
            if result["status"] == "skipped":
                names = (job.config["data"].get("hub"), job.config["encoder"].get("source"))
                missing |= {
                    need: result
                    for need, name in zip(needs, names, strict=True)
                    if name and f"'{name}'" in result["error"]
                }
            yield job, result

    def _on_ray(self, jobs: list[Job]) -> Iterator[tuple[Job, Result]]:
        ray, options = _connect(jobs[0].config["ray"]), jobs[0].config["ray"]
        try:
            remote = ray.remote(num_cpus=options["cpus"], num_gpus=options["gpus"])(run_job)
            pending = {remote.remote(self._placed(job), self.save_runs): job for job in jobs}
            while pending:
                [finished], _ = ray.wait(list(pending))
                try:
                    result = ray.get(finished)
                except ray.exceptions.RayError as error:
                    result = {"status": "failed", "error": excerpt(error, 300)}
                yield pending.pop(finished), result
        finally:
            ray.shutdown()


def run_job(config: Config, save: bool) -> Result:
    from tadl.experiments.training import train

    level = log.level
    log.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            return {"status": "done"} | train(config, save, _FITTED) | ({"run": config["out"]} if save else {})
    except TadlError as error:
        return {"status": "skipped" if isinstance(error, Unavailable) else "failed", "error": str(error)}
    except Exception as error:
        return {"status": "failed", "error": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
    finally:
        log.setLevel(level)


def _connect(options: Config) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if not options["address"]:
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # listen on this machine alone
    ray = import_extra("ray")
    shared = {name: os.environ[name] for name in ("TADL_DATA_DIR", "WANDB_MODE", "WANDB_DIR") if name in os.environ}
    # A local Ray's API server probes cloud metadata addresses even with statistics off. Jobs do not need it.
    with patch("ray._private.node.Node.start_api_server"):
        try:
            ray.init(options["address"] or "local", logging_level=logging.ERROR, runtime_env={"env_vars": shared})
        except (ConnectionError, ValueError) as error:
            raise TadlError(
                f"Cannot reach Ray at {options['address']} ({excerpt(error)}). Check ray.address."
            ) from error
    largest = {kind: max(node["Resources"].get(kind, 0) for node in ray.nodes()) for kind in ("CPU", "GPU")}
    if not options["address"] and (options["cpus"] > largest["CPU"] or options["gpus"] > largest["GPU"]):
        ray.shutdown()
        raise TadlError(
            f"This machine has {largest['CPU']:g} CPUs and {largest['GPU']:g} GPUs. Lower ray.cpus or ray.gpus."
        )
    return ray
