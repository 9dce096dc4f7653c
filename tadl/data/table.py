"""A table of records, whatever file it came from."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from tadl.data import formats
from tadl.data.formats import head
from tadl.data.header import find_header
from tadl.data.layout import TEXT_NAMES, Row, as_text, filled, fold, width
from tadl.messages import TadlError, excerpt, unknown
from tadl.text.checks import MAX_CHARACTERS, too_long


@dataclass
class Table:
    path: Path
    columns: list[str]
    source: Callable[[], Iterator[Row]]
    schema: Any = None  # of a Parquet file
    has_header: bool = True
    titles: int = 0  # rows above the header
    text_column: str = ""  # as data.text_column would name it
    text_of: Callable[[Row], str] = str

    def rows(self) -> Iterator[Row]:
        """The records, from the start."""
        characters, count = 0, len(self.columns)
        with reading(self.path):
            for number, row in enumerate(self.source(), 1):
                if len(row) > count and filled(row[count:]):
                    raise TadlError(
                        f"Record {number} of {self.path} ({excerpt(' '.join(map(as_text, row)), 50)}) has more "
                        f"cells than the header's {len(self.columns)}. Put quotes round texts that hold the separator."
                    )
                for cell in row:
                    if isinstance(cell, str):
                        characters += len(cell)
                        if len(cell) > MAX_CHARACTERS:
                            raise too_long(f"Record {number} of {self.path}")
                if characters > formats.HARMLESS_CELLS:
                    formats.require_few_cells(self.path, characters)
                yield row if len(row) == count else row[:count] + [None] * (count - len(row))

    def column(self, name: str) -> int:
        exact = [position for position, column in enumerate(self.columns) if column == name]
        matches = exact or [position for position, column in enumerate(self.columns) if fold(column) == fold(name)]
        if len(matches) > 1:
            raise TadlError(f"{self.path} has several columns named {name}. Rename all but one.")
        if not matches:
            raise unknown(f"column of {self.path.name}", name, self.columns)
        return matches[0]


@dataclass
class Layout:
    """What is known of a table's header before it is read."""

    header: bool | int | None
    named: set[str]  # the columns that the user named
    known: set[str]  # the text column of an earlier file

    @property
    def text_names(self) -> set[str]:
        return TEXT_NAMES | self.named | self.known


def with_header(path: Path, source: Callable[[], Iterator[Row]], layout: Layout, is_sheet: bool = False) -> Table:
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
    # In a sheet, a cell beyond the header cannot be a text that was split by mistake.
    count = max(map(width, sample[at:])) if is_sheet else width(header)
    columns = [*map(as_text, header), *[""] * count][:count]

    def records() -> Iterator[Row]:
        below = rows()
        deque(islice(filter(filled, below), at + 1), maxlen=0)
        # Files joined end to end repeat their header. In a single column, that may as well be a text.
        return (row for row in below if row != header or count == 1)

    return Table(path, columns, records, titles=at)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Each format's library has its own errors for a damaged file."""
    try:
        yield
    except TadlError:
        raise
    except Exception as error:
        raise TadlError(
            f"Cannot read {path} ({excerpt(error)}). Check that it opens, and is what its name says."
        ) from error
