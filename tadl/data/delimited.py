"""The rows of a CSV or TSV file, whose quotes may enclose cells or be only punctuation."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from tadl.data.layout import Row
from tadl.data.lines import MAX_LINE, lines
from tadl.messages import TadlError

NO_SEPARATOR = "\x1f"  # for a file of one column


class BadQuoting(TadlError):
    pass


def sniff_separator(sample: list[str]) -> str:
    # A title or a line of a long cell may lack the separator, but most lines have it.
    common = [each for each in ",;\t|" if 2 * sum(each in line for line in sample) > len(sample)]
    if len(common) == 1 or not any(each in line for each in ";\t|" for line in sample):
        return [*common, ","][0]
    import clevercsv  # slow to import

    found = clevercsv.Sniffer().detect("".join(sample).replace("\0", ""), delimiters=common or [*",;\t|"])
    return (found and found.delimiter) or [*common, ","][0]


def rows(path: Path, encoding: str, separator: str, quoted: bool | None) -> Iterator[Row]:
    """With `quoted` None, quotes enclose cells, but a cell that seems to have swallowed records is refused."""
    if quoted is False:
        for line in lines(path, encoding):
            yield line.rstrip("\r\n").split(separator) if line.strip() else []
        return
    for start, source, row in _parse(path, encoding, separator):
        if not quoted and _are_records(source, row, separator):
            raise TadlError(
                f"A quote in line {start} of {path} joins {len(source)} lines that look like records of their own. "
                "If they are, set data.quoted=false. If they are one record, set data.quoted=true."
            )
        # A cell that needs its quotes shows that a CSV writer made the file.
        quoted = quoted or len(source) > 1 or ('"' in source[0] and any(separator in cell for cell in row))
        yield row if source[0].strip() else []


def cells(record: str, separator: str, quoted: bool | None) -> Row:
    """Of one record of a stream."""
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    return record.split(separator) if quoted is False else next(csv.reader([record], delimiter=separator))


def ends_in_quote(record: str, separator: str) -> bool:
    """Whether a further line would go into its last cell."""
    return '"' in record and len(list(csv.reader([record + "\n", "more"], delimiter=separator))) == 1


def is_well_quoted(path: Path, encoding: str, separator: str) -> bool:
    """Whether the quotes are as a CSV writer leaves them: each cell that has one is enclosed, and it is doubled."""
    has_bare_quote = spans_lines = False
    try:
        for _, source, row in _parse(path, encoding, separator):
            enclosed = ('"{}"'.format(cell.replace('"', '""')) for cell in row if '"' in cell)
            has_bare_quote = has_bare_quote or any(cell not in "".join(source) for cell in enclosed)
            spans_lines = spans_lines or (len(source) > 1 and len(row) > 1)
    except BadQuoting:
        return False
    return not has_bare_quote or spans_lines  # whether those lines are one record is for `rows` to judge


def _parse(path: Path, encoding: str, separator: str) -> Iterator[tuple[int, list[str], Row]]:
    """Each row, after the number of its first line and the lines that it came from."""
    source: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines(path, encoding):
            source.append(line)
            yield line

    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    # Strict, or a quote that is never closed would silently swallow the rows after it.
    reader, start = csv.reader(noted(), delimiter=separator, strict=True), 1
    try:
        for row in reader:
            yield start, source, row
            start, source = reader.line_num + 1, []
    except csv.Error as error:
        raise BadQuoting(
            f"The row at line {start} of {path} has a stray quote or is too long ({error}). "
            'Quote the whole cell and double the quotes inside it (""), or set data.quoted=false.'
        ) from error


def _are_records(source: list[str], row: Row, separator: str) -> bool:
    """Whether the cells hold a separator for each line that they take in. In prose, a space follows a comma."""
    if len(source) == 1 or len(row) == 1:
        return len(source) > 1 and separator == "\t"
    between_cells = re.compile("\t" if separator == "\t" else rf"{re.escape(separator)}\S")
    filled_lines = [line for line in source if line.strip()]
    inside = sum(len(between_cells.findall(cell)) for cell in row)
    return all(map(between_cells.search, filled_lines)) and inside >= len(filled_lines) - 1
