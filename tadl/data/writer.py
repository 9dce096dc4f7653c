"""Writes rows in the format that a file's name asks for, so that a spreadsheet shows text as text."""

import csv
import json
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from tadl.data.layout import Row, as_text
from tadl.messages import TadlError

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*([-+]?[\d.,]*\d([eE][-+]?\d+)?%?|-*)\s*")  # a number, or a dash for "none"


def defuse(cell: Any) -> str:
    """An apostrophe before what a spreadsheet would run as a formula."""
    text = as_text(cell) if not isinstance(cell, float) or cell != cell else repr(float(cell))
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def require_writable(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise TadlError(f"Cannot write {path.name}: end its name with one of {', '.join(SUFFIXES)}.")


def write_rows(path: Path, columns: list[str], rows: Iterable[Row], types: dict[str, Any] | None = None) -> None:
    """`types` are the Arrow types of the columns that are not text, for Parquet."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return _write_workbook(path, columns, rows)
    if suffix == ".parquet":
        return _write_parquet(path, columns, rows, types or {})
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        if suffix == ".jsonl":
            records = (dict(zip(columns, row, strict=True)) for row in rows)
            return file.writelines(json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in records)
        writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerow(map(defuse, columns))
        return writer.writerows(map(defuse, row) for row in rows)


def _write_workbook(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def cell(value: Any) -> Any:
        if not isinstance(value, str | list | dict | bytes) and not getattr(value, "tzinfo", None):
            return value
        text = ILLEGAL_CHARACTERS_RE.sub(lambda match: f"_x{ord(match[0]):04X}_", as_text(value))
        if len(text) > 32_767:
            raise TadlError("A text is longer than an Excel cell's 32,767 characters. Write a .csv instead.")
        typed = WriteOnlyCell(sheet, text)
        typed.data_type = "s"  # never a formula
        return typed

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("scored")
    try:
        sheet.append([*map(cell, columns)])
        for number, row in enumerate(rows, 2):
            if number > 1_048_576:
                raise TadlError("There are more rows than an Excel sheet holds. Write a .csv instead.")
            sheet.append([*map(cell, row)])
    finally:
        workbook.save(path)


def _write_parquet(path: Path, columns: list[str], rows: Iterable[Row], types: dict[str, Any]) -> None:
    import pyarrow
    import pyarrow.parquet

    schema, remaining = pyarrow.schema([(name, types.get(name, "string")) for name in columns]), iter(rows)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while block := list(islice(remaining, 10_000)):
            cells = [
                values if name in types else [None if value is None else as_text(value) for value in values]
                for name, values in zip(columns, zip(*block, strict=True), strict=True)
            ]
            writer.write_table(pyarrow.table(cells, schema=schema))
