"""Scores standard input as it arrives, and writes each record's JSON line at once."""

import signal
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tadl.calibration.assessment import assess
from tadl.data.arrivals import Record, arrivals
from tadl.data.writer import json_speller
from tadl.detector import Detector
from tadl.grouping import Grouper
from tadl.messages import TadlError, TextsWarning, log
from tadl.settings.config import Config
from tadl.text.preparation import describe
from tadl.workflows.run_config import read_config, saved_detector
from tadl.workflows.scored_file import added_columns, output_names
from tadl.workflows.scoring import group_block, score_block

NEED_A_FILE = ("report", "summary", "false_discovery_rate", "adapt")


def score_stream(options: Config, output: BinaryIO) -> None:
    for key in filter(options.get, NEED_A_FILE):
        raise TadlError(f"{key}= needs all the records, and a stream may never end. Give out= a file's name.")
    likely = read_config(Path(options["run"]).expanduser()).get("text_column")
    stream = _Stream(saved_detector(options), output)
    with _finishing_first() as stop:
        log.info("Ready. Each record of standard input is scored as it arrives.")
        for records in arrivals(options["data"], likely, stop):
            stream.write(records)
    log.info(f"Scored {stream.scored:,} texts, and flagged {stream.flagged:,}. {describe(stream.tally)}".strip())
    if stop.is_set():
        raise SystemExit(128 + signal.SIGINT)


class _Stream:
    def __init__(self, detector: Detector, output: BinaryIO) -> None:
        self.scorer, self.rate, self.output = detector.scorer_, detector.false_alarm_rate, output
        self.calibration = self.scorer.calibration() if self.scorer.is_calibrated else None
        self.grouper, self.tally = Grouper(self.scorer.pipeline), Counter[str]()
        self.scored = self.flagged = 0
        self.problems = set[str]()
        self.scorer.warm_up()

    def write(self, records: list[Record]) -> None:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", TextsWarning)
            scores, documents = score_block(self.scorer, [record.text for record in records], self.tally)
        for problem in {getattr(each.message, "problem", str(each.message)) for each in caught} - self.problems:
            self.problems.add(problem)
            log.info(f"Warning: some texts {problem}")
        found = assess(scores, self.calibration, self.rate, category_names=self.scorer.pipeline.categories_)
        with self.scorer.on_device():
            groups = group_block(self.grouper, documents, scores, found.flags)
        added = added_columns(found, {"group": groups})
        layouts = {record.columns for record in records}
        spellers = {columns: json_speller(output_names(list(columns), added)) for columns in layouts}
        rows = zip(records, zip(*added.values(), strict=True), strict=True)
        self.output.write(b"".join(spellers[record.columns]([*record.row, *cells]) for record, cells in rows))
        self.output.flush()
        self.scored, self.flagged = self.scored + len(documents), self.flagged + int(found.flags.sum())


@contextmanager
def _finishing_first() -> Iterator[threading.Event]:
    """Ctrl-C sets the event, so that what has been read is still written. A second one stops at once."""
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    before = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
