"""Scores a file, and serves the page on which its flags are reviewed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tadl.batch import Scores, first_rows
from tadl.calibration.assessment import Assessment, assess
from tadl.calibration.ledger import identities
from tadl.calibration.updating import require_updatable
from tadl.data import verdicts
from tadl.data.layout import as_text
from tadl.data.packed import inner_name
from tadl.data.reader import open_table
from tadl.data.splits import is_file
from tadl.data.table import Table
from tadl.detector import Detector
from tadl.messages import TadlError, excerpt, log
from tadl.settings.config import Config
from tadl.storage import cache, runs
from tadl.storage.atomic import Busy, locked, readers_of
from tadl.storage.hashes import digest, fingerprint
from tadl.web.review.desk import Desk
from tadl.web.review.journal import Journal
from tadl.web.review.ranker import Item
from tadl.web.review.routes import new_app
from tadl.workflows.run_config import read_config, saved_detector
from tadl.workflows.scored_file import write_scored
from tadl.workflows.scoring import score_block, text_blocks
from tadl.workflows.serving import listening, resolve, run_server, url_of
from tadl.workflows.update import change_run

MOST_ITEMS = 5000  # the oddest distinct texts, which are ranked again after each verdict
MOST_CELLS, CELL_CHARACTERS = 20, 120  # of a row's other columns


def serve_review(options: Config) -> None:
    if not is_file(options["data"]) or options["data"]["path"] == "-":
        raise TadlError("tadl review reads a file or a folder: data=today.csv.")
    run, address = Path(options["run"]).expanduser(), resolve("127.0.0.1", options["port"])
    table = open_table(options["data"], read_config(run).get("text_column"))
    detector = saved_detector(options)
    require_updatable(detector.scorer_)
    if not detector.pipeline_.reads_text:
        raise TadlError("The page shows texts, and this run reads vectors (encoder=none). Use tadl update.")
    path = run / "reviews" / f"{digest(table.path.resolve(), options['data']['sheet'])[:16]}.json"
    readers = readers_of([table.path], path) & runs.readers_of_run(run)

    def save(change: Callable[[Detector], Detector]) -> Detector:
        return change_run(run, run, options["module"], change, readers)[1]

    try:
        with listening(*address) as listener, locked(path):
            file, journal = _ScoredFile(detector, table), Journal(path, readers)
            desk = Desk(detector, *file.items(journal), journal, save)
            if stranded := desk.stranded():
                log.info(
                    f"Warning: {stranded:,} unsaved verdicts are on texts that {table.path.name} no longer has. "
                    "To save them, review the earlier file under this name."
                )
            app = new_app(desk, table.path.name, lambda: file.marked(desk.verdicts()))
            log.info(
                f"Review {table.path.name} at {url_of(listener)}/ Verdicts are kept as you go, and Ctrl-C stops it."
            )
            run_server(app, listener)
    except Busy:
        raise TadlError(f"{table.path.name} is under review already. Use that page, or stop its command.") from None
    unsaved = desk.unsaved()
    log.info(
        f"Stopped. {unsaved:,} verdicts are not yet in the detector: the same command resumes."
        if unsaved
        else "Stopped."
    )


class _ScoredFile:
    """Its rows are held in memory, as the file may be replaced during the review."""

    def __init__(self, detector: Detector, table: Table) -> None:
        self.rows = list(table.rows())
        self.table = replace(table, source=lambda: iter(self.rows))
        self.texts = [*map(table.text_of, self.rows)]
        if not any(self.texts):
            raise TadlError(f"{table.path} has no record with a text. Check data.text_column.")
        self.found, self.keys = _assessed(detector, self.table)
        self.is_log = detector.pipeline_.is_log

    def items(self, journal: Journal) -> tuple[list[Item], dict[int, int]]:
        """The oddest texts and those with a verdict, and the item of each of those texts' fingerprints."""
        noted = {text for mark in journal.marks for text in mark.texts}
        marked = [row for row, text in enumerate(self.texts) if text and fingerprint(text) in noted] if noted else []
        order = np.append(np.array(marked, int), self.found.oddest(len(self.texts)))
        rows = order[first_rows(self.keys[order])][: MOST_ITEMS + len(marked)].tolist()
        self.item_rows = rows
        self.item_of_key = {key: item for item, key in enumerate(self.keys[rows].tolist())}
        copies = Counter(self.keys.tolist())
        items = [Item(self.texts[row], row + 1, copies[self.keys[row]], self._cells(row)) for row in rows]
        return items, {fingerprint(self.texts[row]): self.item_of_key[self.keys[row]] for row in [*rows, *marked]}

    def marked(self, given: dict[int, bool]) -> tuple[str, bytes]:
        """The scored file with a column of verdicts, as `tadl update` reads it."""
        words = {key: "anomaly" if given[item] else "normal" for key, item in self.item_of_key.items() if item in given}
        column = np.array([*map(words.get, self.keys.tolist())], object)
        if self.is_log:  # as in Save, one line stands for its template, and the update decides how far that holds
            column[~np.isin(np.arange(len(column)), self.item_rows)] = None
        source = inner_name(self.table.path.resolve())
        suffix = {".xlsx": ".xlsx", ".parquet": ".parquet", ".jsonl": ".jsonl", ".json": ".jsonl"}.get(
            source.suffix.lower(), ".csv"
        )
        with TemporaryDirectory() as folder:
            write_scored(
                path := Path(folder, f"marked{suffix}"), self.table, self.found, {verdicts.COLUMN: column}, set()
            )
            return f"{source.stem}-reviewed{suffix}", path.read_bytes()

    def _cells(self, row: int) -> list[tuple[str, str]]:
        cells = zip(self.table.columns, map(as_text, self.rows[row]), strict=True)
        others = [(name, cell) for name, cell in cells if cell.strip() not in ("", self.texts[row])]
        return [(excerpt(name), excerpt(cell, CELL_CHARACTERS)) for name, cell in others[:MOST_CELLS]]


def _assessed(detector: Detector, table: Table) -> tuple[Assessment, np.ndarray]:
    """With a key for each row: equal for copies and for the lines of a template, and 0 where there is no text."""
    scorer, parts, keys = detector.scorer_, [], []
    pipeline = scorer.pipeline
    with cache.in_use():
        for block in text_blocks(table):
            scores, documents = score_block(scorer, block, Counter())
            own = np.zeros(len(block), np.int64)
            own[~np.isnan(scores.values)] = identities(pipeline, documents)
            parts.append(scores)
            keys.append(own)
    found = assess(Scores.join(parts), scorer.calibration(), detector.false_alarm_rate, None, pipeline.categories_)
    return found, np.concatenate(keys)
