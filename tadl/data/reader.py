"""The one reader: any ordinary file or folder as a table of records with a text column."""

import atexit
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from tadl.component import checked
from tadl.data import delimited, folders, formats, mail, packed, traces
from tadl.data.delimited import NO_SEPARATOR
from tadl.data.formats import head
from tadl.data.layout import Row, filled, fold, holds_name
from tadl.data.lines import encoding_of, lines
from tadl.data.selection import PLAIN_LINE, WHOLE, choose_text, names_in
from tadl.data.table import Layout, Table, reading, with_header
from tadl.messages import TadlError, excerpt, log, unknown
from tadl.text.records import is_chat, is_log_record, parsed

SAMPLED_RECORDS = 1000  # that show which column holds the text
SNIFFED_LINES, SNIFFED_CHARACTERS = 60, 5000  # that show the separator, and how much of each is read
HEADER_LINES, SHEET_ROWS = 10, 30  # in which a header is looked for, as titles may stand above it
_WORKBOOKS = {"xlsx", "xlsm", "xls", "xlsb", "ods"}
_UNREADABLE = {"zip", "tar", "tgz", "zst", "7z", "pdf", "doc", "docx", "pkl", "numbers", "msg", "pst"}
_BINARY = {"npy", "parquet", "pq", *_WORKBOOKS}
_PROSE_PUNCTUATION = re.compile(r"\w, \w+ \w+ \w")
_SEPARATORS = re.compile(r"[,;\t|]")


def path_of(data: dict[str, Any]) -> Path:
    return _standard_input() if data["path"] == "-" else Path(data["path"]).expanduser()


def open_table(data: dict[str, Any], likely: str | None = None) -> Table:
    """`data` holds the settings of configs/data/file.yaml. `likely` names the text column of an earlier file."""
    return with_text(read_table(data, likely), data, likely)


def read_table(data: dict[str, Any], likely: str | None) -> Table:
    """With its columns, of which none is yet chosen as the text."""
    path = path_of(data)
    if not path.exists():
        raise TadlError(f"There is no file or folder {path}. Check the path.")
    layout = layout_of(data, likely)
    with reading(path):
        table = _open(path, data, layout)
    if table.titles:
        log.info(f"Rows passed over above the header of {path.name}: {table.titles}. If wrongly, set data.header.")
    return table


def with_text(table: Table, data: dict[str, Any], likely: str | None) -> Table:
    path, sample = table.path, head(table.rows(), SAMPLED_RECORDS)
    if not sample:
        raise TadlError(f"{path} holds no records. Give a file with a text in each row.")
    choose_text(table, data["text_column"], likely, sample, _labels(data))
    if len(table.columns) > 1 and not data["text_column"]:
        what = "each record's time, level, message and outcome" if table.text_column == WHOLE else table.text_column
        log.info(f"Text column of {path.name}: {excerpt(what)}")
    if any(is_chat(cell) for name, cell in zip(table.columns, sample[0], strict=True) if name == table.text_column):
        log.info(f"Of each chat in {path.name}, the user's turns are read.")
    return table


def layout_of(data: dict[str, Any], likely: str | None) -> Layout:
    return Layout(
        header=checked("data.header", data["header"], PositiveInt if type(data["header"]) is int else bool | None),
        named={*map(fold, [*names_in(data["text_column"]), *_labels(data)])},
        known={*map(fold, names_in(likely))},
    )


def _labels(data: dict[str, Any]) -> list[str]:
    return [data[key] for key in ("label_column", "category_column", "time_column") if data[key]]


def _open(path: Path, data: dict[str, Any], layout: Layout) -> Table:
    if path.is_dir():
        return folders.table_of(path, data["format"], data["encoding"])
    kind = data["format"] or packed.inner_name(path).suffix.lower().lstrip(".")
    if kind in _UNREADABLE or (kind in _BINARY and packed.is_packed(path)):
        ending = "".join(path.suffixes[-1 - packed.is_packed(path) :])
        raise TadlError(f"tadl does not read {ending} files. Unpack {path.name}, or export its text as CSV.")
    packed.require_modest(path)
    if kind in mail.KINDS or (not data["format"] and kind not in ("csv", "tsv") and mail.holds_mail(path)):
        return Table(path, mail.COLUMNS, partial(mail.rows, path), text_column=mail.TEXT)
    if kind == "npy":
        return Table(path, ["vector"], lambda: formats.matrix(path))
    if kind in ("parquet", "pq"):
        schema = formats.parquet_schema(path)
        return Table(path, schema.names, lambda: formats.parquet_rows(path), schema)
    if kind in _WORKBOOKS:
        sheet = _choose_sheet(path, data["sheet"], layout.text_names)
        return with_header(path, lambda: formats.sheets(path)[sheet], layout, is_sheet=True)
    encoding = data["encoding"] or encoding_of(path)
    if not data["encoding"] and not encoding.lower().startswith("utf"):
        log.info(f"Reading {path.name} as {encoding}. If its accents look wrong, set data.encoding.")
    is_json = kind in ("jsonl", "ndjson", "json")  # which may be one very long line
    start = (
        []
        if is_json
        else [line[:SNIFFED_CHARACTERS] for line in head(filter(str.strip, lines(path, encoding)), SNIFFED_LINES)]
    )
    if is_json:
        return _from_objects(path, partial(formats.json_records, path, encoding, line_by_line=kind != "json"), False)
    if kind not in ("csv", "tsv", "lines") and 2 * sum(line.startswith('{"') for line in start) > len(start):
        return _from_objects(path, partial(_json_log, path, encoding), True)
    if not kind and "".join(start).lstrip().startswith('{"'):
        return _from_objects(path, partial(formats.json_records, path, encoding, line_by_line=False), False)
    if kind in ("csv", "tsv") or (kind != "lines" and starts_with_header(start, data, layout)):
        return _delimited(path, encoding, data, layout, start)

    def texts() -> Iterator[Row]:
        filled_lines = islice(filter(str.strip, lines(path, encoding)), int(layout.header or 0), None)
        if kind == "lines":
            return ([line.rstrip("\r\n")] for line in filled_lines)
        return ([record] for record in traces.records(filled_lines))

    return Table(path, ["text"], texts)


