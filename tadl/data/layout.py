"""The cells and column names of a table as a person laid it out, and which column holds its text."""

import json
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

from tadl.messages import TadlError, excerpt

Row = list[Any]
TEXT_NAMES = {
    *("text", "texts", "body", "message", "content", "description", "comment", "comments", "review", "sentence"),
    *("document", "msg", "tweet", "utterance", "details", "vector", "embedding", "messages", "conversations"),
    *("texte", "texto", "testo", "nachricht", "beschreibung", "mensaje"),
}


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
    return " ".join(unicodedata.normalize("NFKC", as_text(name)).casefold().replace("_", " ").split())


def filled(row: Row) -> int:
    """How many cells hold something."""
    return sum(bool(cell.strip()) if isinstance(cell, str) else cell is not None and cell == cell for cell in row)


def width(row: Row) -> int:
    return max((at + 1 for at, cell in enumerate(row) if filled([cell])), default=0)


def holds_name(row: Row, names: set[str]) -> bool:
    return any(fold(cell) in names for cell in row)


def distinct_names(names: list[str]) -> list[str]:
    """A repeated name gets a number, as pandas gives it: Comment, Comment.1, Comment.2."""
    taken, repeats, distinct = set(names), Counter[str](), []
    for name in names:
        new = name
        while repeats[name] and new in taken:
            new = f"{name}.{repeats[name]}"
            repeats[name] += 1
        repeats[name] = max(1, repeats[name])
        taken.add(new)
        distinct.append(new)
    return distinct


def find_text(path: Path, columns: list[str], rows: list[Row], labels: list[str]) -> int:
    """The column named text; else the only one with prose and a likely name; else the only one with prose."""
    others = [at for at, name in enumerate(columns) if fold(name) not in map(fold, labels)]
    if not others:
        raise TadlError(f"{path} has only its label column. Add a column of texts.")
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


def _is_prose(text: str) -> bool:
    """Three words or more, or a long run in a script that has no spaces."""
    unspaced = len(text) > 8 and not text.isascii() and " " not in text
    return unspaced or len(re.findall(r"[^\W\d]{2,}\W*(?:\s|$)", text[:200])) > 2
