"""A column of verdicts, as people fill it in beside the texts of a scored file."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tadl.data.layout import fold
from tadl.data.reader import read_table, with_text
from tadl.data.selection import WHOLE
from tadl.data.table import Table
from tadl.data.writer import undefuse
from tadl.messages import TadlError, excerpt

COLUMN = "verdict"
ADDED = {"score", "p value", "anomaly", "reason", "group", "copies"}  # by scoring, as `fold` spells them
# Yes and no are missing, as they could answer "Is it fine?" as well as "Is it odd?"
_NORMAL = (
    "normal, n, ok, okay, fine, benign, cleared, 0, false, fp, false alarm, false positive, "
    "no anomaly, not anomaly, not an anomaly, not anomalous, non anomalous"
)
_ANOMALY = "anomaly, a, anomalous, anomalies, abnormal, odd, bad, real, confirmed, 1, true, tp, true positive"
_UNDECIDED = ", n a, na, nan, none, null, unsure, not sure, unclear, unknown, maybe, skip, todo, tbd"
MEANINGS = {
    word: meaning
    for meaning, spellings in ((False, _NORMAL), (True, _ANOMALY), (None, _UNDECIDED))
    for word in spellings.split(", ")
}
_PUNCTUATION = re.compile(r"[\s.,;:!?'\"()/\-–—\u200b]+")


class Verdict(NamedTuple):
    record: int
    text: str
    is_anomaly: bool


def read_verdicts(data: dict[str, Any], likely: str | None) -> tuple[list[Verdict], Path]:
    """Those of the rows that have one, and the file's path. `likely` names the run's text column."""
    name = data["label_column"] or COLUMN
    table = read_table(data | {"label_column": name}, likely)
    if fold(name) not in map(fold, table.columns):
        raise TadlError(f"{table.path} has no column {name}. Add it, with normal or anomaly in each reviewed row.")
    column = table.column(name)
    original = with_text(_before_scoring(table, column, likely), data, likely)

    verdicts = []
    for record, (row, own_cells) in enumerate(zip(table.rows(), original.rows(), strict=True), 1):
        if (is_anomaly := _meaning(row[column], record, table.path)) is not None:
            if not (text := original.text_of(own_cells)):
                raise TadlError(f"Record {record} of {table.path} has a verdict and no text. Remove the verdict.")
            verdicts.append(Verdict(record, text, is_anomaly))
    if not verdicts:
        raise TadlError(f"The column {name} of {table.path} is empty. Write normal or anomaly in each reviewed row.")
    return verdicts, table.path


def _meaning(cell: Any, record: int, path: Path) -> bool | None:
    spelling = fold(cell).removesuffix(".0")
    word = _PUNCTUATION.sub(" ", spelling).strip()
    if word not in MEANINGS or (word.isdigit() and word != spelling):  # -1 is an anomaly only to scikit-learn
        raise TadlError(
            f"Record {record} of {path} has the verdict '{excerpt(cell, 40)}'. Write normal or anomaly, or nothing."
        )
    return None if "?" in spelling else MEANINGS[word]


def _before_scoring(table: Table, verdict_column: int, likely: str | None) -> Table:
    """The input that a scored file was made from, so that each text is read as it was then."""
    names = [*map(fold, table.columns)]
    added = ADDED if "p value" in names else set()
    kept = [at for at, name in enumerate(names) if name not in added and at != verdict_column]
    columns = [table.columns[at] for at in kept]
    columns = [own if fold(own := name.removeprefix("input_")) in added else name for name in columns]
    is_json_log = likely == WHOLE and len(columns) > 1
    return replace(
        table,
        columns=columns,
        source=lambda: ([undefuse(row[at]) for at in kept] for row in table.rows()),
        text_column=WHOLE if is_json_log else table.text_column,
    )
