"""The one reader: any ordinary file or folder as a table of records with a text column."""

import atexit
import os
import re
import shutil
import stat
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from tadl.component import checked
from tadl.data import delimited, formats
from tadl.data.delimited import NO_SEPARATOR
from tadl.data.formats import head
from tadl.data.header import find_header
from tadl.data.layout import TEXT_NAMES, Row, as_text, filled, find_text, fold, holds_name, width
from tadl.data.lines import encoding_of, lines
from tadl.messages import TadlError, excerpt, log, unknown
from tadl.text import MAX_CHARACTERS

_WORKBOOKS = {"xlsx", "xlsm", "xls", "xlsb", "ods"}
_UNREADABLE = {"gz", "zip", "bz2", "xz", "zst", "7z", "pdf", "doc", "docx", "pkl", "numbers"}
_PROSE_PUNCTUATION = re.compile(r"\w, \w+ \w+ \w")
_SEPARATORS = re.compile(r"[,;\t|]")


@dataclass
class Table:
    path: Path
    columns: list[str]
    source: Callable[[], Iterator[Row]]
    schema: Any = None  # of a Parquet file
    has_header: bool = True
    text: int = 0  # the text column

    def rows(self) -> Iterator[Row]:
        """The records, from the start."""
        characters = 0
        with _reading(self.path):
            for number, row in enumerate(self.source(), 1):
                if filled(row[len(self.columns) :]):
                    raise TadlError(
                        f"Record {number} of {self.path} ({excerpt(' '.join(map(as_text, row)), 50)}) has more "
                        f"cells than the header's {len(self.columns)}. Put quotes round texts that hold the separator."
                    )
                lengths = [len(cell) for cell in row if isinstance(cell, str)]
                if max(lengths, default=0) > MAX_CHARACTERS:
                    raise TadlError(f"Record {number} of {self.path} is over {MAX_CHARACTERS:,} characters. Split it.")
                formats.require_few_cells(self.path, characters := characters + sum(lengths))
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


@dataclass
class _Layout:
    """What is known of a table's header before it is read."""

    header: bool | int | None
    named: set[str]  # the columns that the user named
    known: set[str]  # the text column of an earlier file

    @property
    def text_names(self) -> set[str]:
        return TEXT_NAMES | self.named | self.known


def path_of(data: dict[str, Any]) -> Path:
    return _standard_input() if data["path"] == "-" else Path(data["path"]).expanduser()


def open_table(data: dict[str, Any], likely: str | None = None) -> Table:
    """`data` holds the settings of configs/data/file.yaml. `likely` names the text column of an earlier file."""
    path = path_of(data)
    if not path.exists():
        raise TadlError(f"There is no file or folder {path}. Check the path.")
    layout = _Layout(
        header=checked("data.header", data["header"], PositiveInt if type(data["header"]) is int else bool | None),
        named={fold(name) for name in (data["text_column"], data["label_column"]) if name},
        known={fold(likely)} if likely else set(),
    )
    with _reading(path):
        table = _open(path, data, layout)
    sample = head(table.rows(), 1000)
    if not sample:
        raise TadlError(f"{path} holds no records. Give a file with a text in each row.")
    chosen = data["text_column"] or (likely if likely and fold(likely) in map(fold, table.columns) else None)
    table.text = table.column(chosen) if chosen else find_text(path, table.columns, sample, data["label_column"])
    if len(table.columns) > 1 and not data["text_column"]:
        log.info(f"Text column of {path.name}: {excerpt(table.columns[table.text])}")
    return table


def _open(path: Path, data: dict[str, Any], layout: _Layout) -> Table:
    kind = data["format"] or path.suffix.lower().lstrip(".")
    if path.is_dir():
        return Table(path, ["file", "folder", "text"], lambda: formats.files(path, data["encoding"]))
    if kind in _UNREADABLE:
        raise TadlError(f"tadl does not read .{kind} files. Unpack {path.name}, or export its text as CSV.")
    if kind == "npy":
        return Table(path, ["vector"], lambda: formats.matrix(path))
    if kind in ("parquet", "pq"):
        schema = formats.parquet_schema(path)
        return Table(path, schema.names, lambda: formats.parquet_rows(path), schema)
    if kind in _WORKBOOKS:
        sheet = _choose_sheet(path, data["sheet"], layout.text_names)
        return _with_header(path, lambda: formats.sheets(path)[sheet], layout, is_sheet=True)
    encoding = data["encoding"] or encoding_of(path)
    if not data["encoding"] and not encoding.lower().startswith("utf"):
        log.info(f"Reading {path.name} as {encoding}. If its accents look wrong, set data.encoding.")
    is_json = kind in ("jsonl", "ndjson", "json")  # which may be one very long line
    start = [] if is_json else [line[:5000] for line in head(filter(str.strip, lines(path, encoding)), 60)]
    if is_json or (not kind and "".join(start).lstrip().startswith('{"')):
        records = partial(formats.json_records, path, encoding, line_by_line=kind in ("jsonl", "ndjson"))
        keys = list({key: None for record in records() for key in record})
        return Table(path, keys, lambda: ([*map(record.get, keys)] for record in records()))
    if kind in ("csv", "tsv") or (kind != "lines" and _starts_with_header(start, data, layout)):
        return _delimited(path, encoding, data, layout, start)

    def texts() -> Iterator[Row]:
        filled_lines = filter(str.strip, lines(path, encoding))
        return ([line.rstrip("\r\n")] for line in islice(filled_lines, int(layout.header or 0), None))

    return Table(path, ["text"], texts)


