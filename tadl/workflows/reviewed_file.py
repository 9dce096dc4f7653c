"""A file under review: the texts that the page may show, and the table with their verdicts."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tadl.batch import Scores, first_rows
from tadl.calibration.assessment import Assessment, assess
from tadl.calibration.ledger import identities
from tadl.data import verdicts
from tadl.data.layout import as_text
from tadl.data.packed import inner_name
from tadl.data.table import Table
from tadl.detector import Detector
from tadl.messages import TadlError, excerpt
from tadl.storage import cache
from tadl.storage.hashes import fingerprint
from tadl.web.review.journal import Journal
from tadl.web.review.ranker import Item
from tadl.workflows.scored_file import write_scored
from tadl.workflows.scoring import score_block, text_blocks

MOST_ITEMS = 5000  # the oddest distinct texts, which are ranked again after each verdict
MOST_CELLS, CELL_CHARACTERS = 20, 120  # of a row's other columns
KEPT_FORMATS = {".xlsx": ".xlsx", ".parquet": ".parquet", ".jsonl": ".jsonl", ".json": ".jsonl"}  # others give CSV


class ReviewedFile:
    """Its items are its oddest texts and the marked ones. It is held in memory, as the file may be replaced."""

    def __init__(self, detector: Detector, table: Table, journal: Journal) -> None:
        self.rows = list(table.rows())
        self.table = replace(table, source=lambda: iter(self.rows))
        self.texts = [*map(table.text_of, self.rows)]
        if not any(self.texts):
            raise TadlError(f"{table.path} has no record with a text. Check data.text_column.")
        self.found, self.keys = _assessed(detector, self.table)
        self.is_log = detector.pipeline_.is_log

        noted = {text for mark in journal.marks for text in mark.texts}
        marked = [row for row, text in enumerate(self.texts) if text and fingerprint(text) in noted] if noted else []
        order = np.append(np.array(marked, int), self.found.oddest(len(self.texts)))
        self.item_rows = order[first_rows(self.keys[order])][: MOST_ITEMS + len(marked)].tolist()
        self.item_of_key = {key: item for item, key in enumerate(self.keys[self.item_rows].tolist())}
        copies = Counter(self.keys.tolist())
        self.items = [
            Item(self.texts[row], row + 1, copies[self.keys[row]], self._cells(row)) for row in self.item_rows
        ]
        known = [*self.item_rows, *marked]
        self.item_of_text = {fingerprint(self.texts[row]): self.item_of_key[self.keys[row]] for row in known}

    def marked(self, given: dict[int, bool]) -> tuple[str, bytes]:
        """The scored file with a column of verdicts, as `tadl update` reads it."""
        words = {key: "anomaly" if given[item] else "normal" for key, item in self.item_of_key.items() if item in given}
        column = np.array([*map(words.get, self.keys.tolist())], object)
        if self.is_log:  # as in Save, one line stands for its template, and the update decides how far that holds
            column[~np.isin(np.arange(len(column)), self.item_rows)] = None
        source = inner_name(self.table.path.resolve())
        with TemporaryDirectory() as folder:
            path = Path(folder, f"marked{KEPT_FORMATS.get(source.suffix.lower(), '.csv')}")
            write_scored(path, self.table, self.found, {verdicts.COLUMN: column}, set())
            return f"{source.stem}-reviewed{path.suffix}", path.read_bytes()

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
