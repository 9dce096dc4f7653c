"""The output of `tadl score`: the input's rows, with the columns of the assessment added."""

import math
from collections.abc import Iterator
from pathlib import Path

from tadl.calibration.assessment import Assessment
from tadl.data.layout import Row, fold
from tadl.data.table import Table
from tadl.data.writer import write_rows
from tadl.messages import TadlError, log

ADDED = {"score": "float64", "p_value": "float64", "anomaly": "int8", "reason": "string"}  # with their Arrow types


def write_scored(path: Path, table: Table, found: Assessment, wanted: set[int]) -> dict[int, str]:
    """Returns the texts of the `wanted` rows, which saves reading the file once more."""
    texts = {}

    def rows() -> Iterator[Row]:
        count = 0
        # A log that is still being written may have grown, and its new rows are left out.
        for number, row in zip(range(len(found.scores)), table.rows(), strict=False):
            if number in wanted:
                texts[number] = table.text_of(row)
            count += 1
            yield [*row, *_added_cells(found, number), *_category_cell(found, number)]
        if count < len(found.scores):
            raise TadlError(f"{table.path} changed while it was being scored. Run the command again.")

    own_types = table.schema.types if table.schema else [None] * len(table.columns)
    added = ADDED if found.categories is None else ADDED | {"category": "string"}
    write_rows(path, [*_own_columns(table, added), *added], rows(), [*own_types, *added.values()])
    return texts


def _added_cells(found: Assessment, row: int) -> Row:
    score = float(found.scores[row])
    if math.isnan(score):
        return [None, None, None, None]
    if found.calibration is None:
        return [score, None, None, None]
    return [score, float(found.p_values[row]), int(found.flags[row]), found.reasons[row] or None]


def _category_cell(found: Assessment, row: int) -> Row:
    if found.categories is None:
        return []
    return [None if found.categories[row] is None else str(found.categories[row])]


def _own_columns(table: Table, added: dict[str, str]) -> list[str]:
    """The added columns keep their names, so an input column that has one of them gets a prefix."""
    names = list(table.columns)
    for position, name in enumerate(table.columns):
        if fold(name) in map(fold, added):
            while names[position] in table.columns:
                names[position] = f"input_{names[position]}"
            log.info(f"The input's column {name} is kept as {names[position]}.")
    return names
