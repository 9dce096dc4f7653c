"""One job: split the data, fit a detector, test it and save the run."""

import re
import shlex
import shutil
import statistics
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from tadl import storage
from tadl.data.splits import Split, is_file, load_split, read_rows
from tadl.data.writer import write_rows
from tadl.detector import Detector
from tadl.experiments import tracking
from tadl.experiments.config import Config, data_config, identity
from tadl.experiments.evaluation import Evaluation, write_metrics
from tadl.experiments.metrics import require_both_classes
from tadl.experiments.runs import new_detector
from tadl.messages import TadlError, excerpt, log
from tadl.text import clean

WORK_FILES = ("checkpoints", "logs", "wandb")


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
    if save:
        storage.require_replaceable(out)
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
    workdir = out.resolve().with_name(f"{out.resolve().name}.partial")
    _prepare(workdir)
    try:
        with tracking.tracked(config, workdir) as run:
            log.info(f"Fitting {config['names']['model']} on {len(split.train):,} texts.")
            started = time.perf_counter()
            detector.fit(split.train, workdir=workdir, fitted=fitted, **extras)
            seconds = time.perf_counter() - started
            evaluation = Evaluation.of(detector, split.test) if split.test.texts else None
            results = dict(evaluation.metrics) if evaluation else {}
            if split.validation.texts:
                results |= {
                    f"val_{key}": value for key, value in Evaluation.of(detector, split.validation).metrics.items()
                }
            results |= {f"anisotropy_{key}": value for key, value in detector.pipeline.anisotropy_.items()}
            if run:
                oracle = {"test_auroc_oracle": results["auroc"]} if evaluation else {}
                tracking.report(run, results | oracle, evaluation, config["wandb"]["upload_text"])
        if evaluation:
            evaluation.show()
        if save:
            recorded = {
                "text_column": split.text_column,
                "one_class": one_class,
                "embeddings": detector.pipeline.embeddings,
            }
            recorded["test_fingerprint"] = split.test.fingerprint() if evaluation else None
            _save(detector, config | recorded, split, evaluation, results, workdir, out)
        for name in WORK_FILES if save else WORK_FILES[:-1]:
            shutil.rmtree(workdir / name, ignore_errors=True)
    finally:
        with suppress(OSError):
            workdir.rmdir()  # if it holds no checkpoint to resume from
    texts = [clean(text, detector.clean) if detector.clean else text for text in split.train[:5000]]
    median_words = statistics.median(len(text.split()) for text in texts)
    sizes = {
        "train_rows": len(split.train),
        "test_rows": len(split.test.texts),
        "median_words": median_words,
        "fit_seconds": round(seconds, 2),
    }
    return (
        results
        | sizes
        | {"embeddings": detector.pipeline.embeddings, "one_class": one_class, "note": " ".join(split.notes)}
    )


def _file(key: str, path: str) -> Config:
    data = data_config(path)
    if not is_file(data):
        raise TadlError(f"{key}={path} should be the path of a file.")
    return data


def _prepare(workdir: Path) -> None:
    """Fails before the training does, if the run cannot be written."""
    try:
        workdir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TadlError(f"Cannot write in {workdir.parent}: {error.strerror}. Choose another out=.") from error
    if {entry.name for entry in workdir.iterdir()} - set(WORK_FILES):
        raise TadlError(
            f"{workdir} holds files that are not tadl's, and training needs that name. Choose another out=."
        )


def _save(
    detector: Detector,
    config: Config,
    split: Split,
    evaluation: Evaluation | None,
    results: dict[str, float],
    workdir: Path,
    out: Path,
) -> None:
    suspects = [(split.records[row], score, split.train[row]) for row, score in detector.suspects_]
    if is_file(config["data"]) and suspects:
        log.info("The oddest training texts. If they are not normal, remove them and train again:")
        log.info("\n".join(f"  record {record:<6} {excerpt(text)}" for record, _, text in suspects[:5]))
    with storage.saving(out) as draft:
        detector.write_into(draft, out)
        (draft / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), "utf-8")
        if is_file(config["data"]) and suspects:
            columns = ["record", "score", "text"][: 2 + detector.keep_text]
            write_rows(draft / "suspects.csv", columns, (list(row[: len(columns)]) for row in suspects))
        if evaluation:
            evaluation.write(draft, with_text=detector.keep_text)
            write_metrics(draft, results)
        for name in ("logs", "wandb"):
            if (workdir / name).is_dir():
                shutil.copytree(workdir / name, draft / name, symlinks=True)
    if detector.calibration:
        log.info(
            f"Threshold {detector.threshold:.6g}, set on {len(detector.calibrated().scores):,} left-out normal texts."
        )
    following = "evaluate" if evaluation else "score data=new.csv"
    log.info(f"Saved the run in {out}\nNext: tadl {following} run={shlex.quote(str(out))}")
