"""Grids, sweeps, suites, wandb and Ray."""

import json
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import ODD, ROOT
from wandb.proto import wandb_internal_pb2
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

from tadl.cli import main
from tadl.encoders.transformer import Transformer
from tadl.experiments import cluster, jobs, plan
from tadl.settings import presets
from tadl.settings.config import configure
from tadl.settings.overrides import parse
from tadl.settings.parts import PARTS
from tadl.workflows.run_config import new_detector

GRID = ["train", "-m", "model=knn,lof", "model.k=0,3", "encoder=tfidf"]


def test_a_grid_records_a_failure_and_goes_on(cli):
    cli(*GRID, "seed=range(2)", "out=grid")
    results = pd.read_csv("grid/results.csv")
    assert results.groupby("model.k").status.agg(set).tolist() == [{"failed"}, {"done"}] and len(results) == 8
    assert "greater than 0" in results.error[0] and Path("grid/sweep.png").exists()
    assert "AUROC" in cli("evaluate", f"run={results.run.dropna().iloc[0]}")


def test_a_stopped_grid_finishes_without_repeating_a_job(cli, monkeypatch):
    arguments, run_job, calls = ["train", "-m", "model=knn,lof,ae", "encoder=tfidf"], jobs.run_job, []
    cli(*arguments, "out=whole")

    def stopping(config, save):
        calls.append(config["names"]["model"])
        if len(calls) == 2:
            raise KeyboardInterrupt
        return run_job(config, save)

    monkeypatch.setattr(jobs, "run_job", stopping)
    assert main([*arguments, "out=parts"]) == 130
    cli(*arguments, "out=parts")
    assert calls == ["knn", "lof", "lof", "ae"]
    assert pd.read_csv("parts/results.csv").auroc.equals(pd.read_csv("whole/results.csv").auroc)


@pytest.mark.parametrize("name", presets.names("sweep"))
def test_each_sweep_file_composes_as_the_wandb_agent_passes_it(name):
    sweep = presets.load("sweep", name)
    assert sweep["command"][-1] == "${args_no_hyphens}" and (ROOT / sweep["program"]).exists()
    point = {
        key: {"value": spec.get("value", spec.get("values", [0])[-1])} for key, spec in sweep["parameters"].items()
    }
    config = configure(parse(create_sweep_command_args({"args": point | {"out": {"value": None}}})["args_no_hyphens"]))
    assert new_detector(config).logger == "wandb" and config["validation"] > 0 and config["out"] is None
    assert sweep["metric"]["name"] == "val_auroc"


