"""One job: split the data, fit a detector, test it and save the run."""

import re
import shlex
import shutil
import statistics
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from tadl.data.reader import path_of
from tadl.data.splits import Split, is_file, load_split, read_rows
from tadl.data.writer import write_rows
from tadl.detector import Detector, write_detector
from tadl.messages import TadlError, excerpt, log
from tadl.settings.config import Config, as_yaml, data_config, input_paths
from tadl.settings.parts import PARTS, users_modules
from tadl.storage import runs
from tadl.storage.atomic import locked, readers_of, require_distinct
from tadl.text.cleaning import clean
from tadl.workflows import tracking
from tadl.workflows.findings import one_line, readable
from tadl.workflows.identity import identity
from tadl.workflows.metrics import require_both_classes
from tadl.workflows.results import Evaluation, write_metrics
from tadl.workflows.run_config import new_detector, uses_categories
from tadl.workflows.workdir import working_beside

PRINTED_SUSPECTS, PRINTED_WIDTH = 5, 90
LENGTH_SAMPLE = 5000  # texts, for the median length


@dataclass
class Outcome:
    split: Split
    evaluation: Evaluation | None  # on the test split, if there is one
    metrics: dict[str, float]  # of the test and the validation
    facts: dict[str, Any]  # about the job


def train(config: Config, save: bool = True) -> dict[str, Any]:
    """Returns the job's figures. Without `save`, no run folder is written."""
    detector, job = new_detector(config), identity(config)
    out = Path(config["out"]).expanduser() if config["out"] else _new_folder(config, job)
    extra_files = {key: _file(key, config[key]) for key in ("anomalies", "unlabelled") if config[key]}
    inputs = input_paths(config) + ([path_of(config["data"])] if config["data"]["path"] == "-" else [])
    require_distinct([out, *runs.own_files(out)], inputs)
    readers = readers_of(inputs, out)
    with locked(out):
        if save:
            runs.require_replaceable(out)
        with working_beside(out, job, readers) as workdir:
            outcome = _fit_and_test(detector, config, extra_files, workdir)
            if save:
                with runs.saving(out, readers) as draft:
                    write_detector(detector, draft, out)
                    _write_config(draft, config | {key: data["path"] for key, data in extra_files.items()}, outcome)
                    _write_results(draft, detector, config, outcome, workdir)
                _announce(detector, config, out, tested=bool(outcome.evaluation))
            # Without a run folder, wandb's files have nowhere else to be, and stay.
            for name in ("checkpoints", "logs", "wandb") if save else ("checkpoints", "logs"):
                shutil.rmtree(workdir / name, ignore_errors=True)
    return outcome.metrics | outcome.facts


def _new_folder(config: Config, job: str) -> Path:
    """The same command finds the same unfinished run, and never a finished one."""
    model, data = Path(config["names"]["model"]).name, Path(config["names"]["data"]).stem
    name = re.sub(r"[^\w.]+", "-", f"{model}-{data}", flags=re.ASCII).strip("-")
    paths = (Path(f"runs/{name}-{job[:6]}-{number}".removesuffix("-1")) for number in count(1))
    return next(path for path in paths if not path.exists())


def _file(key: str, path: str) -> Config:
    data = data_config(path)
    if not is_file(data):
        raise TadlError(f"{key}={path} should be the path of a file.")
    return data


