"""Scores a file: one pass over it scores the texts, and a second copies its rows out with their scores."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from tadl.batch import BLOCK_ROWS, Scores, sample_rows
from tadl.calibration.assessment import Assessment, assess
from tadl.component import Rate, checked
from tadl.data.reader import open_table
from tadl.data.splits import is_file
from tadl.data.table import Table
from tadl.data.writer import require_writable
from tadl.detector import Detector, load
from tadl.messages import TadlError, TextsWarning, excerpt, log, progress
from tadl.ranking import assess_ranks, score_within
from tadl.settings.config import Config, input_paths
from tadl.storage import runs
from tadl.storage.atomic import EVERYONE, atomic_file, readers_of, require_distinct
from tadl.storage.hashes import checksum
from tadl.storage.names import default_name
from tadl.workflows.run_config import new_detector, read_config
from tadl.workflows.scored_file import write_scored
from tadl.workflows.summary import Summary

BLOCK_CHARACTERS = 2_000_000  # of a file that are held at once
PRINTED, REPORTED = 5, 1000  # the oddest texts, on the terminal and in the report
MOST_EXPLAINING = 20_000  # texts that the detector which explains a ranking is fitted on
SUFFIXES = {"report": (".html", ".htm"), "summary": (".json",)}


def score_file(options: Config) -> None:
    """With no run among the options, the file is ranked against itself."""
    if not is_file(options["data"]):
        raise TadlError("tadl score reads a file: data=new.csv. For a named data set, use tadl evaluate.")
    discovery_rate = checked("false_discovery_rate", options["false_discovery_rate"], Rate | None)
    adapt = checked("adapt", options["adapt"], bool)
    run = Path(options["run"]).expanduser() if options["run"] else None
    if not run and (discovery_rate or adapt):
        raise TadlError("false_discovery_rate and adapt need a detector fitted on normal texts. Give a run=.")
    trained = read_config(run) if run else {}
    table = open_table(options["data"], trained.get("text_column"))

    with ExitStack() as held:
        paths = _destinations(options, table, held)
        _require_harmless(paths, [table.path, *input_paths(trained)], run)
        detector = _detector(options)
        drafts = {
            key: held.enter_context(atomic_file(path, _readers(key, path, table, run))) for key, path in paths.items()
        }

        found, summary = (
            _against_run(detector, table, discovery_rate, adapt) if run else _against_itself(detector, table)
        )

        wanted = found.oddest(REPORTED if "report" in drafts else PRINTED)
        texts = write_scored(drafts["out"], table, found, set(wanted.tolist()))
        if "summary" in drafts:
            drafts["summary"].write_text(summary.to_json(), "utf-8")
        if "report" in drafts:
            from tadl.web.report import render  # slow to import

            explainer = detector if run else _fitted_on_unflagged(detector, table, found)
            page = render(explainer.scorer_, table.path.name, found, summary.lines(with_threshold=False), texts)
            drafts["report"].write_text(page, "utf-8", errors="replace")

    shown = [row for row in found.oddest(PRINTED) if found.flags[row] or found.calibration is None]
    oddest = [f"  record {row + 1:<7}{found.scores[row]:8.3f}  {excerpt(texts[row], 80)}" for row in shown]
    log.info("\n".join([*oddest, *summary.lines()]))
    log.info(f"Wrote {', '.join(map(str, paths.values()))}")


def _destinations(options: Config, table: Table, held: ExitStack) -> dict[str, Path]:
    """The files to write, by their keys. A default name stays reserved for as long as `held` is open."""
    extras = {key: Path(options[key]).expanduser() for key in SUFFIXES if options[key]}
    for key, path in extras.items():
        if path.suffix.lower() not in SUFFIXES[key]:
            raise TadlError(f"{key}={path} should end in {SUFFIXES[key][0]}.")
    if options["out"]:
        out = Path(options["out"]).expanduser()
        require_writable(out)
    else:
        require_distinct([Path()], [table.path])
        source = checksum(table.path) if options["data"]["path"] == "-" else table.path.resolve()
        preferred = Path(f"{table.path.resolve().stem}-scored.csv")
        out = held.enter_context(default_name(preferred, (source, options["data"]["sheet"])))
    return {"out": out} | extras


def _require_harmless(outputs: dict[str, Path], inputs: list[Path], run: Path | None) -> None:
    require_distinct(outputs.values(), inputs)
    for key, path in outputs.items():
        if run and path.exists() and any(map(path.samefile, runs.own_files(run))):
            raise TadlError(f"{path} is one of the run's own files. Choose another {key}=.")


def _readers(key: str, path: Path, table: Table, run: Path | None) -> int:
    """A result is as private as the input. The report shows training text too, and so is as private as the run."""
    return readers_of([table.path], path) & (runs.readers_of_run(run) if run and key == "report" else EVERYONE)


def _detector(options: Config) -> Detector:
    if not options["run"]:
        return new_detector(options)
    detector = load(options["run"], options["module"] or ())
    if options["false_alarm_rate"] is not None:
        detector.set_false_alarm_rate(options["false_alarm_rate"])
    return detector


def _against_run(
    detector: Detector, table: Table, discovery_rate: float | None, adapt: bool
) -> tuple[Assessment, Summary]:
    if adapt:
        detector = detector.adapt(_filled(_texts(table)))
    scorer, rate = detector.scorer_, detector.false_alarm_rate

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TextsWarning)
        scores = Scores.join(
            _with_gaps(block, scorer.inspect_and_score(scorer.pipeline.prepare(_filled(block))))
            for block in _blocks(table)
        )
    calibration = scorer.calibration() if scorer.is_calibrated else None
    found = assess(scores, calibration, rate, discovery_rate, scorer.pipeline.categories_)
    summary = Summary.of(found, "adapted" if adapt else "run", rate, discovery_rate)
    summary.warnings = _totalled(caught)
    return found, summary


def _against_itself(template: Detector, table: Table) -> tuple[Assessment, Summary]:
    texts = list(_texts(table))
    found = assess_ranks(_with_gaps(texts, score_within(template, _filled(texts))), template.false_alarm_rate)
    return found, Summary.of(found, "ranked", template.false_alarm_rate, None)


def _fitted_on_unflagged(template: Detector, table: Table, found: Assessment) -> Detector:
    """A detector to explain a ranking with, which has not seen the flagged texts."""
    ordinary = [text for text, flag in zip(_texts(table), found.flags, strict=False) if text and not flag]
    sample = sample_rows(len(ordinary), MOST_EXPLAINING, template.seed)
    return template.set_params(calibration=0).fit([ordinary[row] for row in sample])


def _texts(table: Table) -> Iterator[str]:
    return map(table.text_of, table.rows())


def _blocks(table: Table) -> Iterator[list[str]]:
    block, characters = [], 0
    for text in progress(_texts(table), "Scoring", unit=" rows"):
        block.append(text)
        characters += len(text)
        if len(block) == BLOCK_ROWS or characters > BLOCK_CHARACTERS:
            yield block
            block, characters = [], 0
    yield block


def _filled(texts: Iterator[str] | list[str]) -> list[str]:
    return [text for text in texts if text]


def _with_gaps(texts: list[str], of_filled: Scores) -> Scores:
    """The scores of the filled texts, with NaN in the place of each empty one."""
    scores = Scores.missing(len(texts))
    scores.put(np.flatnonzero([bool(text) for text in texts]), of_filled)
    return scores


def _totalled(caught: list[warnings.WarningMessage]) -> list[str]:
    """An encoder warns once a block, with a count. The user needs one total."""
    totals = Counter[str]()
    for warning in caught:
        if isinstance(warning.message, TextsWarning):
            totals[warning.message.problem] += warning.message.count
    return [str(TextsWarning(count, problem)) for problem, count in totals.items()]
