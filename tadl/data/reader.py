"""The one reader: any ordinary file or folder as a table of records with a text column."""

import atexit
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from tadl.data import formats
from tadl.data.formats import head
from tadl.data.layout import TEXT_NAMES, Row, as_text, filled, find_header, find_text, fold, holds_name, width
from tadl.messages import TadlError, excerpt, log, unknown
from tadl.text import MAX_CHARACTERS

_WORKBOOKS = {"xlsx", "xlsm", "xls", "xlsb", "ods"}
_UNREADABLE = {"gz", "zip", "bz2", "xz", "zst", "7z", "pdf", "doc", "docx", "pkl", "numbers"}
_NO_SEPARATOR = "\x1f"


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
            for number, row in enumerate(filter(filled, self.source()), 1):
                if filled(row[len(self.columns) :]):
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
    table.text = table.column(chosen) if chosen else find_text(path, table.columns, sample, data["label_column"])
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
    is_json = kind in ("jsonl", "ndjson", "json")  # which may be one very long line
    start = [] if is_json else [line[:5000] for line in head(filter(str.strip, formats.lines(path, encoding)), 60)]
    if is_json or (not kind and "".join(start).lstrip().startswith('{"')):
        keys = list({key: None for record in formats.json_records(path, encoding) for key in record})
        return Table(path, keys, lambda: ([*map(each.get, keys)] for each in formats.json_records(path, encoding)))
    # Any other file is a text a line, unless it starts with a header.
    headers = [line for line in start[:10] if holds_name(re.split(r"[,;\t|]", line.replace('"', "")), names)]
    has_header = kind != "lines" and (data["header"] or data["text_column"] or headers[:1] == start[:1] != [])
    if kind not in ("csv", "tsv") and not has_header:
        return Table(path, ["text"], lambda: ([line.rstrip("\r\n")] for line in formats.lines(path, encoding)))
    return _delimited(path, encoding, data, names, headers[:1] or start)


def _delimited(path: Path, encoding: str, data: dict[str, Any], names: set[str], sample: list[str]) -> Table:
    def table(separator: str, quoted: bool = True) -> Table:
        return _with_header(path, lambda: formats.delimited(path, encoding, separator, quoted), names, data["header"])

    separator = (data["separator"] or formats.sniff_separator(sample)).replace("\\t", "\t")
    if len(separator) != 1:
        raise TadlError(f"data.separator={separator} is not one character.")
    # In a file of one column, commas and the like are only punctuation.
    if not any(separator in line for line in sample) or (separator != "\t" and len(table(separator).columns) == 1):
        separator = _NO_SEPARATOR
    # These two kinds are often written with no quoting at all.
    unquoted = separator in ("\t", _NO_SEPARATOR) and not formats.is_well_quoted(path, encoding, separator)
    return table(separator, quoted=not unquoted)


def _with_header(path: Path, source: Callable[[], Iterator[Row]], names: set[str], header: bool | None) -> Table:
    def rows() -> Iterator[Row]:
        return filter(filled, source())

    sample = head(rows())
    at = find_header(path, sample, names, header) if sample and header is not False else None
    if at is None:
        count = max(map(width, sample), default=1)
        return Table(path, [f"column{number}" for number in range(1, count + 1)] if count > 1 else ["text"], rows)
    title = sample[at]
    # In a sheet, a cell beyond the header cannot be a text that was split by mistake.
    count = max(map(width, sample[at:])) if path.suffix.lower()[1:] in _WORKBOOKS else width(title)
    columns = [*map(as_text, title), *[""] * count][:count]
    # Files joined end to end repeat their header.
    return Table(path, columns, lambda: (row for row in islice(rows(), at + 1, None) if row != title))


def _choose_sheet(path: Path, name: str | None, names: set[str]) -> str:
    starts = {sheet: head(filter(filled, rows), 30) for sheet, rows in formats.sheets(path).items()}
    if name is not None:
        if matches := [sheet for sheet in starts if fold(sheet) == fold(name)]:
            return matches[0]
        raise unknown("sheet", name, starts)
    used = [sheet for sheet, rows in starts.items() if len(rows) > 1] or list(starts)[:1]
    likely = [sheet for sheet in used if any(holds_name(row, names) for row in starts[sheet])] or used
    if len(likely) != 1:
        raise TadlError(f"{path} has several sheets. Set data.sheet to one of: {', '.join(likely)}.")
    return likely[0]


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
