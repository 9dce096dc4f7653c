"""`tadl score`: one pass over a file scores it, and a second copies its rows out with their scores."""

import math
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tadl.batch import sample_rows
from tadl.calibration.conformal import discovery_cutoff
from tadl.component import Rate, checked
from tadl.data.layout import Row, fold
from tadl.data.reader import open_table
from tadl.data.splits import is_file
from tadl.data.table import Table
from tadl.data.writer import require_writable, write_rows
from tadl.detector import Detector, load
from tadl.experiments.config import Config, input_paths
from tadl.messages import TadlError, TextsWarning, excerpt, log, progress
from tadl.storage import runs
from tadl.storage.atomic import atomic_file, readers_of, require_distinct
from tadl.storage.names import checksum, default_name

ADDED = {"score": "float64", "p_value": "float64", "anomaly": "int8"}


@dataclass
class Verdict:
    """A value for each record. One with no text has a NaN score and is not flagged."""

    scores: np.ndarray
    p_values: np.ndarray | None
    threshold: float | None
    reference: np.ndarray  # scores of normal texts
    summary: list[str]

    @property
    def flags(self) -> np.ndarray:
        return self.scores > (np.inf if self.threshold is None else self.threshold)

    def oddest(self, count: int) -> np.ndarray:
        return np.argsort(-self.scores, kind="stable")[: min(count, np.isfinite(self.scores).sum())]


def score(options: Config, template: Detector | None, trained: Config) -> None:
    """`trained` is the run's configuration. With a `template` and no run, the file is ranked against itself."""
    if not is_file(options["data"]):
        raise TadlError("tadl score reads a file: data=new.csv. For a named data set, use tadl evaluate.")
    discovery = checked("false_discovery_rate", options["false_discovery_rate"], Rate | None)
    adapt = checked("adapt", options["adapt"], bool)
    if template and (discovery or adapt):
        raise TadlError("false_discovery_rate and adapt need a detector fitted on normal texts. Give a run=.")
    table = open_table(options["data"], trained.get("text_column"))
    run = None if template else Path(options["run"]).expanduser()
    with ExitStack() as drafts:
        out, report = _destinations(options, table, drafts)
        require_distinct(filter(None, (out, report)), [table.path, *input_paths(trained)])
        if run and out.exists() and any(map(out.samefile, runs.own_files(run))):
            raise TadlError(f"{out} is one of the run's own files. Choose another out=.")
        detector = template or load(options["run"])
        if options["false_alarm_rate"] is not None and not template:
            detector.set_false_alarm_rate(options["false_alarm_rate"])
        readers = readers_of([table.path], out)
        scored = drafts.enter_context(atomic_file(out, readers))
        readers &= runs.readers_of_run(run) if run else readers  # the report shows training text too
        page = report and drafts.enter_context(atomic_file(report, readers))
        if template:
            verdict, detector = _rank(template, table, explainable=bool(page))
        else:
            # Texts of a batch that the run was adapted to have their own threshold, and a file gets only one.
            if detector.screening_ and not adapt:
                adapt = any(detector.in_batch([*filter(None, block)]).any() for block in _blocks(table))
            detector = detector.adapt([text for text in _texts(table) if text]) if adapt else detector
            verdict = _judge(detector, table, discovery, adapt)
        wanted, texts = set(verdict.oddest(1000 if page else 5).tolist()), dict[int, str]()
        columns = _columns(table)
        types = [*(table.schema.types if table.schema else [None] * len(table.columns)), *ADDED.values()]
        write_rows(scored, columns, _scored_rows(table, verdict, wanted, texts), types)
        if page:
            from tadl.experiments.report import render

            page.write_text(render(detector, table.path.name, verdict, texts), "utf-8", errors="replace")
    top = [row for row in verdict.oddest(5) if verdict.threshold is None or verdict.flags[row]]
    log.info(
        "\n".join(
            [
                *(f"  record {row + 1:<7}{verdict.scores[row]:8.3f}  {excerpt(texts[row], 80)}" for row in top),
                *verdict.summary,
            ]
        )
    )
    log.info(f"Wrote {out}" + (f" and {report}" if report else ""))


def _destinations(options: Config, table: Table, held: ExitStack) -> tuple[Path, Path | None]:
    report = Path(options["report"]).expanduser() if options["report"] else None
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise TadlError(f"report={report} should end in .html.")
    if options["out"]:
        require_writable(out := Path(options["out"]).expanduser())
        return out, report
    data, preferred = options["data"], Path(f"{table.path.resolve().stem}-scored.csv")
    require_distinct([Path()], [table.path])
    source = checksum(table.path) if data["path"] == "-" else table.path.resolve()
    return held.enter_context(default_name(preferred, (source, data["sheet"]))), report


def _texts(table: Table) -> Iterator[str]:
    return map(table.text_of, table.rows())


def _blocks(table: Table) -> Iterator[list[str]]:
    block, characters = [], 0
    for text in progress(_texts(table), "Scoring", unit=" rows"):
        block.append(text)
        characters += len(text)
        if len(block) == 8192 or characters > 2_000_000:
            yield block
            block, characters = [], 0
    yield block