def _starts_with_header(start: list[str], data: dict[str, Any], layout: _Layout) -> bool:
    """Whether a file whose name does not say so is a table. If not, each line is a text."""
    if layout.header or data["separator"] or layout.named - {"text"}:
        return True
    if layout.header is False or not start or not _names_text(start[0], layout):
        return False
    separators = set(_SEPARATORS.findall(start[0]))  # "Sorry, text, not call" is a first text, not three columns
    return not separators or any(separator in line for separator in separators for line in start[1:2] or start)


def _names_text(line: str, layout: _Layout) -> bool:
    return holds_name(_SEPARATORS.split(line.replace('"', "")), layout.text_names)


def _delimited(path: Path, encoding: str, data: dict[str, Any], layout: _Layout, start: list[str]) -> Table:
    quoted = checked("data.quoted", data["quoted"], bool | None)
    # A header shows the separator best, but a record can hold a name too.
    headers = [line for line in start[:10] if _names_text(line, layout) and not _PROSE_PUNCTUATION.search(line)]
    separator = (data["separator"] or delimited.sniff_separator(headers[:1] or start)).replace("\\t", "\t")
    one_column = "\t" if (data["format"] or path.suffix.lower()[1:]) == "tsv" else NO_SEPARATOR
    if len(separator) != 1:
        raise TadlError(f"data.separator={separator} is not one character.")

    def table(separator: str, report: bool = True) -> Table:
        # These two kinds are often written with no quoting at all.
        may_be_bare = quoted is None and separator in ("\t", NO_SEPARATOR)
        is_bare = may_be_bare and not delimited.is_well_quoted(path, encoding, separator)
        rows = partial(delimited.rows, path, encoding, separator, False if is_bare else quoted)
        return _with_header(path, rows, layout, report=report)

    # In a file of one column, commas and the like are only punctuation.
    if not any(separator in line for line in headers[:1] or start):
        return table(one_column)
    split = table(separator, report=False)
    if separator != "\t" and split.has_header and len(split.columns) == 1:
        return table(one_column)
    if not split.has_header and not data["separator"] and len({*map(len, head(split.source()))}) > 1:
        raise TadlError(
            f"The lines of {path} differ in their number of cells. If each line is one text, set data.format=lines. "
            f"If not, set data.separator='{separator}'."
        )
    return table(separator)


def _with_header(
    path: Path, source: Callable[[], Iterator[Row]], layout: _Layout, is_sheet: bool = False, report: bool = True
) -> Table:
    def rows() -> Iterator[Row]:
        """A blank row is no record, but "" alone in a line is how a CSV writer gives an empty text."""
        return (row for row in source() if filled(row) or (row == [""] and not is_sheet))

    sample = head(filter(filled, source()))
    at = find_header(path, sample, layout.header, layout.named, layout.known) if sample else None
    if at is None:
        count = max(map(width, sample), default=1)
        columns = [f"column{number}" for number in range(1, count + 1)] if count > 1 else ["text"]
        return Table(path, columns, rows, has_header=False)
    header = sample[at]
    if at and report:
        log.info(f"Passed over {at} row(s) above the header of {path.name}. If they are records, set data.header.")
    widest = max(map(width, sample[at:]))
    count = widest if is_sheet else min(widest, len(header))  # in a sheet, no text is split by mistake
    columns = [*map(as_text, header), *[""] * count][:count]

    def records() -> Iterator[Row]:
        below = rows()
        deque(islice(filter(filled, below), at + 1), maxlen=0)
        # Files joined end to end repeat their header. In a single column, that may as well be a text.
        return (row for row in below if row != header or count == 1)

    return Table(path, columns, records)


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
    with suppress(OSError):  # a file that is redirected here keeps its privacy
        if stat.S_ISREG(mode := os.fstat(sys.stdin.fileno()).st_mode):
            (folder / "stdin").chmod(stat.S_IMODE(mode) | stat.S_IRUSR)
    return folder / "stdin"
