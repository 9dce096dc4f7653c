"""The rows of each kind of file but CSV, streamed."""

import json
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tadl.data.layout import TEXT_NAMES, Row, distinct_names, holds_name
from tadl.data.lines import lines
from tadl.messages import TadlError
from tadl.text.records import is_chat

MAX_UNPACKED = 4 * 2**30  # bytes of a workbook, or of one row group of a Parquet file
MAX_EXPANSION = 1000  # times its size on disk
HARMLESS_UNPACKED, HARMLESS_CELLS = 10**8, 2**30  # bytes up to which a file may expand by any factor
MEASURED_ROWS, READ_ROWS = 16, 256  # of a Parquet file at once: few, as a single cell may be large
_ANY_LENGTH = 2**62  # a JSON document may be one line
ROW_BYTES = 64  # what even an empty row costs once it is read
# How a workbook holds what XML cannot. Other such codes are literal text by the time that openpyxl gives them.
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)


def json_records(path: Path, encoding: str, line_by_line: bool) -> Iterator[dict[str, Any]]:
    """JSON Lines, or one JSON document. A record that is not an object is the text itself."""
    start = head(filter(str.strip, lines(path, encoding, _ANY_LENGTH)), 2)
    is_document = len(start) < 2 or start[0].lstrip()[0] == "[" or start[0].rstrip()[-1] in "[{,"
    texts = ["".join(lines(path, encoding, _ANY_LENGTH))] if is_document else lines(path, encoding)
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_with_every_key)
    for number, text in enumerate(texts, 1):
        try:
            values = decoder.decode(f"[{text}]")
        except (ValueError, RecursionError) as error:
            place = path if is_document else f"Line {number} of {path}"
            raise TadlError(f"{place} is not JSON ({error}). Give an array, or one object a line.") from error
        for record in _unwrapped(path, values[0], line_by_line) if is_document and len(values) == 1 else values:
            yield record if isinstance(record, dict) else {"text": record}


def _with_every_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) == len(pairs):
        return record
    return dict(zip(distinct_names([key for key, _ in pairs]), (value for _, value in pairs), strict=True))


def _unwrapped(path: Path, document: Any, line_by_line: bool) -> list[Any]:
    """The records of an array, of an API's {"tickets": [...]}, or of a table saved column by column."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    nested = {key: value for key, value in document.items() if isinstance(value, list | dict) and value}
    plain = [key for key in document if key not in nested]
    arrays = [value for value in nested.values() if isinstance(value, list)]
    tables = [array for array in arrays if isinstance(array[0], dict) and holds_name([*array[0]], TEXT_NAMES)]
    if not nested or (line_by_line and (plain or any(map(_is_one_text, arrays)))):
        return [document]
    if not tables and holds_name(plain, TEXT_NAMES):
        return [document]
    if len(tables) == 1 or (len(arrays) == 1 and (isinstance(arrays[0][0], dict) or _is_all_there_is(document, plain))):
        return (tables or arrays)[0]
    columns = [value if isinstance(value, dict) else dict(enumerate(value)) for value in nested.values()]
    if tables or plain or any(column.keys() != columns[0].keys() for column in columns):
        raise TadlError(f"The records of {path} could be any of: {', '.join(nested)}. Save one of them as an array.")
    return [{name: column[key] for name, column in zip(nested, columns, strict=True)} for key in columns[0]]


def _is_one_text(array: list[Any]) -> bool:
    """Whether it is a chat, or pieces that are plain and styled, and so no array of records."""
    return is_chat(array) or {*map(type, array)} == {str, dict}


def _is_all_there_is(document: dict[str, Any], plain: list[str]) -> bool:
    """Whether no text stands beside a document's one array, which would else be only its tags."""
    return not any(isinstance(document[key], str) and " " in document[key] for key in plain)


def parquet_schema(path: Path) -> Any:
    """Also refuses a file that would swamp memory, whose texts may each be stored once and used a million times."""
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    metadata = file.metadata
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    _require_modest(path, max((group.total_byte_size for group in groups), default=0))
    parts = [group.column(column) for group in groups for column in range(group.num_columns)]
    size = ROW_BYTES * metadata.num_rows + sum(part.num_values for part in parts)
    require_few_cells(path, size)
    texts = [part for part in parts if part.physical_type == "BYTE_ARRAY"]
    repeated = {
        part.path_in_schema for part in texts if part.has_dictionary_page and "DELTA_BYTE_ARRAY" not in part.encodings
    }
    as_dictionaries = pyarrow.parquet.ParquetFile(path, metadata=metadata, read_dictionary=sorted(repeated))
    for group in range(len(groups)) if repeated else []:
        for name in repeated:
            [column] = as_dictionaries.read_row_group(group, [name]).columns
            require_few_cells(path, size := size + sum(map(_spelt_out, column.chunks)))
    # This encoding repeats the start of the text before, so only reading shows its size.
    prefixed = {part.path_in_schema for part in texts if "DELTA_BYTE_ARRAY" in part.encodings}
    for batch in file.iter_batches(MEASURED_ROWS, columns=sorted(prefixed)) if prefixed else []:
        require_few_cells(path, size := size + batch.nbytes)
    return file.schema_arrow


def _spelt_out(array: Any) -> int:
    """The bytes that an Arrow array's texts take without their dictionary."""
    import pyarrow
    import pyarrow.compute

    if isinstance(array, pyarrow.DictionaryArray):
        return pyarrow.compute.binary_length(array.dictionary).take(array.indices).sum().as_py() or 0
    if isinstance(array, pyarrow.StructArray):
        return sum(map(_spelt_out, array.flatten()))
    return _spelt_out(array.values) if pyarrow.types.is_nested(array.type) else array.nbytes


def parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow.parquet

    for batch in pyarrow.parquet.ParquetFile(path).iter_batches(READ_ROWS):
        yield from map(list, zip(*(column.to_pylist() for column in batch.columns), strict=True))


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
    sheet.reset_dimensions()  # some programs state them wrongly
    for row in sheet.iter_rows():
        yield [_unescaped(cell.value) if isinstance(cell.value, str) else _with_zeros(cell) for cell in row]


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text)


def _with_zeros(cell: Any) -> Any:
    """A number shown as 007 stays so."""
    padded = type(cell.value) is int and len(cell.number_format) > 1 and not cell.number_format.strip("0")
    return str(cell.value).zfill(len(cell.number_format)) if padded else cell.value


def matrix(path: Path) -> Iterator[Row]:
    return ([row.tolist()] for row in np.load(path, mmap_mode="r", allow_pickle=False))


def head(rows: Iterator[Any], count: int = 200) -> list[Any]:
    return list(islice(rows, count))


def require_few_cells(path: Path, size: int) -> None:
    if size > HARMLESS_CELLS and path.is_file() and size > MAX_EXPANSION * path.stat().st_size:
        raise TadlError(f"{path} unpacks to over 1 GB of cells and {MAX_EXPANSION} times its size. Save it as CSV.")


def _require_modest(path: Path, unpacked: int) -> None:
    if unpacked > min(MAX_UNPACKED, max(HARMLESS_UNPACKED, MAX_EXPANSION * path.stat().st_size)):
        raise TadlError(
            f"{path} unpacks to {unpacked / 2**20:,.0f} MB, over the limit of {MAX_UNPACKED >> 30} GB or "
            f"{MAX_EXPANSION} times its size. Save it as CSV."
        )