def _from_objects(path: Path, objects: Callable[[], Iterator[dict[str, Any]]], may_be_log: bool) -> Table:
    keys = list({key: None for record in objects() for key in record})
    first = head(objects(), SNIFFED_LINES)
    is_log = 2 * sum(is_log_record(record, surely=not may_be_log) for record in first) > len(first)
    return Table(path, keys, lambda: ([*map(each.get, keys)] for each in objects()), text_column=WHOLE * is_log)


def _json_log(path: Path, encoding: str) -> Iterator[dict[str, Any]]:
    """A program that logs in JSON still prints a banner or a crash as plain lines."""
    for text in traces.records(lines(path, encoding)):
        yield record if isinstance(record := parsed(text.strip()), dict) else {PLAIN_LINE: text}


def starts_with_header(start: list[str], data: dict[str, Any], layout: Layout) -> bool:
    """Whether a file whose name does not say so is a table. If not, each line is a text."""
    if layout.header or data["separator"] or layout.named - {"text"}:
        return True
    headers = _header_lines(start, layout)
    if layout.named:  # "text" is also the name of the one column that lines make
        return bool(headers)
    return layout.header is None and bool(headers) and headers[0] == start[0]


def _header_lines(start: list[str], layout: Layout) -> list[str]:
    """The first lines that name a text column. "Sorry, text, not call" does not, above a line with no comma."""
    found = []
    for line, below in zip(start[:HEADER_LINES], [*start[1:], *start[-1:]], strict=False):
        separators = set(_SEPARATORS.findall(line))
        is_like_below = not separators or bool(separators & set(below))
        is_named = holds_name(_SEPARATORS.split(line.replace('"', "")), layout.text_names)
        if is_named and is_like_below and not _PROSE_PUNCTUATION.search(line):
            found.append(line)
    return found


def _delimited(path: Path, encoding: str, data: dict[str, Any], layout: Layout, start: list[str]) -> Table:
    quoted = checked("data.quoted", data["quoted"], bool | None)
    headers = _header_lines(start, layout)  # which show the separator best
    separator = (data["separator"] or delimited.sniff_separator(headers[:1] or start)).replace("\\t", "\t")
    # Outside a CSV file, a quote that joins lines of one column is more likely stray, and gets a question.
    one_column = NO_SEPARATOR if (data["format"] or packed.inner_name(path).suffix.lower()[1:]) in ("csv", "") else "\t"
    if len(separator) != 1:
        raise TadlError(f"data.separator={separator} is not one character.")

    def table(separator: str) -> Table:
        # These two kinds are often written with no quoting at all.
        may_be_bare = quoted is None and separator in ("\t", NO_SEPARATOR)
        is_bare = may_be_bare and not delimited.is_well_quoted(path, encoding, separator)
        rows = partial(delimited.rows, path, encoding, separator, False if is_bare else quoted)
        return with_header(path, rows, layout)

    # In a file of one column, commas and the like are only punctuation.
    if not any(separator in line for line in headers[:1] or start):
        return table(one_column)
    split = table(separator)
    if separator != "\t" and not headers and split.has_header and len(split.columns) == 1:
        return table(one_column)
    if not split.has_header and not data["separator"] and len({*map(len, head(split.source()))}) > 1:
        raise TadlError(
            f"The lines of {path} differ in their number of cells. If each line is one text, set data.format=lines. "
            f"If not, set data.separator='{separator}'."
        )
    return split


def _choose_sheet(path: Path, name: str | None, names: set[str]) -> str:
    starts = {sheet: head(filter(filled, rows), SHEET_ROWS) for sheet, rows in formats.sheets(path).items()}
    if name is not None:
        if matches := [sheet for sheet in starts if fold(sheet) == fold(name)]:
            return matches[0]
        raise unknown("sheet", name, starts)
    used = [sheet for sheet, rows in starts.items() if len(rows) > 1] or list(starts)[:1]
    likely = [sheet for sheet in used if any(holds_name(row, names) for row in starts[sheet])] or used
    if len(likely) != 1:
        raise TadlError(f"{path} has several sheets. Set data.sheet to one of: {', '.join(likely)}.")
    return likely[0]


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
