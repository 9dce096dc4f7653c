"""One job: split the data, fit a detector, test it and save the run."""

import re
import shlex
import shutil
import statistics
import time
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from tadl.data.reader import path_of
from tadl.data.splits import Split, is_file, load_split, read_rows
from tadl.data.writer import write_rows
from tadl.detector import Detector
from tadl.experiments import tracking
from tadl.experiments.config import Config, data_config, identity, input_paths
from tadl.experiments.evaluation import Evaluation, write_metrics
from tadl.experiments.metrics import require_both_classes
from tadl.experiments.runs import new_detector
from tadl.experiments.workdir import working_beside
from tadl.messages import TadlError, excerpt, log
from tadl.storage import runs
from tadl.storage.atomic import locked, readers_of, require_distinct
from tadl.text import clean


def run_folder(config: Config) -> Path:
    """The same command finds the same unfinished run, and never a finished one."""
    if config["out"]:
        return Path(config["out"]).expanduser()
    name = re.sub(r"[^\w.]+", "-", f"{config['names']['model']}-{Path(config['names']['data']).stem}", flags=re.ASCII)
    base = f"runs/{name.strip('-')}-{identity(config)[:6]}"
    return next(path for number in count(1) if not (path := Path(f"{base}-{number}".removesuffix("-1"))).exists())


def train(config: Config, save: bool = True, fitted: dict[str, Any] | None = None) -> dict[str, Any]:
    """Returns the job's figures. Without `save`, no run folder is written."""
    detector, out = new_detector(config), run_folder(config)
    inputs = input_paths(config) + ([path_of(config["data"])] if config["data"]["path"] == "-" else [])
    require_distinct([out, *runs.own_files(out)], inputs)
    readers = readers_of(inputs, out)
    with locked(out):
        if save:
            runs.require_replaceable(out)
        with working_beside(out, identity(config), readers) as workdir:
            split, evaluation, results, facts = _fit_and_test(detector, config, workdir, fitted)
            if save:
                recorded = {key: facts[key] for key in ("one_class", "embeddings")} | {
                    "text_column": split.text_column,
                    "test_fingerprint": split.test.fingerprint() if evaluation else None,
                }
                recorded |= {key: _file(key, config[key])["path"] for key in ("anomalies", "unlabelled") if config[key]}
                with runs.saving(out, readers) as draft:
                    detector.write_into(draft, out)
                    _write_records(draft, detector, config | recorded, split, evaluation, results, workdir)
                _announce(detector, out, tested=bool(evaluation))
            for name in ("checkpoints", "logs", *["wandb"] * save):  # without a run folder, wandb's files stay
                shutil.rmtree(workdir / name, ignore_errors=True)
    return results | facts


def _fit_and_test(
    detector: Detector, config: Config, workdir: Path, fitted: dict[str, Any] | None
) -> tuple[Split, Evaluation | None, dict[str, float], dict[str, Any]]:
    """Returns the split, the test, its metrics, and facts about the job."""
    split = load_split(config, detector.clean)
    for name, part in {"test": split.test, "validation": split.validation}.items():
        if part.texts:
            require_both_classes(part.anomalous, name)
    extras = {
        key: read_rows(_file(key, config[key]), split.text_column)[0].text.tolist()
        for key in ("anomalies", "unlabelled")
        if config[key]
    }
    one_class = config["encoder"].get("corpus") != "all"
    if not one_class:
        log.info("encoder.corpus=all learns from every class's training text, so this result is not one-class.")
        extras["corpus"] = split.corpus
    with tracking.tracked(config, workdir) as run:
        log.info(f"Fitting {config['names']['model']} on {len(split.train):,} texts.")
        started = time.perf_counter()
        detector.fit(split.train, workdir=workdir, fitted=fitted, **extras)
        seconds = time.perf_counter() - started
        evaluation = Evaluation.of(detector, split.test) if split.test.texts else None
        results = dict(evaluation.metrics) if evaluation else {}
        if split.validation.texts:
            results |= {f"val_{key}": value for key, value in Evaluation.of(detector, split.validation).metrics.items()}
        results |= {f"anisotropy_{key}": value for key, value in detector.pipeline.anisotropy_.items()}
        if run:
            oracle = {"test_auroc_oracle": results["auroc"]} if evaluation else {}
            tracking.report(run, results | oracle, evaluation, config["wandb"]["upload_text"])
    if evaluation:
        evaluation.show()
    texts = [clean(text, detector.clean) if detector.clean else text for text in split.train[:5000]]
    facts = {
        "train_rows": len(split.train),
        "test_rows": len(split.test.texts),
        "median_words": statistics.median(len(text.split()) for text in texts),
        "fit_seconds": round(seconds, 2),
        "embeddings": detector.pipeline.embeddings,
        "one_class": one_class,
        "note": " ".join(split.notes),
    }
    return split, evaluation, results, facts


def _file(key: str, path: str) -> Config:
    data = data_config(path)
    if not is_file(data):
        raise TadlError(f"{key}={path} should be the path of a file.")
    return data


def _write_records(
    draft: Path,
    detector: Detector,
    config: Config,
    split: Split,
    evaluation: Evaluation | None,
    results: dict[str, float],
    workdir: Path,
) -> None:
    (draft / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), "utf-8")
    suspects = [(split.records[row], score, split.train[row]) for row, score in detector.suspects_]
    if is_file(config["data"]) and suspects:
        log.info("The oddest training texts. If they are not normal, remove them and train again:")
        log.info("\n".join(f"  record {record:<6} {excerpt(text)}" for record, _, text in suspects[:5]))
        columns = ["record", "score", "text"][: 2 + detector.keep_text]
        write_rows(draft / "suspects.csv", columns, (list(row[: len(columns)]) for row in suspects))
    if evaluation:
        evaluation.write(draft, with_text=detector.keep_text)
        write_metrics(draft, results)
    for name in ("logs", "wandb"):
        if (workdir / name).is_dir():
            shutil.copytree(workdir / name, draft / name, symlinks=True)


def _announce(detector: Detector, out: Path, tested: bool) -> None:
    if detector.calibration:
        log.info(
            f"Threshold {detector.threshold:.6g}, set on {len(detector.calibrated().scores):,} left-out normal texts."
        )
    if not detector.keep_text and (added := sorted(runs.added_files(out))):
        listed = excerpt(", ".join(str(path.relative_to(out)) for path in added))
        log.info(f"Warning: files that were added to {out} stay, and may hold text: {listed}")
    following = "evaluate" if tested else "score data=new.csv"
    log.info(f"Saved the run in {out}\nNext: tadl {following} run={shlex.quote(str(out))}")
