"""The records of standard input as they arrive, for a stream that may never end."""

import codecs
import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from queue import Empty, Queue
from typing import Any, NamedTuple

from tadl.data import delimited, mail, traces
from tadl.data.layout import Row, fold
from tadl.data.reader import layout_of, starts_with_header
from tadl.data.selection import WHOLE, Selector, choose_text
from tadl.data.table import Table
from tadl.messages import TadlError
from tadl.text.checks import MAX_CHARACTERS, too_long
from tadl.text.records import is_log_record, parsed

CHUNK_BYTES, CHUNKS_AHEAD = 2**16, 2
PATIENCE = 0.25  # seconds that a record waits for more of its stack trace
FORMATS = (None, "log", "lines", "jsonl", "ndjson", "csv", "tsv")
STANDARD_INPUT = Path("standard input")
LAYOUTS = 256  # sets of JSON keys whose text column is remembered


class Record(NamedTuple):
    columns: tuple[str, ...]
    row: Row
    text: str


def arrivals(data: dict[str, Any], likely: str | None, stop: threading.Event) -> Iterator[list[Record]]:
    """Whatever has come since the last time. After `stop` is set, it gives what it has read, and ends."""
    if data["format"] not in FORMATS:
        raise TadlError(f"data.format={data['format']} cannot be scored as it arrives. Give out= a file's name.")
    parser, held = _Parser(data, likely), list[str]()
    for lines in _lines(data["encoding"] or "utf-8-sig", stop):
        complete = []
        for line in lines:
            if (not line or line.isspace()) and not parser.is_open(held):
                continue
            if held and parser.continues(held, line):
                held.append(line)
                continue
            if held:
                complete.append(held)
            elif not parser.has_begun:
                parser.begin(line)
            held = [line]
        if held and not lines and not parser.is_open(held):
            complete, held = [held], []
        if complete:
            yield parser.records(complete)
    if held:
        yield parser.records([held])


def _lines(encoding: str, stop: threading.Event) -> Iterator[list[str]]:
    """Whole lines as they come, and an empty list after a pause. A bad byte must not end the stream."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), translate=True)
    chunks: Queue[bytes] = Queue(CHUNKS_AHEAD)
    threading.Thread(target=_read, args=(chunks, stop), daemon=True).start()
    begun = ""
    while True:
        try:
            chunk = chunks.get(timeout=PATIENCE)
        except Empty:
            if stop.is_set():
                return
            yield []
            continue
        *lines, begun = (begun + decoder.decode(chunk, final=not chunk)).split("\n")
        if not chunk:
            yield [*lines, begun]
            return
        if len(begun) > MAX_CHARACTERS:
            yield []
            raise too_long("A line of standard input")
        if lines:
            yield lines


def _read(chunks: Queue[bytes], stop: threading.Event) -> None:
    """Unbuffered, as a thread that waits inside sys.stdin would hold its lock when Python exits."""
    while not stop.is_set():
        chunks.put(chunk := os.read(sys.stdin.fileno(), CHUNK_BYTES))
        if not chunk:
            return


class _Parser:
    """The first line shows whether the stream is a table with a header. If not, each line is JSON or a text."""

    def __init__(self, data: dict[str, Any], likely: str | None) -> None:
        self.data, self.likely, self.layout = data, likely, layout_of(data, likely)
        self.separator: str | None = None
        self.header: tuple[str, ...] = ()
        self.has_begun = self.has_text = False
        self.selector: Callable[[tuple[str, ...]], Selector | None] = lru_cache(LAYOUTS)(self._selector)
        self.sample: Row = []

    def begin(self, line: str) -> None:
        self.has_begun, kind = True, self.data["format"]
        if not kind and (line.strip() == "[" or mail.opens_mailbox(line.encode(errors="replace"))):
            raise TadlError("A JSON array or a mailbox cannot be scored as it arrives. Give out= a file's name.")
        has_names = any(name in fold(line) for name in self.layout.named or [""])  # a JSON log may open with a banner
        may_be_table = not kind and not line.startswith("{") and has_names
        if kind in ("csv", "tsv") or (may_be_table and starts_with_header([line], self.data, self.layout)):
            found = delimited.sniff_separator([line])
            separator = self.data["separator"] or (found if found in line else delimited.NO_SEPARATOR)
            self.separator = separator.replace("\\t", "\t")

    def is_open(self, held: list[str]) -> bool:
        """Whether it ends inside a quoted cell."""
        if not self.separator or self.data["quoted"] is False or len(held) == traces.MOST_LINES:
            return False
        return delimited.ends_in_quote("\n".join(held), self.separator)

    def continues(self, held: list[str], line: str) -> bool:
        if self.separator:
            return self.is_open(held)
        return self.data["format"] != "lines" and traces.continues(held, line)

    def records(self, complete: list[list[str]]) -> list[Record]:
        texts = ["\n".join(lines) for lines in complete]
        if not self.separator:
            return [*map(self._of_line, texts)]
        rows = [delimited.cells(text, self.separator, self.data["quoted"]) for text in texts]
        self.header = self.header or tuple(rows[0])
        width = len(self.header)
        if any(any(row[width:]) for row in rows):
            raise TadlError("A record of standard input has more cells than its header. Put quotes round its text.")
        return [self._record(self.header, (row + [""] * width)[:width]) for row in rows if tuple(row) != self.header]

    def _of_line(self, text: str) -> Record:
        said = text.strip()
        if said[0] == "{" and self.data["format"] != "lines" and isinstance(value := parsed(said), dict):
            return self._record(tuple(value), list(value.values()))
        return Record(("text",), [text], said)

    def _record(self, columns: tuple[str, ...], row: Row) -> Record:
        self.sample = row
        select = self.selector(columns)
        return Record(columns, row, select(row) if select else "")

    def _selector(self, columns: tuple[str, ...]) -> Selector | None:
        """A later JSON record that lacks the text has an empty one, as it would in a file."""
        is_log = not self.separator and is_log_record(columns)
        table = Table(STANDARD_INPUT, list(columns), lambda: iter([]), text_column=WHOLE * is_log)
        try:
            choose_text(table, self.data["text_column"], self.likely, [self.sample], [])
        except TadlError:
            if self.has_text:
                return None
            raise
        self.has_text = True
        return table.text_of
