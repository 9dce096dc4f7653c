"""Scores a file: one pass over it scores the texts, and a second copies its rows out with their scores."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tadl import drift
from tadl.batch import BLOCK_ROWS, Documents, Scores, sample_rows, select
from tadl.calibration.assessment import TOLERANCE, Assessment, assess
from tadl.calibration.scorer import MOST_LIVE, Scorer
from tadl.component import Rate, checked
from tadl.compute import hardware
from tadl.data.packed import inner_name
from tadl.data.reader import open_table
from tadl.data.splits import is_file
from tadl.data.table import Table
from tadl.data.writer import require_writable
from tadl.detector import Detector
from tadl.grouping import Grouper
from tadl.messages import TadlError, TextsWarning, excerpt, log, progress, quiet
from tadl.pipeline import Pipeline
from tadl.ranking import assess_ranks, score_within
from tadl.settings.config import Config, input_paths
from tadl.storage import cache, runs
from tadl.storage.atomic import EVERYONE, atomic_file, readers_of, require_distinct
from tadl.storage.hashes import checksum
from tadl.storage.names import default_name
from tadl.text.preparation import describe
from tadl.workflows.findings import findings, naming_rows, numbered, readable, shown_rows
from tadl.workflows.outputs import named_outputs, require_harmless
from tadl.workflows.run_config import new_detector, read_config, saved_detector
from tadl.workflows.scored_file import write_scored
from tadl.workflows.summary import Summary

BLOCK_CHARACTERS = 2_000_000  # of a file that are held at once
PRINTED = 5  # of the oddest texts, where there are no flags
MOST_EXPLAINING = 20_000  # texts that the detector which explains a ranking is fitted on
SUFFIXES = {"report": (".html", ".htm"), "summary": (".json",)}


@dataclass
class Scored:
    found: Assessment
    extras: dict[str, np.ndarray]  # the output's further columns, of which group is one
    summary: Summary
    pipeline: Pipeline  # which prepared the texts


def score_file(options: Config, output: BinaryIO | None) -> None:
    """With no run among the options, the file is ranked against itself. `output` takes the rows, for out=-."""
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
        require_harmless(paths, [table.path, *input_paths(trained)], run)
        detector = saved_detector(options) if run else new_detector(options)
        drafts = {
            key: held.enter_context(atomic_file(path, _readers(key, path, table, run))) for key, path in paths.items()
        }

        held.enter_context(cache.remembering())  # the groups and the test for drift read the texts again
        adapted = detector.adapt(_filled(_texts(table))) if adapt else detector
        scored = _against_run(adapted, table, discovery_rate, adapt) if run else _against_itself(detector, table)
        found, summary, groups = scored.found, scored.summary, scored.extras["group"]
        shown = shown_rows(found, groups, scored.pipeline.is_log) if "report" in drafts else []
        naming = naming_rows(groups)
        tested = _tested_rows(found, detector.seed) if run else []
        wanted = {*found.oddest(PRINTED).tolist(), *shown, *tested, *chain.from_iterable(naming.values())}
        texts = write_scored(output or drafts["out"], table, found, scored.extras, wanted)
        summary.groups = findings(scored.pipeline, groups, naming, texts)
        if tested:
            summary.note(_drift(adapted.scorer_, found, {row: texts[row] for row in tested}, detector.seed))
        if "summary" in drafts:
            drafts["summary"].write_text(summary.to_json(), "utf-8")
        if "report" in drafts:
            from tadl.web.report import render  # slow to import

            explainer = (detector if run else _fitted_on_unflagged(detector, table, found)).scorer_
            lines, cards = summary.lines(for_terminal=False), {row: texts[row] for row in shown}
            page = render(explainer, table.path.name, found, scored.extras, lines, summary.groups, summary.drift, cards)
            drafts["report"].write_text(page, "utf-8", errors="replace")

    log.info("\n".join([*(summary.group_lines() if found.calibration else _oddest(scored, texts)), *summary.lines()]))
    if paths:
        log.info(f"Wrote {', '.join(map(str, paths.values()))}")


def _tested_rows(found: Assessment, seed: int) -> list[int]:
    rows = np.flatnonzero(~np.isnan(found.scores))
    return rows[drift.tested_rows(len(rows), seed)].tolist() if found.calibration else []


def _drift(scorer: Scorer, found: Assessment, texts: dict[int, str], seed: int) -> drift.Drift:
    documents, scores = scorer.pipeline.prepare([*texts.values()]), found.scores[[*texts]]
    with cache.in_use(len(texts) > MOST_LIVE):
        return drift.compare(scorer, documents, scores, drift.LEVEL, seed)


def _oddest(scored: Scored, texts: dict[int, str]) -> list[str]:
    """For a run with no flags to group."""
    oddest = {row: excerpt(readable(scored.pipeline, texts[row]), 80) for row in scored.found.oddest(PRINTED)}
    return [f"  record {row + 1:<7}{scored.found.scores[row]:8.3f}  {text}" for row, text in oddest.items()]


def _destinations(options: Config, table: Table, held: ExitStack) -> dict[str, Path]:
    """The files to write, by their keys. A default name stays reserved for as long as `held` is open."""
    extras = named_outputs(options, SUFFIXES)
    if options["out"] == "-":
        return extras
    if options["out"]:
        out = Path(options["out"]).expanduser()
        require_writable(out)
    else:
        require_distinct([Path()], [table.path])
        source = checksum(table.path) if options["data"]["path"] == "-" else table.path.resolve()
        preferred = Path(f"{inner_name(table.path.resolve()).stem}-scored.csv")
        out = held.enter_context(default_name(preferred, (source, options["data"]["sheet"])))
    return {"out": out} | extras


def _readers(key: str, path: Path, table: Table, run: Path | None) -> int:
    """A result is as private as the input. The others may quote training text, and so are as private as the run."""
    return readers_of([table.path], path) & (runs.readers_of_run(run) if run and key != "out" else EVERYONE)


def _against_run(detector: Detector, table: Table, discovery_rate: float | None, adapt: bool) -> Scored:
    scorer, rate = detector.scorer_, detector.false_alarm_rate
    calibration = scorer.calibration() if scorer.is_calibrated else None

    parts, groups, grouper, tally = [], [], Grouper(scorer.pipeline), Counter[str]()
    with warnings.catch_warnings(record=True) as caught, scorer.on_device():
        warnings.simplefilter("always", TextsWarning)
        for block in text_blocks(table):
            scores, documents = score_block(scorer, block, tally)
            # Which texts a false discovery rate flags shows only at the end, but none has a higher p-value than it.
            p_values = assess(scores, calibration, rate).p_values
            parts.append(scores)
            with cache.in_use(len(documents) > MOST_LIVE):
                groups.append(group_block(grouper, documents, scores, p_values <= (discovery_rate or rate) + TOLERANCE))
    found = assess(Scores.join(parts), calibration, rate, discovery_rate, scorer.pipeline.categories_)
    summary = Summary.of(found, "adapted" if adapt else "run", rate, discovery_rate)
    summary.warnings, summary.set_aside = _totalled(caught), describe(tally) or None
    return Scored(found, {"group": numbered(found, np.concatenate(groups))}, summary, scorer.pipeline)


def _against_itself(template: Detector, table: Table) -> Scored:
    texts = list(_texts(table))
    ranking = score_within(template, _filled(texts))
    scores = _with_gaps(texts, ranking.scores)
    found, copies = assess_ranks(scores, template.false_alarm_rate), np.zeros(len(texts), np.int64)
    copies[~np.isnan(scores.values)] = ranking.copies
    with hardware.using((template.trainer or {}).get("accelerator")):
        groups = group_block(Grouper(ranking.pipeline), ranking.documents, scores, found.flags)
    summary = Summary.of(found, "ranked", template.false_alarm_rate, None)
    return Scored(found, {"group": numbered(found, groups), "copies": copies}, summary, ranking.pipeline)


def score_block(scorer: Scorer, texts: list[str], tally: Counter[str]) -> tuple[Scores, Documents]:
    """A score for each text, which is NaN for an empty one, and the others as they were prepared."""
    documents = scorer.pipeline.prepare(_filled(texts), tally)
    return _with_gaps(texts, scorer.inspect_and_score(documents)), documents


def group_block(grouper: Grouper, documents: Documents, scores: Scores, is_flagged: np.ndarray) -> np.ndarray:
    """The group of each flagged row, from 1, and 0 for the others."""
    groups = np.zeros(len(is_flagged), np.int64)
    groups[is_flagged] = 1 + grouper.add(select(documents, np.flatnonzero(is_flagged[~np.isnan(scores.values)])))
    return groups


def _fitted_on_unflagged(template: Detector, table: Table, found: Assessment) -> Detector:
    """A detector to explain a ranking with, which has not seen the flagged texts."""
    ordinary = [text for text, flag in zip(_texts(table), found.flags, strict=False) if text and not flag]
    sample = sample_rows(len(ordinary), MOST_EXPLAINING, template.seed)
    with quiet("tadl"):  # it would repeat the ranking's notes
        return template.set_params(calibration=0).fit([ordinary[row] for row in sample])


def _texts(table: Table) -> Iterator[str]:
    return map(table.text_of, table.rows())


def text_blocks(table: Table) -> Iterator[list[str]]:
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