def _judge(detector: Detector, table: Table, discovery: float | None, adapted: bool) -> Verdict:
    parts = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TextsWarning)
        for block in _blocks(table):
            parts.append(np.full(len(block), np.nan))
            parts[-1][[*map(bool, block)]] = detector.decision_function([text for text in block if text])
    scores = np.concatenate(parts)
    summary = [*_counts(scores), *_notes(caught)]
    if not detector.calibration:
        return Verdict(scores, None, None, np.empty(0), [*summary, "This run has calibration=0: scores, but no flags."])
    calibration, rate, total = detector.calibrated(adapted), detector.false_alarm_rate, np.isfinite(scores).sum()
    p_values = calibration.p_values(scores)
    threshold = calibration.threshold(rate)
    flagged = int((scores > threshold).sum())
    if discovery:
        cutoff = discovery_cutoff(p_values[np.isfinite(scores)], discovery)
        threshold = calibration.threshold(cutoff) if cutoff else np.inf
        summary.append(
            f"Flagged {(scores > threshold).sum():,} at a false discovery rate of {discovery:g}: "
            f"about {discovery:.0%} of the flags, at most, should be false. Threshold: {threshold!r}"
        )
        if not cutoff and (fewest := math.ceil(total / discovery / (len(calibration.scores) + 1))) > 1:
            summary.append(f"With this few training texts, none is flagged unless {fewest:,} stand out. Train on more.")
    else:
        summary.append(
            f"Flagged {flagged:,} ({flagged / max(1, total):.1%}); about {rate * total:,.0f} would be by chance, "
            f"at a false-alarm rate of {rate:g}. Threshold: {threshold!r}"
        )
    if calibration.is_excessive(flagged, int(total), rate):
        summary.append(
            "Far more is odd than chance allows: the text has shifted since training, or holds many anomalies."
        )
    return Verdict(scores, p_values, threshold, calibration.scores, summary)


def _rank(template: Detector, table: Table, explainable: bool) -> tuple[Verdict, Detector]:
    from tadl.ranking import score_within

    texts = np.array(list(_texts(table)), object)
    scores, filled = np.full(len(texts), np.nan), texts != ""
    scores[filled] = score_within(template, texts[filled])
    rising, rate = np.sort(scores[filled]), template.false_alarm_rate
    p_values = np.where(filled, 1 - np.searchsorted(rising, scores) / len(rising), np.nan)
    threshold = _rank_threshold(rising, rate)
    summary = [
        *_counts(scores),
        f"With no run, the file was ranked against itself. The oddest {rate:.0%} ({(scores > threshold).sum():,}) are "
        f"flagged, whether or not any is an anomaly. Threshold: {threshold!r}",
    ]
    if explainable:  # by a detector that has not seen the flagged texts
        ordinary = texts[scores <= threshold]
        template.calibration = 0
        template.fit(ordinary[sample_rows(len(ordinary), 20_000, template.seed)])
    return Verdict(scores, p_values, threshold, np.empty(0), summary), template


def _rank_threshold(rising: np.ndarray, rate: float) -> float:
    """Copies tie, and are flagged all or none: none if that would pass the rate, unless they are the very oddest."""
    threshold = rising[-1 - max(1, int(rate * len(rising)))]
    below_top = rising[rising < rising[-1]]
    is_minority = 2 * len(below_top) > len(rising)
    return float(below_top[-1] if threshold == rising[-1] and is_minority else threshold)


def _counts(scores: np.ndarray) -> list[str]:
    empty = int(np.isnan(scores).sum())
    return [
        f"Scored {len(scores) - empty:,} texts."
        + (f" Records with an empty text, and no score: {empty:,}." if empty else "")
    ]


def _notes(caught: list[warnings.WarningMessage]) -> list[str]:
    """An encoder warns once a block, with a count. The user needs one total."""
    totals: dict[str, int] = {}
    for warning in caught:
        if isinstance(warning.message, TextsWarning):
            totals[warning.message.problem] = totals.get(warning.message.problem, 0) + warning.message.count
    return [f"Warning: {TextsWarning(count, problem)}" for problem, count in totals.items()]


def _columns(table: Table) -> list[str]:
    """The added columns keep their names, so an input column that has one of them gets a prefix."""
    names = list(table.columns)
    for position, name in enumerate(table.columns):
        if fold(name) in map(fold, ADDED):
            while names[position] in table.columns:
                names[position] = f"input_{names[position]}"
            log.info(f"The input's column {name} is kept as {names[position]}.")
    return [*names, *ADDED]


def _scored_rows(table: Table, verdict: Verdict, wanted: set[int], texts: dict[int, str]) -> Iterator[Row]:
    """Also collects the `wanted` records' texts."""
    flags, number = verdict.flags, -1
    for number, row in enumerate(table.rows()):
        if number == len(flags):
            return  # a log that is still being written has grown
        if number in wanted:
            texts[number] = table.text_of(row)
        score = float(verdict.scores[number])
        if score != score:
            yield [*row, None, None, None]
        elif verdict.p_values is None:
            yield [*row, score, None, None]
        else:
            yield [*row, score, float(verdict.p_values[number]), int(flags[number])]
    if number + 1 < len(flags):
        raise TadlError(f"{table.path} changed while it was being scored. Run the command again.")
