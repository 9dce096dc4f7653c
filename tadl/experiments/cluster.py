"""Jobs on Ray: a local one, or a cluster whose nodes share no folder with this machine."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tadl.messages import TadlError, excerpt, import_extra
from tadl.settings.config import Config, input_paths
from tadl.storage import runs
from tadl.storage.atomic import readers_of

Result = dict[str, Any]
Work = Callable[[Config, bool], Result]
_PASSED_ON = ("TADL_", "WANDB_", "HF_TOKEN", "HF_ENDPOINT", "HF_HUB_", "HF_DATASETS_OFFLINE")
_OF_THIS_MACHINE = ("HF_HUB_CACHE", "HF_TOKEN_PATH", "WANDB_SERVICE")
_FOLDERS = ("TADL_DATA_DIR", "WANDB_DIR")
# A local Ray's API server asks cloud metadata addresses where it runs, even with statistics and the dashboard off.
# Jobs do not need that server, and Ray goes on without it if its port cannot be had.
_NO_API_SERVER = {"dashboard_port": -1}


def run_on_ray(work: Work, configs: list[Config], save: bool) -> Iterator[tuple[int, Result]]:
    """Yields each job's place in `configs` and its result, as they finish."""
    options = configs[0]["ray"]
    ray = connect(options)
    try:
        # Ray would start a new worker for each job that has a GPU, and load the encoder again.
        remote = ray.remote(num_cpus=options["cpus"], num_gpus=options["gpus"], max_calls=0)(_on_worker)
        pending = {remote.remote(work, with_absolute_paths(config), save): at for at, config in enumerate(configs)}
        while pending:
            [finished], _ = ray.wait(list(pending))
            at = pending.pop(finished)
            try:
                result, files = ray.get(finished)
            except ray.exceptions.RayError as error:
                result, files = {"status": "failed", "error": excerpt(error, 300)}, {}
            if files:
                _save(configs[at], files)
                result["run"] = configs[at]["out"]
            yield at, result
    finally:
        ray.shutdown()


def _on_worker(work: Work, config: Config, save: bool) -> tuple[Result, dict[Path, bytes]]:
    """A cluster's node works in a folder of its own, and sends the run's files back."""
    if not config["ray"]["address"]:
        return work(config, save), {}
    with tempfile.TemporaryDirectory(prefix="tadl-") as scratch:
        out = Path(scratch, "run")
        result = work(config | {"out": str(out)}, save)
        return result, {path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def _save(config: Config, files: dict[Path, bytes]) -> None:
    with runs.saving(Path(config["out"]), readers_of(input_paths(config), Path(config["out"]))) as draft:
        for name, contents in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(contents)


def with_absolute_paths(config: Config) -> Config:
    """A worker has a working folder of its own."""

    def absolute(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return value if key == "names" else {name: absolute(name, each) for name, each in value.items()}
        is_path = key in ("path", "anomalies", "unlabelled", "hub", "source", "tokenizer") and isinstance(value, str)
        is_keyword = value in ("file", "hub", "newsgroups", "bundled", "supplied", "auto", "bert", "wordpiece")
        path = Path(value).expanduser() if is_path and not is_keyword else None
        return str(path.absolute()) if path and path.exists() else value

    return absolute("", config)


def worker_variables(gpus: float) -> dict[str, str]:
    passed = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    passed = {name: value for name, value in passed.items() if name not in _OF_THIS_MACHINE}
    passed |= {name: str(Path(passed[name]).absolute()) for name in _FOLDERS if passed.get(name)}
    # Ray does not hide the GPUs from a job that asks for none, and all the jobs would crowd onto the first.
    return passed if gpus else passed | {"CUDA_VISIBLE_DEVICES": ""}


def connect(options: Config) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if not options["address"]:
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # listen on this machine alone
    ray, environment = import_extra("ray"), {"env_vars": worker_variables(options["gpus"])}
    local_options = {} if options["address"] else _NO_API_SERVER
    try:
        ray.init(
            options["address"] or "local", logging_level=logging.CRITICAL, runtime_env=environment, **local_options
        )
    except (ConnectionError, ValueError) as error:
        raise TadlError(f"Cannot reach Ray at {options['address']} ({excerpt(error)}). Check ray.address.") from error
    largest = {kind: max(node["Resources"].get(kind, 0) for node in ray.nodes()) for kind in ("CPU", "GPU")}
    if not options["address"] and (options["cpus"] > largest["CPU"] or options["gpus"] > largest["GPU"]):
        ray.shutdown()
        raise TadlError(
            f"This machine has {largest['CPU']:g} CPUs and {largest['GPU']:g} GPUs. Lower ray.cpus or ray.gpus."
        )
    return ray
