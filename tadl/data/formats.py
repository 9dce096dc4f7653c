"""The rows of each kind of file, streamed. Finding the header and the text among them is layout.py's job."""

import csv
import json
import zipfile
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import numpy as np

from tadl.data.layout import TEXT_NAMES, Row, holds_name
from tadl.messages import TadlError
from tadl.text import MAX_CHARACTERS

MAX_UNPACKED = 4 * 2**30  # bytes of a workbook, or of one row group of a Parquet file
MAX_EXPANSION = 1000  # times its size on disk, for a file that unpacks to over 100 MB
BYTE_ORDER_MARK = "\ufeff"
MAX_LINE = 4 * MAX_CHARACTERS
ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "cp850", "cp874"),
    *(f"cp{page}" for page in range(1250, 1259)),
    *("koi8-r", "cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
]


def encoding_of(path: Path) -> str:
    """Judged on the first block that is not plain ASCII, which may lie deep in a large file."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(2**17) + file.readline(2**16), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    return chardet.detect(sample, prefer_superset=True, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise TadlError(f"Line {number} of {path} is over {MAX_LINE:,} characters. Split it.")
                yield line.removeprefix(BYTE_ORDER_MARK)
    except (UnicodeError, LookupError) as error:
        raise TadlError(f"{path} is not {encoding} text. Save it as UTF-8, or set data.encoding.") from error


def sniff_separator(sample: list[str]) -> str:
    import clevercsv

    found = clevercsv.Sniffer().detect("".join(sample).replace("\0", ""), delimiters=[",", ";", "\t", "|"])
    return (found and found.delimiter) or ","


def delimited(path: Path, encoding: str, separator: str, quoted: bool = True) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    # Strict, or a quote that is never closed would silently swallow the rows after it.
    reader, start = csv.reader(lines(path, encoding), delimiter=separator, quoting=quoting, strict=True), 1
    try:
        for row in reader:
            yield row
            start = reader.line_num + 1
    except csv.Error as error:
        raise BadQuoting(
            f"The row at line {start} of {path} has a stray quote or is too long ({error}). "
            'Quote the whole cell, and double the quotes inside it ("").'
        ) from error


class BadQuoting(TadlError):
    pass


def is_well_quoted(path: Path, encoding: str, separator: str) -> bool:
    try:
        deque(delimited(path, encoding, separator), maxlen=0)
    except BadQuoting:
        return False
    return True


def json_records(path: Path, encoding: str) -> Iterator[dict[str, Any]]:
    """JSON Lines, or one JSON document. A record that is not an object is the text itself."""
    with path.open(encoding=encoding) as file:
        first, _, rest = file.read(MAX_LINE).removeprefix(BYTE_ORDER_MARK).lstrip().partition("\n")
    is_document = not rest.strip() or first[0] == "[" or first.rstrip()[-1] in "[{,"
    for number, line in enumerate([path.read_text(encoding=encoding)] if is_document else lines(path, encoding), 1):
        try:
            values = json.loads(f"[{line.removeprefix(BYTE_ORDER_MARK)}]", strict=False)
        except (ValueError, RecursionError) as error:
            place = path if is_document else f"Line {number} of {path}"
            raise TadlError(f"{place} is not JSON ({error}). Give an array, or one object a line.") from error
        for record in _unwrapped(path, values[0]) if is_document and len(values) == 1 else values:
            yield record if isinstance(record, dict) else {"text": record}


def _unwrapped(path: Path, document: Any) -> list[Any]:
    """The records of an array, of an API's {"tickets": [...]}, or of a table saved column by column."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    nested = {key: value for key, value in document.items() if isinstance(value, list | dict) and value}
    arrays = [value for value in nested.values() if isinstance(value, list)]
    tables = [array for array in arrays if isinstance(array[0], dict) and holds_name([*array[0]], TEXT_NAMES)]
    if not tables and (not nested or holds_name([*document.keys() - nested.keys()], TEXT_NAMES)):
        return [document]
    if len(tables or arrays) == 1:
        return (tables or arrays)[0]
    columns = [value.values() if isinstance(value, dict) else value for value in nested.values()]
    if tables or len(nested) < len(document) or len({*map(len, columns)}) > 1:
        raise TadlError(f"The records of {path} could be any of: {', '.join(nested)}. Save one of them as an array.")
    return [dict(zip(nested, row, strict=True)) for row in zip(*columns, strict=True)]


def parquet(path: Path) -> tuple[Any, Iterator[Row]]:
    """The file's schema and its rows."""
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
    _require_modest(path, max(sizes, default=0))
    batches = ([column.to_pylist() for column in batch.columns] for batch in file.iter_batches(256))
    return file.schema_arrow, (list(row) for columns in batches for row in zip(*columns, strict=True))


def sheets(path: Path) -> dict[str, Iterator[Row]]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _require_modest(path, sum(entry.file_size for entry in archive.infolist()))
    if path.suffix.lower() in (".xlsx", ".xlsm"):  # streamed: calamine would hold every cell up to the farthest
        import openpyxl

        workbook = openpyxl.load_workbook(path, read_only=True, data_only=True)
        return {sheet.title: _streamed(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_path(path)
    return {name: iter(book.get_sheet_by_name(name).to_python()) for name in book.sheet_names}


def _streamed(sheet: Any) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs state them wrongly
    for row in sheet.iter_rows():
        yield [unescape(cell.value) if isinstance(cell.value, str) else _with_zeros(cell) for cell in row]


def _with_zeros(cell: Any) -> Any:
    """A number shown as 007 stays so."""
    padded = type(cell.value) is int and len(cell.number_format) > 1 and not cell.number_format.strip("0")
    return str(cell.value).zfill(len(cell.number_format)) if padded else cell.value


def files(folder: Path, encoding: str | None) -> Iterator[Row]:
    """A row for each visible file: its path, the subfolder that it is in, and its text."""
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if not path.is_file() or any(part.startswith(".") for part in name.parts) or name.name in _LITTER:
            continue
        if path.stat().st_size > MAX_LINE:
            raise TadlError(f"{path} is over {MAX_CHARACTERS:,} characters. Split it, or move it away.")
        text = "".join(lines(path, encoding or encoding_of(path)))
        if "\0" in text or text.startswith("%PDF"):
            raise TadlError(f"{path} is not a text file. Move it out of the folder.")
        yield [name.as_posix(), name.parts[0] if len(name.parts) > 1 else "", text]


_LITTER = ("Thumbs.db", "desktop.ini")


def matrix(path: Path) -> Iterator[Row]:
    return ([row.tolist()] for row in np.load(path, mmap_mode="r", allow_pickle=False))


def head(rows: Iterator[Any], count: int = 200) -> list[Any]:
    return list(islice(rows, count))


def _require_modest(path: Path, unpacked: int) -> None:
    if unpacked > min(MAX_UNPACKED, max(10**8, MAX_EXPANSION * path.stat().st_size)):
        raise TadlError(
            f"{path} unpacks to {unpacked / 2**20:,.0f} MB, over the limit of {MAX_UNPACKED >> 30} GB or "
            f"{MAX_EXPANSION} times its size. Save it as CSV."
        )
