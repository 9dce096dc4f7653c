"""Writes rows in the format that a file's name asks for, so that a spreadsheet shows text as text."""

import json
import math
import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from tadl.data.layout import Row, as_text, distinct_names
from tadl.messages import TadlError

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
EXCEL_DIGITS = 15  # that a number keeps in a workbook
ROW_GROUP = 10_000  # rows of a Parquet file that are written at once
_TIME_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*([-+]?[\d.,]*\d([eE][-+]?\d+)?%?|-*)\s*")  # a number, or a dash for "none"
_TO_JSON = json.JSONEncoder(ensure_ascii=False, default=as_text).encode


def defuse(cell: Any) -> str:
    """An apostrophe before what a spreadsheet would run as a formula."""
    text = as_text(cell) if not isinstance(cell, float) or cell != cell else repr(float(cell))
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def undefuse(cell: Any) -> Any:
    """A cell as it was before `defuse`."""
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and defuse(cell[1:]) == cell else cell


def require_writable(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise TadlError(f"Cannot write {path.name}: end its name with one of {', '.join(SUFFIXES)}.")


def write_rows(path: Path, columns: list[str], rows: Iterable[Row], types: list[Any] | None = None) -> None:
    """`types` are the columns' Arrow types, for Parquet; None stands for text."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        _write_workbook(path, columns, rows)
    elif suffix == ".parquet":
        _write_parquet(path, distinct_names(columns), rows, types or [None] * len(columns))
    elif suffix == ".jsonl":
        with path.open("wb") as binary:
            write_json_lines(binary, columns, rows)
    else:
        _write_delimited(path, chain([columns], rows), "\t" if suffix == ".tsv" else ",")


def _write_delimited(path: Path, rows: Iterable[Row], separator: str) -> None:
    """As RFC 4180 has it. The csv module looks at each character in turn, which takes longer than scoring a log."""

    def spelt(cell: Any) -> str:
        if cell is None or type(cell) is int:
            return "" if cell is None else str(cell)
        if type(cell) is float and cell == cell:
            return repr(cell)
        text = defuse(cell)
        needs_quotes = separator in text or '"' in text or "\n" in text or "\r" in text
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text

    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines((separator.join(map(spelt, row)) or '""') + "\r\n" for row in rows)


def write_json_lines(file: BinaryIO, columns: list[str], rows: Iterable[Row]) -> None:
    file.writelines(map(json_speller(columns), rows))
    file.flush()


def json_speller(columns: list[str]) -> Callable[[Row], bytes]:
    """It spells the keys once, and not for each row."""
    keys = (_TO_JSON(name).replace("%", "%%") for name in distinct_names(columns))
    line = "{" + ", ".join(f"{key}: %s" for key in keys) + "}\n"
    # Half of a cut emoji cannot be UTF-8. Its backslash form is also JSON's own escape for it.
    return lambda row: (line % tuple(map(_json_value, row))).encode(errors="backslashreplace")


def _json_value(cell: Any) -> Any:
    if cell is None or (isinstance(cell, float) and not math.isfinite(cell)):
        return "null"
    return cell if type(cell) in (int, float) else _TO_JSON(cell)


def _write_workbook(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    import xlsxwriter

    workbook = xlsxwriter.Workbook(path, {"use_zip64": True})
    sheet = workbook.add_worksheet("scored")
    formats = {kind: workbook.add_format({"num_format": shown}) for kind, shown in _TIME_FORMATS.items()}
    if len(columns) > sheet.xls_colmax:
        raise TadlError("There are more columns than an Excel sheet holds. Write a .csv instead.")
    for number, row in enumerate(chain([columns], rows)):
        if number == sheet.xls_rowmax:
            raise TadlError("There are more rows than an Excel sheet holds. Write a .csv instead.")
        for column, cell in enumerate(row):
            if kind := _time_kind(cell):
                sheet.write_datetime(number, column, cell, formats[kind])
            elif isinstance(cell, bool) or _is_excel_number(cell):
                sheet.write(number, column, cell)
            elif len(text := _encodable(cell)) > sheet.xls_strmax:
                raise TadlError(f"Record {number} has a text over an Excel cell's 32,767 characters. Write a .csv.")
            elif text.startswith("<r>"):  # which XlsxWriter would pass on as markup
                sheet.write_rich_string(number, column, text[0], text[1], text[2:])
            elif text:
                sheet.write_string(number, column, text)  # never a formula
    try:
        workbook.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from error


def _time_kind(cell: Any) -> type | None:
    """Excel has no time zones, and no dates before March 1900 that it gets right."""
    if getattr(cell, "tzinfo", None) or not getattr(cell, "year", 2000) > 1900:
        return None
    return next((kind for kind in _TIME_FORMATS if isinstance(cell, kind)), None)


def _is_excel_number(cell: Any) -> bool:
    """Excel would round a long id."""
    if isinstance(cell, int | Decimal):
        return len(Decimal(cell).as_tuple().digits) <= EXCEL_DIGITS
    return isinstance(cell, float) and math.isfinite(cell)


def _encodable(cell: Any) -> str:
    """The cell as text, with a question mark for half of a cut emoji, which only JSON can hold."""
    return as_text(cell).encode(errors="replace").decode()


def _write_parquet(path: Path, columns: list[str], rows: Iterable[Row], types: list[Any]) -> None:
    import pyarrow
    import pyarrow.parquet

    schema = pyarrow.schema([(_encodable(name), kind or "string") for name, kind in zip(columns, types, strict=True)])
    remaining = iter(rows)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while block := list(islice(remaining, ROW_GROUP)):
            cells = [
                values if kind else [None if value is None else _encodable(value) for value in values]
                for kind, values in zip(types, zip(*block, strict=True), strict=True)
            ]
            writer.write_table(pyarrow.table(cells, schema=schema))
