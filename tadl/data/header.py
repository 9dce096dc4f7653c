"""Which row of a table is its header. A record taken for one would be lost, so without evidence tadl asks."""

import re
from collections import Counter
from pathlib import Path

from tadl.data.layout import TEXT_NAMES, Row, as_text, filled, fold, holds_name
from tadl.messages import TadlError, excerpt

COLUMN_NAMES = TEXT_NAMES | {
    *("id", "date", "time", "timestamp", "label", "class", "category", "type", "kind", "name", "subject", "title"),
    *("summary", "feedback", "question", "query", "answer", "intent", "ticket", "prompt", "response", "messages"),
}
TITLE_ROWS = 6  # how far below the first full row a header is still looked for
_NUMBER_OR_DATE = re.compile(r"[-\d.,:/ T]*\d")
_DIGIT = re.compile(r"\d")
_MOST_WORDS = 5  # in a column's name, or in an id or date


def find_header(path: Path, rows: list[Row], stated: bool | int | None, named: set[str], known: set[str]) -> int | None:
    """The header's place among the first rows, none of which is blank; None if there is no header.

    `named` are the columns that the user named for this file, and `known` those of an earlier one.
    """
    if stated is False:
        return None
    if stated is not None and stated is not True:
        if stated > len(rows):
            raise TadlError(f"data.header={stated} is past the first {len(rows)} rows of {path}. Lower it.")
        return stated - 1
    usual = Counter(map(filled, rows)).most_common(1)[0][0]
    first_full = next(at for at, row in enumerate(rows) if filled(row) >= usual)
    top = rows[: first_full + TITLE_ROWS]
    for at, row in enumerate(top):
        if holds_name(row, named) and filled(row) >= min(2, usual):
            return at

    headers = [at for at in range(len(top)) if _is_header(rows[at], rows[at + 1 :], usual, COLUMN_NAMES | known)]
    best = max(headers, key=lambda at: filled(rows[at]), default=None)
    if best is not None and _are_titles(rows, best, headers[0], stated, known):
        return best
    if stated or (headers and headers[0] <= first_full):
        return next(at for at, row in enumerate(rows) if filled(row) >= min(2, usual)) if stated else headers[0]
    if not headers and first_full == 0 and usual > 1 and _is_record(rows[0], rows[1:]):
        return None
    raise TadlError(
        f"Cannot tell whether this row of {path} is a header or a record: "
        f"{excerpt(' | '.join(map(as_text, rows[first_full])), 60)}. "
        "Add data.header=true or data.header=false, or the header's row number, as in data.header=2."
    )


def _is_header(row: Row, below: list[Row], usual: int, names: set[str]) -> bool:
    cells = [as_text(cell).strip() for cell in row]
    if filled(row) < min(2, usual) - (not filled(row[:1])) or any(map(_NUMBER_OR_DATE.fullmatch, cells)):
        return False
    if usual == 1 and len(row) == 1:
        return holds_name(row, names) or ("_" in cells[0] and cells[0].isidentifier())
    is_short = all(len(cell.split()) <= _MOST_WORDS for cell in cells)
    return _heads_numbers(row, below) or (holds_name(row, names) and is_short and not _is_record(row, below))


def _are_titles(rows: list[Row], header: int, first_header: int, stated: bool | None, known: set[str]) -> bool:
    """Whether the rows above a header are no records, and no header themselves."""
    row, is_narrower = rows[header], all(filled(above) < filled(rows[header]) for above in rows[:header])
    if is_narrower and header == first_header:
        return True
    is_certain = holds_name(row, COLUMN_NAMES | known) and _heads_numbers(row, rows[header + 1 :])
    is_only_text = filled(row) == 1 and holds_name(row, {"text", *known}) and header == first_header
    return (is_certain and is_narrower) or (not stated and (is_certain or is_only_text))


def _heads_numbers(row: Row, below: list[Row]) -> bool:
    """Whether a word stands above a column of numbers, ids or dates."""
    for column, cell in enumerate(map(as_text, row)):
        values = [value for value in _column(column, row, below) if value]
        is_word = cell.strip() and not _DIGIT.search(cell)
        if is_word and values and all(_DIGIT.search(value) and len(value.split()) <= _MOST_WORDS for value in values):
            return True
    return False


def _is_record(row: Row, below: list[Row]) -> bool:
    """Whether a cell is a number or a date, or comes again in its column."""
    cells = [(column, as_text(cell).strip()) for column, cell in enumerate(row) if filled([cell])]
    return any(
        _NUMBER_OR_DATE.fullmatch(cell) or fold(cell) in map(fold, _column(column, row, below))
        for column, cell in cells
    )


def _column(column: int, header: Row, rows: list[Row]) -> list[str]:
    return [as_text(row[column]).strip() for row in rows if column < len(row) and row != header]