def _fit_and_test(detector: Detector, config: Config, extra_files: dict[str, Config], workdir: Path) -> Outcome:
    split = load_split(config, detector.clean, uses_categories(detector))
    for name, part in {"test": split.test, "validation": split.validation}.items():
        if part.texts:
            require_both_classes(part.anomalous, name)
    extras = {key: read_rows(data, split.text_column)[0].text.tolist() for key, data in extra_files.items()}
    if split.known:
        extras["anomalies"] = [*extras.get("anomalies", []), *split.known]
    is_one_class = config["encoder"].get("corpus") != "all"
    if not is_one_class:
        log.info("encoder.corpus=all learns from every class's training text, so this result is not one-class.")
        extras["corpus"] = split.corpus

    with tracking.tracked(config, workdir) as run:
        log.info(f"Fitting {config['names']['model']} on {len(split.train):,} texts.")
        started = time.perf_counter()
        detector.fit(split.train, categories=split.categories, workdir=workdir, **extras)
        seconds = time.perf_counter() - started
        evaluation = Evaluation.of(detector, split.test) if split.test.texts else None
        test_seconds = time.perf_counter() - started - seconds
        if categories := detector.pipeline_.categories_:
            log.info(f"The fit learnt from the normal texts' categories: {excerpt(', '.join(map(str, categories)))}")
        metrics = dict(evaluation.metrics) if evaluation else {}
        if split.validation.texts:
            metrics |= {f"val_{key}": value for key, value in Evaluation.of(detector, split.validation).metrics.items()}
        metrics |= {f"anisotropy_{key}": value for key, value in detector.pipeline_.anisotropy_.items()}
        if run:
            oracle = {"test_auroc_oracle": metrics["auroc"]} if evaluation else {}
            tracking.report(run, metrics | oracle, evaluation, config["wandb"]["upload_text"])
    if evaluation:
        evaluation.show()

    texts = [clean(text, detector.clean) if detector.clean else text for text in split.train[:LENGTH_SAMPLE]]
    facts = {
        "train_rows": len(split.train),
        "test_rows": len(split.test.texts),
        "median_words": statistics.median(len(text.split()) for text in texts),
        "fit_seconds": round(seconds, 2),
        "test_seconds": round(test_seconds, 2),
        "held_out": round(detector.reference_.held_out_share, 2),
        "stand_in": config["data"].get("local_note") in split.notes,
        "embeddings": detector.pipeline_.encoder_.origin,
        "one_class": is_one_class,
        "categories": len(detector.pipeline_.categories_),
        "note": " ".join(split.notes),
    }
    return Outcome(split, evaluation, metrics, facts)


def _write_config(draft: Path, config: Config, outcome: Outcome) -> None:
    recorded = {
        "one_class": outcome.facts["one_class"],
        "embeddings": outcome.facts["embeddings"],
        "text_column": outcome.split.text_column,
        "test_fingerprint": outcome.split.test.fingerprint() if outcome.evaluation else None,
    }
    (draft / "config.yaml").write_text(as_yaml(config | recorded), "utf-8")


def _write_results(draft: Path, detector: Detector, config: Config, outcome: Outcome, workdir: Path) -> None:
    split = outcome.split
    suspects = [(split.records[row], score, split.train[row]) for row, score in detector.suspects_]
    if is_file(config["data"]) and suspects:
        log.info("The oddest training texts. If they are not normal, remove them and train again:")
        for record, _, text in suspects[:PRINTED_SUSPECTS]:
            log.info(f"  record {record:<6} {one_line(readable(detector.pipeline_, text), PRINTED_WIDTH)}")
        columns = ["record", "score", "text"] if detector.keep_text else ["record", "score"]
        write_rows(draft / "suspects.csv", columns, (list(row[: len(columns)]) for row in suspects))
    if outcome.evaluation:
        outcome.evaluation.write(draft, with_text=detector.keep_text)
        write_metrics(draft, outcome.metrics)
    for name in ("logs", "wandb"):
        if (workdir / name).is_dir():
            shutil.copytree(workdir / name, draft / name, symlinks=True)


def _announce(detector: Detector, config: Config, out: Path, tested: bool) -> None:
    if detector.calibration:
        held_out = len(detector.scorer_.calibration().scores)
        log.info(f"Threshold {detector.threshold:.6g}, set on {held_out:,} left-out normal texts.")
    if not detector.keep_text and (added := sorted(runs.added_files(out))):
        listed = excerpt(", ".join(str(path.relative_to(out)) for path in added))
        log.info(f"Warning: files that were added to {out} stay, and may hold text: {listed}")
    following = ["tadl", *(["evaluate"] if tested else ["score", "data=new.csv"]), f"run={shlex.quote(str(out))}"]
    if modules := users_modules([config[part] for part in PARTS]):
        following.insert(-1, f"module={shlex.quote(','.join(modules))}")
    log.info(f"Saved the run in {out}\nNext: {' '.join(following)}")
