"""The one reader: any ordinary file or folder as a table of records with a text column."""

import atexit
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from tadl.data import formats
from tadl.data.formats import Row, head
from tadl.messages import TadlError, excerpt, log, unknown
from tadl.text import MAX_CHARACTERS

TEXT_NAMES = {
    *(
        "text",
        "texts",
        "body",
        "message",
        "content",
        "description",
        "comment",
        "comments",
        "review",
        "sentence",
    ),
    *("document", "msg", "tweet", "utterance", "details", "vector", "embedding"),
    *("texte", "texto", "testo", "nachricht", "beschreibung", "mensaje"),
}
_WORKBOOKS = {"xlsx", "xlsm", "xls", "xlsb", "ods"}
_UNREADABLE = {"gz", "zip", "bz2", "xz", "zst", "7z", "pdf", "doc", "docx", "pkl", "numbers"}
_NO_SEPARATOR = "\x1f"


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


@dataclass
class Table:
    path: Path
    columns: list[str]
    source: Callable[[], Iterator[Row]]
    schema: Any = None  # of a Parquet file
    text: int = 0  # the text column

    def rows(self) -> Iterator[Row]:
        """The records, from the start. A wholly blank row is none."""
        with _reading(self.path):
            filled = (row for row in self.source() if _filled(row))
            for number, row in enumerate(filled, 1):
                if _filled(row[len(self.columns) :]):
                    raise TadlError(
                        f"Record {number} of {self.path} ({excerpt(' '.join(map(as_text, row)), 50)}) has more "
                        f"cells than the header's {len(self.columns)}. Put quotes round texts that hold the separator."
                    )
                if any(isinstance(cell, str) and len(cell) > MAX_CHARACTERS for cell in row):
                    raise TadlError(f"Record {number} of {self.path} is over {MAX_CHARACTERS:,} characters. Split it.")
                yield row[: len(self.columns)] + [None] * (len(self.columns) - len(row))

    def text_of(self, row: Row) -> str:
        return as_text(row[self.text]).strip()

    def column(self, name: str) -> int:
        exact = [position for position, column in enumerate(self.columns) if column == name]
        matches = exact or [position for position, column in enumerate(self.columns) if fold(column) == fold(name)]
        if len(matches) > 1:
            raise TadlError(f"{self.path} has several columns named {name}. Rename all but one.")
        if not matches:
            raise unknown(f"column of {self.path.name}", name, self.columns)
        return matches[0]


def open_table(data: dict[str, Any], likely: str | None = None) -> Table:
    """`data` holds the settings of configs/data/file.yaml. `likely` names the text column of an earlier file."""
    path = _standard_input() if data["path"] == "-" else Path(data["path"]).expanduser()
    if not path.exists():
        raise TadlError(f"There is no file or folder {path}. Check the path.")
    named = {fold(name) for name in (data["text_column"], data["label_column"], likely) if name}
    with _reading(path):
        table = _open(path, data, TEXT_NAMES | named)
    sample = head(table.rows(), 1000)
    if not sample:
        raise TadlError(f"{path} holds no records. Give a file with a text in each row.")
    chosen = data["text_column"] or (likely if likely and fold(likely) in map(fold, table.columns) else None)
    table.text = table.column(chosen) if chosen else _find_text(table, sample, data["label_column"])
    if len(table.columns) > 1 and not data["text_column"]:
        log.info(f"Text column of {path.name}: {excerpt(table.columns[table.text])}")
    return table


