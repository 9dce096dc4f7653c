"""Where things are in a table as a person laid it out: its header, and its text column."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from tadl.messages import TadlError, excerpt

Row = list[Any]
TEXT_NAMES = {
    *("text", "texts", "body", "message", "content", "description", "comment", "comments", "review", "sentence"),
    *("document", "msg", "tweet", "utterance", "details", "vector", "embedding"),
    *("texte", "texto", "testo", "nachricht", "beschreibung", "mensaje"),
}
_NUMBER_OR_DATE = re.compile(r"[-\d.,:/ T]*\d")


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def fold(name: Any) -> str:
    """A name without the differences that people do not mean."""
    return " ".join(as_text(name).casefold().replace("_", " ").split())


def filled(row: Row) -> int:
    """How many cells hold something."""
    return sum(bool(cell.strip()) if isinstance(cell, str) else cell is not None and cell == cell for cell in row)


def width(row: Row) -> int:
    return max((at + 1 for at, cell in enumerate(row) if filled([cell])), default=0)


def holds_name(row: Row, names: set[str]) -> bool:
    return any(fold(cell) in names for cell in row)


def find_header(path: Path, rows: list[Row], names: set[str], stated: bool | None) -> int | None:
    """The header's place among the first rows, below any titles; None if there is no header."""
    usual = Counter(map(filled, rows)).most_common(1)[0][0]
    # A title is narrower than the records. A header may leave its first cell, over an index, empty.
    first = next(at for at, row in enumerate(rows) if filled(row) + (not filled(row[:1])) >= usual)
    for at, row in enumerate(rows[: first + 6]):
        if holds_name(row, names) and (filled(row) >= usual or at == first):
            return at
    if stated:
        return first
    cells = [as_text(cell).strip() for cell in rows[first]]
    for column, cell in enumerate(cells):
        below = (fold(row[column]) for row in rows[first + 1 :] if column < len(row) and row != rows[first])
        if cell and (_NUMBER_OR_DATE.fullmatch(cell) or fold(cell) in below):
            return None  # a value, not a name
    if not _is_label_like(rows[first]):
        raise TadlError(
            f"Cannot tell whether this row of {path} is a header or a record: {excerpt(' | '.join(cells), 60)}. "
            "Add data.header=true or data.header=false."
        )
    return first


def find_text(path: Path, columns: list[str], rows: list[Row], label: str | None) -> int:
    """The column named text; else the only one with prose and a likely name; else the only one with prose."""
    others = [at for at, name in enumerate(columns) if not label or fold(name) != fold(label)]
    cells = {at: [text for row in rows if (text := as_text(row[at]).strip())] for at in others}
    used = [at for at in others if cells[at]]
    likely = [at for at in used if sum(map(_is_prose, cells[at])) > len(cells[at]) / 3] or used
    plain = [at for at in others if fold(columns[at]) == "text"]
    fullest = max((len(cells[at]) for at in likely), default=0)
    named = [at for at in likely if fold(columns[at]) in TEXT_NAMES and len(cells[at]) > fullest / 2]
    candidates = plain or named or likely
    if len(candidates) != 1:
        listed = ", ".join(excerpt(columns[at], 40) for at in (likely or others)[:20])
        raise TadlError(f"Which column of {path} holds the text? Set data.text_column to one of: {listed}.")
    return candidates[0]


def _is_label_like(row: Row) -> bool:
    return all(len(as_text(cell).split()) <= (2 if filled(row) == 1 else 5) for cell in row)


def _is_prose(text: str) -> bool:
    """Three words or more, or a long run in a script that has no spaces."""
    unspaced = len(text) > 8 and not text.isascii() and " " not in text
    return unspaced or len(re.findall(r"[^\W\d]{2,}\W*(?:\s|$)", text[:200])) > 2
