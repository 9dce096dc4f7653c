"""Which row of a table is its header. A record taken for one would be lost, so without evidence tadl asks."""

import re
from collections import Counter
from pathlib import Path

from tadl.data.layout import TEXT_NAMES, Row, as_text, filled, fold, holds_name, width
from tadl.messages import TadlError, excerpt

COLUMN_NAMES = TEXT_NAMES | {
    *("id", "date", "time", "timestamp", "label", "class", "category", "type", "kind", "name", "subject", "title"),
    *("summary", "feedback", "question", "query", "answer", "intent", "ticket", "prompt", "response", "messages"),
    *("complaint", "issue", "note", "notes", "remark"),
}
TITLE_ROWS = 6  # how far below the first full row a header is still looked for
_NUMBER_OR_DATE = re.compile(r"[-\d.,:/ T]*\d")
_TEXT_OF_SOMETHING = re.compile(r"\w+ (text|body|description|content)")
_DIGIT = re.compile(r"\d")
_MOST_WORDS = 3  # in a column's name
_MOSTLY_FILLED = 0.75  # the share of its cells that a column of numbers must fill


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

    names = COLUMN_NAMES | known
    headers = [at for at in range(len(top)) if _is_header(rows[at], rows[at + 1 :], usual, names)]
    if stated:
        return _below_titles(rows, headers, usual)
    best = max(headers, key=lambda at: filled(rows[at]), default=None)
    if best is not None and _are_titles(rows, best, headers[0], known):
        return best
    if headers and headers[0] == 0:
        return 0
    if not headers and usual > 1 and _is_record(rows[0], rows[1:], names):
        return None
    raise TadlError(
        f"Cannot tell whether this row of {path} is a header or a record: "
        f"{excerpt(' | '.join(map(as_text, rows[first_full])), 60)}. "
        "Add data.header=true or data.header=false, or the header's row number, as in data.header=2."
    )


def _below_titles(rows: list[Row], headers: list[int], usual: int) -> int:
    """For data.header=true: the first row, unless it is a single cell above a wider table."""
    at = next((at for at, row in enumerate(rows) if width(row) > 1), 0)
    is_padded = len(rows[0]) > 1  # and so may be a header that names only its first column
    return at if usual > 1 and (at in headers or not is_padded) else 0


def _is_header(row: Row, below: list[Row], usual: int, names: set[str]) -> bool:
    cells = [as_text(cell).strip() for cell in row]
    unnamed_index = not cells[0]  # as pandas writes it
    if filled(row) + unnamed_index < min(2, usual) or any(map(_NUMBER_OR_DATE.fullmatch, cells)):
        return False
    if usual == 1 and len(row) == 1:
        return holds_name(row, names) or bool(_TEXT_OF_SOMETHING.fullmatch(fold(cells[0])))
    signs = holds_name(row, names), _heads_numbers(row, below), _is_short(row) and not _recurs_below(row, below)
    return sum(signs) >= 2


def _are_titles(rows: list[Row], at: int, first_header: int, known: set[str]) -> bool:
    """Whether the rows above a header are no records, and no header themselves."""
    row, above = rows[at], rows[:at]
    if at == first_header and all(width(each) == 1 < width(row) for each in above):
        return True
    if width(row) == 1:
        return at == first_header == 1 and holds_name(row, {"text", *known})
    return holds_name(row, COLUMN_NAMES | known) and _heads_numbers(row, rows[at + 1 :]) and _is_short(row)


def _is_short(row: Row) -> bool:
    return all(len(as_text(cell).split()) <= _MOST_WORDS for cell in row)


def _heads_numbers(row: Row, below: list[Row]) -> bool:
    """Whether a word stands above a column of numbers, ids or dates, or nothing above pandas' index."""
    if not filled(row[:1]) and _column(0, row, below)[:2] == ["0", "1"]:
        return True
    words = [column for column, cell in enumerate(row) if filled([cell]) and not _DIGIT.search(as_text(cell))]
    return any(_are_numbers(_column(column, row, below)) for column in words)


def _is_record(row: Row, below: list[Row], names: set[str]) -> bool:
    """Whether a row has a number above numbers, or no name and a value that comes again."""
    numbers = [column for column, cell in enumerate(row) if _is_number(as_text(cell).strip())]
    is_numbered = any(_are_numbers(_column(column, row, below)) for column in numbers)
    return is_numbered or (_recurs_below(row, below) and not holds_name(row, names))


def _recurs_below(row: Row, below: list[Row]) -> bool:
    """Whether a cell comes again in its column, as a category does and a name does not."""
    return any(filled([cell]) and as_text(cell).strip() in _column(at, row, below) for at, cell in enumerate(row))


def _are_numbers(values: list[str]) -> bool:
    present = [value for value in values if value]
    return len(present) > _MOSTLY_FILLED * len(values) and all(map(_is_number, present))


def _is_number(value: str) -> bool:
    """One word with a digit, such as HELP-7, or several that are mostly digits, such as a date and time."""
    digits = len(_DIGIT.findall(value))
    return digits > 0 and (len(value.split()) == 1 or 3 * digits > len(value))


def _column(column: int, header: Row, rows: list[Row]) -> list[str]:
    return [as_text(row[column]).strip() if column < len(row) else "" for row in rows if row != header]