def _open(path: Path, data: dict[str, Any], names: set[str]) -> Table:
    kind = data["format"] or path.suffix.lower().lstrip(".")
    if path.is_dir():
        return Table(path, ["file", "folder", "text"], lambda: formats.files(path, data["encoding"]))
    if kind in _UNREADABLE:
        raise TadlError(f"tadl does not read .{kind} files. Unpack {path.name}, or export its text as CSV.")
    if kind == "npy":
        return Table(path, ["vector"], lambda: formats.matrix(path))
    if kind in ("parquet", "pq"):
        schema = formats.parquet(path)[0]
        return Table(path, schema.names, lambda: formats.parquet(path)[1], schema)
    if kind in _WORKBOOKS:
        sheet = _choose_sheet(path, data["sheet"], names)
        return _with_header(path, lambda: formats.sheets(path)[sheet], names, data["header"])
    encoding = data["encoding"] or formats.encoding_of(path)
    if not data["encoding"] and not encoding.lower().startswith("utf"):
        log.info(f"Reading {path.name} as {encoding}. If its accents look wrong, set data.encoding.")
    start = [line[:5000] for line in head((line for line in formats.lines(path, encoding) if line.strip()), 60)]
    if kind in ("jsonl", "ndjson", "json") or (not kind and "".join(start).lstrip().startswith('{"')):
        keys = list({key: None for record in formats.json_records(path, encoding) for key in record})
        return Table(path, keys, lambda: ([*map(each.get, keys)] for each in formats.json_records(path, encoding)))
    # Any other file is a text a line, unless it starts with a header.
    headers = [line for line in start[:10] if _names_in(re.split(r"[,;\t|]", line.replace('"', "")), names)]
    has_header = kind != "lines" and (data["header"] or data["text_column"] or headers[:1] == start[:1] != [])
    if kind not in ("csv", "tsv") and not has_header:
        return Table(path, ["text"], lambda: ([line.rstrip("\r\n")] for line in formats.lines(path, encoding)))
    return _delimited(path, encoding, data, names, headers[:1] or start)


def _delimited(path: Path, encoding: str, data: dict[str, Any], names: set[str], sample: list[str]) -> Table:
    def table(separator: str, quoted: bool) -> Table:
        return _with_header(path, lambda: formats.delimited(path, encoding, separator, quoted), names, data["header"])

    separator = (data["separator"] or formats.sniff_separator(sample)).replace("\\t", "\t")
    if len(separator) != 1:
        raise TadlError(f"data.separator={separator} is not one character.")
    if not any(separator in line for line in sample) or _one_column(path, encoding, separator, names):
        separator = _NO_SEPARATOR
    try:
        found = table(separator, quoted=True)
        if separator in ("\t", _NO_SEPARATOR):
            sum(1 for _ in found.source())
        return found
    except formats.BadQuoting:
        if separator not in ("\t", _NO_SEPARATOR):
            raise
        return table(separator, quoted=False)  # such files are often written with no quoting at all


def _one_column(path: Path, encoding: str, separator: str, names: set[str]) -> bool:
    """Whether the separator is only punctuation in the texts: the first line and many others lack it."""
    counts = [line.count(separator) for line in head(line for line in formats.lines(path, encoding) if line.strip())]
    return (
        counts[0] == 0
        and Counter(counts).most_common(1)[0][0] == 0
        and counts.count(0) > 10
        and not any(
            _names_in(line.split(separator), names) and separator in line
            for line in head(formats.lines(path, encoding), 20)
        )
    )


def _with_header(path: Path, source: Callable[[], Iterator[Row]], names: set[str], header: bool | None) -> Table:
    def filled() -> Iterator[Row]:
        return (row for row in source() if _filled(row))

    sample = head(filled())
    if not sample:
        return Table(path, ["text"], filled)
    at = None if header is False else _find_header(path, sample, names, header)
    width = max(_width(row) for row in sample[at or 0 :][: None if at is None or path.suffix[1:] in _WORKBOOKS else 1])
    if at is None:
        return Table(path, [f"column{number}" for number in range(1, width + 1)] if width > 1 else ["text"], filled)
    title = sample[at]
    columns = [as_text(cell) for cell in title] + [""] * (width - len(title))
    # Files joined end to end repeat their header.
    return Table(path, columns, lambda: (row for row in islice(filled(), at + 1, None) if row != title))