def test_a_sweep_over_heads_embeds_once_and_chooses_on_validation(cli, data_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    embedded, embed = [], Transformer._ids
    monkeypatch.setattr(Transformer, "_ids", lambda self, texts: embedded.extend(texts) or embed(self, texts))
    printed = cli("sweep", ROOT / "configs/sweep/cvdd_heads.yaml", "out=sweep", "seed=0", "count=3")
    results = pd.read_csv("sweep/results.csv")
    assert results["model.heads"].tolist() == [1, 2, 3] and 0 < len(embedded) == len(set(embedded))
    assert f"Best by val_auroc ({results.val_auroc.max():.4f})" in printed and not list(tmp_path.rglob("*.wandb"))


def test_choosing_on_the_test_set_needs_a_name_that_says_so(cli):
    parameters = {"model": {"value": "ocsvm"}, "model.nu": {"min": 0.1, "max": 0.9}, "model.max_rows": {"value": None}}
    for metric in ("auroc", "test_auroc_oracle"):
        Path(f"{metric}.yaml").write_text(
            yaml.dump({"method": "random", "run_cap": 2, "metric": {"name": metric}, "parameters": parameters})
        )
    assert "must not choose by the test set" in cli("sweep", "auroc.yaml", fails=True)
    assert "flatters it" in cli("sweep", "test_auroc_oracle.yaml")


def wandb_history(path):
    """The keys that an offline run logged, and its exit code. Its records are framed as LevelDB's are."""
    data, at, pending, keys, code = path.read_bytes(), 7, b"", set(), None
    while at + 7 <= len(data):
        if 32768 - at % 32768 < 7:
            at += 32768 - at % 32768
            continue
        size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        pending, at = pending + data[at + 7 : at + 7 + size], at + 7 + size
        if kind in (1, 4):
            record, pending = wandb_internal_pb2.Record.FromString(pending), b""
            keys |= {item.key or item.nested_key[0] for item in record.history.item}
            code = record.exit.exit_code if record.HasField("exit") else code
    return keys, code


def test_each_offline_job_is_its_own_run_even_after_a_failure_and_holds_no_text(cli, data_dir, tmp_path, monkeypatch):
    for name in ("WANDB_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "tracked"))
    (tmp_path / "tracked").mkdir()
    cli(
        "train",
        "-m",
        "model=cvdd",
        "model.heads=999,1,2",
        "encoder=ppmi",
        "data=agnews",
        "validation=0.2",
        "logger=wandb",
    )
    runs = [wandb_history(path) for path in tmp_path.glob("tracked/wandb/offline-run-*/*.wandb")]
    assert sorted(code for _, code in runs) == [0, 0, 1]
    assert all({"val_auroc", "cvdd/loss", "top_anomalies"} <= keys for keys, code in runs if code == 0)
    columns = [
        json.loads(path.read_text())["columns"]
        for path in tmp_path.glob("tracked/wandb/offline-run-*/files/media/table/*")
    ]
    assert columns == [["row", "score", "anomalous"]] * 2
    cli("train", "model=knn", "logger=wandb", "wandb.upload_text=true")
    assert any(ODD[0] in path.read_text() for path in tmp_path.glob("tracked/wandb/*/files/media/table/*"))


def test_ray_gives_the_local_scores(cli, monkeypatch):
    arguments = ["train", "-m", "model=fusion,ae"]
    cli(*arguments, "out=local")
    monkeypatch.setenv("RAY_worker_niceness", "0")  # or the tests that run beside this one starve its workers
    cli(*arguments, "out=ray", "launcher=ray")
    local, remote = (pd.read_csv(f"{out}/results.csv") for out in ("local", "ray"))
    for here, there in zip(local.run, remote.run, strict=True):
        np.testing.assert_allclose(*(pd.read_csv(f"{run}/test_scores.csv").score for run in (here, there)), rtol=1e-6)


HEAD = """
import sys
from tadl.experiments.cluster import connect
ray = connect({"address": None, "cpus": 1, "gpus": 0})
print(ray.get_runtime_context().gcs_address, flush=True)
sys.stdin.read()
"""


def test_a_cluster_by_address_finds_relative_paths_and_sends_its_runs_back(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_worker_niceness", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    (elsewhere := tmp_path / "node").mkdir()
    Path("bad.txt").write_text("\n".join(ODD[:5]))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HEAD], cwd=elsewhere, **pipes) as head:
        address = head.stdout.readline().strip()
        grid = ["-m", "seed=0,1", "anomalies=bad.txt", "launcher=ray", f"ray.address={address}", "out=grid"]
        subprocess.check_call([sys.executable, ROOT / "train.py", *grid])  # Ray remembers this process's last cluster
    results = pd.read_csv("grid/results.csv")
    assert results.status.tolist() == ["done"] * 2 and "AUROC" in cli("evaluate", f"run={results.run[0]}")
    assert Path(results.run[0]).is_relative_to(tmp_path / "grid") and not list(elsewhere.iterdir())


def test_a_local_ray_starts_no_api_server(monkeypatch):
    """That server would ask cloud metadata addresses where it runs."""
    monkeypatch.setenv("RAY_worker_niceness", "0")
    script = HEAD.replace("ray.get_runtime_context().gcs_address", "*map(psutil.Process.cmdline, children())")
    script = f"import ray, psutil\nchildren = psutil.Process().children{script}"
    started = subprocess.check_output([sys.executable, "-c", script], input="", text=True)
    assert "gcs_server" in started and "dashboard.py" not in started


def test_workers_get_the_hub_and_wandb_but_no_gpu_that_they_did_not_ask_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HF_TOKEN", "WANDB_API_KEY", "TADL_DATA_DIR", "HF_HUB_CACHE", "AWS_SECRET"):
        monkeypatch.setenv(name, "x")
    passed = cluster.worker_variables(gpus=0)
    expected = {"HF_TOKEN": "x", "WANDB_API_KEY": "x", "TADL_DATA_DIR": str(tmp_path / "x"), "CUDA_VISIBLE_DEVICES": ""}
    assert passed.items() >= expected.items() and not passed.keys() & {"HF_HUB_CACHE", "AWS_SECRET"}
    assert "CUDA_VISIBLE_DEVICES" not in cluster.worker_variables(gpus=1)


def test_a_job_runs_again_when_its_code_or_corpus_changes_and_only_then(tmp_path, data_dir):
    for folder in ("tadl", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    script = (
        "from tadl.settings.config import configure\n"
        "from tadl.workflows.identity import identity\n"
        "print(*(identity(configure({'model': model, 'data': 'agnews'})) for model in ('lof', 'fusion', 'ae')))"
    )

    def changed_by(path):
        with (tmp_path / path).open("a") as file:
            file.write("\nEDITED = True\n")
        ids.append(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split())
        return [before != after for before, after in zip(*ids[-2:], strict=True)] if ids[1:] else None

    ids = []
    changed_by("notes.txt")
    assert changed_by("tadl/models/lof.py") == [True, False, False]
    assert changed_by("tadl/models/fusion/views/form.py") == [False, True, False]
    assert changed_by("tadl/training.py") == [False, False, True]
    assert changed_by("tadl/web/report.py") == [False] * 3
    assert changed_by("tadl/compute/batching.py") == changed_by("sets/agnews/test.parquet") == [True] * 3


def test_a_damaged_result_is_run_again(cli):
    arguments = ["train", "-m", "model=knn,lof", "encoder=tfidf", "out=grid"]
    cli(*arguments)
    next(Path("grid/jobs").glob("*.json")).write_text('{"sta')
    assert "1 done before, 1 to run" in cli(*arguments)


def test_a_sweep_over_null_and_bounds_as_people_type_them(cli):
    fixed = "parameters:\n  model: {value: ocsvm}\n  encoder: {value: tfidf}\n"
    metric = "metric: {name: test_auroc_oracle}\n"
    Path("a.yaml").write_text(f"method: grid\n{metric}{fixed}  model.max_rows: {{values: [null, 20]}}")
    printed = cli("sweep", "a.yaml")
    assert "against model.max_rows" in printed and re.search(r"Best by .*: model.max_rows=(null|20);", printed)
    Path("b.yaml").write_text(f"method: random\nrun_cap: 2\n{metric}{fixed}  model.nu: {{min: 1e-2, max: 0.5}}")
    cli("sweep", "b.yaml", "out=b")
    assert pd.read_csv("b/results.csv")["model.nu"].between(0.01, 0.5).tolist() == [True, True]


def test_each_class_of_a_set_with_no_preset_and_two_suites_keep_their_results(cli, data_dir):
    shutil.copytree(data_dir / "agnews", data_dir / "mine")
    for name, model in {"a": "knn", "b": "lof"}.items():
        Path(f"{name}.yaml").write_text(f"grids: [{{data: mine, normal_class: each, encoder: tfidf, model: {model}}}]")
        cli("benchmark", f"suite={name}.yaml")
    first, second = (pd.read_csv(f"{folder}/results.csv") for folder in ("results", "results-2"))
    assert first.normal_class.tolist() == ["business", "scitech", "sports", "world"] and set(first.status) == {"done"}
    assert (first.model[0], second.model[0]) == ("knn", "lof") and "4 done before" in cli("benchmark", "suite=a.yaml")


def test_a_suite_skips_what_is_missing_and_repeats_its_table(cli, data_dir, monkeypatch):
    Path("mine.yaml").write_text("""
        grids: [{data: [agnews, rncp], normal_class: [0, 1], encoder: tfidf,
                 method: {knn: {model: knn}, lof: {model: lof}}}]
        tables:
          - {title: Scores, rows: [method], columns: data, intervals: true, published: {knn: [12.3]}}
          - {title: Ranks, rows: [method], columns: [], rank_test: true}
        figures: [{name: boxes, title: Boxes, kind: box, x: method, over: normal_class}]
    """)
    cli("benchmark", "suite=mine.yaml", "add=gmm")
    table = Path("results/results.md").read_text()
    assert "(12.3)" in table and "| gmm" in table and "Friedman" in table and "rncp is not distributed" in table
    assert (
        "\\toprule" in Path("results/results.tex").read_text() and "base64" in Path("results/results.html").read_text()
    )
    assert "6 done before" in cli("benchmark", "suite=mine.yaml", "add=gmm")
    assert Path("results/results.md").read_text() == table


@pytest.mark.parametrize("name", presets.names("suite"))
def test_every_shipped_suite_composes_and_draws_all_of_its_output(name, cli, monkeypatch):
    """With made-up results for each job, as the real ones take days."""
    random, built = np.random.default_rng(0), set()
    figures = [
        "auroc",
        "auroc_low",
        "auroc_high",
        "false_alarm_rate",
        "aupr_in_trapezoid",
        "aupr_out_trapezoid",
        "anisotropy_before",
        "anisotropy_after",
        "fit_seconds",
        "test_seconds",
    ]

    def result(self, job):
        if (key := (job.config["data"].get("clean"), str([job.config[part] for part in PARTS]))) not in built:
            built.add(key)
            new_detector(job.config)
        return {"status": "done", "train_rows": 9, "test_rows": 9, "median_words": 9} | dict(
            zip(figures, random.random(len(figures)), strict=True)
        )

    def is_sampled(point):
        """The first seed. Of a large grid, a quarter of the tasks."""
        key = repr(
            [
                (key, value)
                for key, value in point.overrides.items()
                if not key.startswith(("transform", "model", "encoder"))
            ]
        )
        is_large = point.labels.get("grid") in ("mteb", "default", "vectors")
        return point.overrides.get("seed", 0) == 0 and (not is_large or zlib.crc32(key.encode()) % 4 == 0)

    points = plan.grid_points
    monkeypatch.setattr(jobs.Runner, "result", result)
    monkeypatch.setattr(plan, "grid_points", lambda *arguments: [*filter(is_sampled, points(*arguments))])
    cli("benchmark", f"suite={name}")
    spec, page = presets.load("suite", name), Path("results/results.md").read_text()
    titles = [table["title"] for table in spec["tables"]]
    assert all(re.search("## " + re.sub(r"\\{.*?\\}", ".+", re.escape(title)), page) for title in titles)
    assert {path.stem for path in Path("results/figures").glob("*.png")} == {
        figure["name"] for figure in spec["figures"]
    }
