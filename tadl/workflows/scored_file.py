"""The output of `tadl score`: the input's rows, with the columns of the assessment added."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tadl.batch import chunks
from tadl.calibration.assessment import Assessment
from tadl.data.layout import Row, fold
from tadl.data.table import Table
from tadl.data.writer import write_json_lines, write_rows
from tadl.messages import TadlError, log

ARROW_TYPES = {"score": "float64", "p_value": "float64", "anomaly": "int8", "group": "int64", "copies": "int64"}


def write_scored(
    out: Path | BinaryIO, table: Table, found: Assessment, extras: dict[str, np.ndarray], wanted: set[int]
) -> dict[int, str]:
    """Returns the texts of the `wanted` rows, which saves reading the file once more."""
    texts = {}

    def rows() -> Iterator[Row]:
        count = 0
        parts = (added_columns(found, extras, part).values() for part in chunks(len(found.scores)))
        added_cells = (cells for columns in parts for cells in zip(*columns, strict=True))
        # A log that is still being written may have grown, and its new rows are left out.
        for count, (cells, row) in enumerate(zip(added_cells, table.rows(), strict=False), 1):
            if count - 1 in wanted:
                texts[count - 1] = table.text_of(row)
            yield [*row, *cells]
        if count < len(found.scores):
            raise TadlError(f"{table.path} changed while it was being scored. Run the command again.")

    added = list(added_columns(found, extras, slice(0)))
    names = output_names(table.columns, added)
    for name, new_name in zip(table.columns, names, strict=False):
        if name != new_name:
            log.info(f"The input's column {name} is kept as {new_name}.")
    if isinstance(out, Path):
        own_types = table.schema.types if table.schema else [None] * len(table.columns)
        write_rows(out, names, rows(), [*own_types, *(ARROW_TYPES.get(name, "string") for name in added)])
    else:
        write_json_lines(out, names, rows())
    return texts


def added_columns(found: Assessment, extras: dict[str, np.ndarray], rows: slice = slice(None)) -> dict[str, list[Any]]:
    """In the `extras`, 0 or None stands for an empty cell."""
    has_score, has_p_value = ~np.isnan(found.scores[rows]), ~np.isnan(found.p_values[rows])
    columns = {
        "score": _cells(found.scores[rows], has_score),
        "p_value": _cells(found.p_values[rows], has_p_value),
        "anomaly": _cells(found.flags[rows].astype(int), has_p_value),
        "reason": _cells(found.reasons[rows], found.flags[rows]),
    }
    if found.categories is not None:
        columns["category"] = [None if name is None else str(name) for name in found.categories[rows]]
    return columns | {name: _cells(values[rows], values[rows].astype(bool)) for name, values in extras.items()}


def _cells(values: np.ndarray, is_filled: np.ndarray) -> list[Any]:
    cells = values.astype(object)
    cells[~is_filled] = None
    return cells.tolist()


def output_names(columns: list[str], added: Iterable[str]) -> list[str]:
    """The added columns keep their names, so an input column that has one of them gets a prefix."""
    names, taken = list(columns), {*map(fold, added)}
    for position, name in enumerate(columns):
        while fold(name) in taken and names[position] in columns:
            names[position] = f"input_{names[position]}"
    return [*names, *added]