def _find_header(path: Path, sample: list[Row], names: set[str], stated: bool | None) -> int | None:
    """The header's place among the first rows, below any titles; None if there is no header."""
    usual = Counter(map(_filled, sample)).most_common(1)[0][0]
    wide = [
        at for at, row in enumerate(sample[:30]) if _filled(row) >= usual or _width(row) > 1 < usual < _filled(row) + 2
    ]
    at = wide[0] if wide else 0
    named = [
        number for number, row in enumerate(sample[: at + 6]) if _names_in(row, names) and _filled(row) >= min(2, usual)
    ]
    if named or stated:
        return named[0] if named else at
    cells = [as_text(cell).strip() for cell in sample[at]]
    below = [{fold(row[column]) for row in sample[at + 1 :] if column < len(row)} for column in range(len(cells))]
    if any(
        re.fullmatch(r"[-\d.,:/ T]*\d", cell) or fold(cell) in seen
        for cell, seen in zip(cells, below, strict=True)
        if cell
    ):
        return None
    if max(len(cell.split()) for cell in cells) > (2 if usual == 1 else 5):
        raise TadlError(
            f"Cannot tell whether this row of {path} is a header or a record: {excerpt(' | '.join(cells), 60)}. "
            "Add data.header=true or data.header=false."
        )
    return at


def _find_text(table: Table, sample: list[Row], label: str | None) -> int:
    others = [at for at, name in enumerate(table.columns) if not label or fold(name) != fold(label)]
    cells = {at: [text for row in sample if (text := as_text(row[at]).strip())] for at in others}
    filled = [at for at in others if cells[at]]
    wordy = [at for at in filled if sum(map(_is_prose, cells[at])) > len(cells[at]) / 3]
    plain = [at for at in others if fold(table.columns[at]) == "text"]
    named = [at for at in wordy or filled if fold(table.columns[at]) in TEXT_NAMES]
    candidates = plain or named or wordy or filled
    if len(candidates) != 1:
        listed = ", ".join(excerpt(table.columns[at], 40) for at in (wordy or filled or others)[:20])
        raise TadlError(f"Which column of {table.path} holds the text? Set data.text_column to one of: {listed}.")
    return candidates[0]


def _choose_sheet(path: Path, name: str | None, names: set[str]) -> str:
    starts = {sheet: head(filter(_filled, rows), 30) for sheet, rows in formats.sheets(path).items()}
    if name is not None:
        if matches := [sheet for sheet in starts if fold(sheet) == fold(name)]:
            return matches[0]
        raise unknown("sheet", name, starts)
    filled = [sheet for sheet, rows in starts.items() if len(rows) > 1] or list(starts)[:1]
    likely = [sheet for sheet in filled if any(_names_in(row, names) for row in starts[sheet])] or filled
    if len(likely) != 1:
        raise TadlError(f"{path} has several sheets. Set data.sheet to one of: {', '.join(likely)}.")
    return likely[0]


def _is_prose(text: str) -> bool:
    return len(re.findall(r"[^\W\d]{2,}\W*(?:\s|$)", text[:200])) > 2 or (
        len(text) > 8 and not text.isascii() and " " not in text
    )


def _names_in(row: Row, names: set[str]) -> bool:
    return any(fold(cell) in names for cell in row)


def _filled(row: Row) -> int:
    return sum(cell is not None and cell == cell and not (isinstance(cell, str) and not cell.strip()) for cell in row)


def _width(row: Row) -> int:
    return max((at + 1 for at, cell in enumerate(row) if _filled([cell])), default=0)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Each format's library has its own errors for a damaged file."""
    try:
        yield
    except TadlError:
        raise
    except Exception as error:
        raise TadlError(
            f"Cannot read {path} ({excerpt(error)}). Check that it opens, and is what its name says."
        ) from error


@cache
def _standard_input() -> Path:
    """Copied to a file, as it is read more than once."""
    folder = Path(tempfile.mkdtemp(prefix="tadl-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with (folder / "stdin").open("wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return folder / "stdin"
