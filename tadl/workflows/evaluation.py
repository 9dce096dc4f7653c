"""Evaluates a saved run, on its own test split or on other labelled data."""

import json
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from tadl.data.reader import path_of
from tadl.data.splits import Labelled, is_file, labelled, load_split, mark_anomalies, read_rows
from tadl.detector import Detector, load
from tadl.messages import TadlError, log
from tadl.settings.config import Config, input_paths
from tadl.storage import runs
from tadl.storage.atomic import readers_of, require_distinct
from tadl.storage.names import default_name
from tadl.workflows.results import Evaluation
from tadl.workflows.run_config import read_config

PRINTED = 8  # flagged texts


def evaluate_run(options: Config, other_data: bool) -> None:
    run = Path(options["run"]).expanduser()
    runs.finish_replacing(run)
    version, detector, trained = runs.version_of(run), load(run, options["module"] or ()), read_config(run)
    is_own = not other_data and options["false_alarm_rate"] is None
    if options["false_alarm_rate"] is not None:
        detector.set_false_alarm_rate(options["false_alarm_rate"])
    test = _other_test(options, trained, detector) if other_data else _own_test(options, trained, detector)
    sources = [path_of(options["data"])] if other_data and options["data"]["path"] else input_paths(trained)

    with _destination(options, detector, test, other_data) as out:
        in_place = is_own and out.resolve() == run.resolve()
        require_distinct([out / name for name in runs.EVALUATION_FILES], [*sources, *input_paths(trained)])
        if not in_place and _holds_other_results(out):
            raise TadlError(f"{out} holds other results, so it is left alone. Choose another out=.")
        evaluation = Evaluation.of(detector, test)
        if other_data and (seen := _count_trained(detector, test)):
            log.info(f"Warning: {seen:,} of these texts were trained on, which flatters the figures. Remove them.")
        if runs.version_of(run) != version:
            raise TadlError(f"{run} was trained again while it was being evaluated. Run the command again.")
        if in_place:  # training adds figures that only it can know
            with suppress(OSError, ValueError, TypeError):
                evaluation.metrics = json.loads((run / "metrics.json").read_bytes()) | evaluation.metrics
        evaluation.show(examples=PRINTED)
        evaluation.write(out, detector.keep_text, readers_of(sources, out))
    log.info(f"Wrote metrics.json, test_scores.csv and scores.png in {out}")


def _destination(options: Config, detector: Detector, test: Labelled, other_data: bool) -> AbstractContextManager[Path]:
    run, data = Path(options["run"]).expanduser(), options["data"]
    if options["out"]:
        return nullcontext(Path(options["out"]).expanduser())
    if other_data:
        source = test.fingerprint() if data["path"] in (None, "-") else Path(data["path"]).resolve()
        preferred = run / "evaluations" / Path(options["names"]["data"]).stem
        return default_name(preferred, (source, data.get("sheet"), options["normal_class"]))
    if options["false_alarm_rate"] is not None:
        return default_name(run / "evaluations" / f"rate-{detector.false_alarm_rate:g}", None)
    return nullcontext(run)


def _holds_other_results(folder: Path) -> bool:
    has_their_names = any((folder / name).exists() for name in runs.EVALUATION_FILES)
    return runs.is_run(folder) or (has_their_names and not runs.holds_evaluation(folder))


def _count_trained(detector: Detector, test: Labelled) -> int:
    """A log keeps only templates, which new lines are meant to share."""
    trained = set() if detector.pipeline_.is_log else set(detector.reference_.passages.texts)
    return sum(text in trained for text in detector.pipeline_.prepare(test.texts)) if trained else 0


def _own_test(options: Config, trained: Config, detector: Detector) -> Labelled:
    remedy = "Give labelled data: data=labelled.csv data.label_column=... normal_class=..."
    if options["normal_class"] is not None:
        raise TadlError(f"The run's own test split has its own normal_class. {remedy}")
    if not trained.get("test_fingerprint") or trained["data"]["path"] == "-":
        raise TadlError(f"This run has no test split of its own. {remedy}")
    test = load_split(trained, detector.clean).test
    if test.fingerprint() != trained["test_fingerprint"]:
        raise TadlError(f"{trained['names']['data']} has changed since training, so its test split is lost. {remedy}")
    return test


def _other_test(options: Config, trained: Config, detector: Detector) -> Labelled:
    normal_class = trained.get("normal_class") if options["normal_class"] is None else options["normal_class"]
    if not is_file(options["data"]):
        return load_split(options | {"normal_class": normal_class}, detector.clean).test
    trained_on_file = trained and is_file(trained["data"])
    label = options["data"]["label_column"] or (trained["data"]["label_column"] if trained_on_file else None)
    if not label:
        raise TadlError("Evaluating needs labels: set data.label_column and normal_class. To score, use tadl score.")
    rows, _ = read_rows(options["data"] | {"label_column": label}, trained.get("text_column"))
    return labelled(mark_anomalies(rows, normal_class))
