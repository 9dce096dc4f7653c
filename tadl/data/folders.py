"""A folder as a table: a row for each text file, each mail, and each record of a log."""

import re
from collections.abc import Iterator
from pathlib import Path

from tadl.data import mail, packed, traces
from tadl.data.formats import head
from tadl.data.layout import Row
from tadl.data.lines import MAX_LINE, encoding_of, lines
from tadl.data.table import Table, reading
from tadl.messages import TadlError, excerpt, log, unknown
from tadl.text.checks import MAX_CHARACTERS
from tadl.text.logs import are_stamped, templates_of_log

KINDS = ("files", "log", "mail")
SNIFFED_BYTES = 2**15
_LITTER = ("Thumbs.db", "desktop.ini")
_LOG_NAME = re.compile(r"(?:[._]log|^syslog)(?:[._-][0-9][^/]*)?$", re.IGNORECASE)  # also as it is once rotated


def table_of(folder: Path, kind: str | None, encoding: str | None) -> Table:
    """With no `kind`, each file shows its own."""
    if kind is not None and kind not in KINDS:
        raise unknown("data.format for a folder", kind, KINDS)
    kinds = {}
    for path in _visible_files(folder):
        with reading(path):
            packed.require_modest(path)
            kinds[path] = kind or _kind_of(path)
    if "log" in kinds.values() and (binary := [path for path in kinds if _is_binary(path)]):  # as /var/log has
        log.info(f"Passed over, as they hold no text: {excerpt(', '.join(path.name for path in binary))}")
        kinds = {path: own_kind for path, own_kind in kinds.items() if path not in binary}
    has_mail, has_others = "mail" in kinds.values(), {*kinds.values()} != {"mail"}
    no_mail = [None] * len(mail.COLUMNS) * has_mail

    def rows() -> Iterator[Row]:
        for path, own_kind in kinds.items():
            name = path.relative_to(folder)
            place = [name.as_posix(), name.parts[0] if len(name.parts) > 1 else ""]
            if own_kind == "mail":
                yield from ([*place, *row] for row in mail.rows(path))
            else:
                yield from ([*place, *no_mail, text] for text in _texts(path, own_kind, encoding or encoding_of(path)))

    text_columns = [mail.TEXT] * has_mail + ["text"] * has_others
    columns = ["file", "folder", *mail.COLUMNS * has_mail, *["text"] * has_others]
    return Table(folder, columns, rows, text_column=",".join(text_columns))


def _visible_files(folder: Path) -> list[Path]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name not in _LITTER)
    return [path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts)]


def _kind_of(path: Path) -> str:
    name = packed.inner_name(path)
    if name.suffix.lower()[1:] in mail.KINDS or mail.holds_mail(path):
        return "mail"
    if _LOG_NAME.search(name.name):
        return "log"
    with packed.opened(path) as file:
        start = head(filter(str.strip, file.read(SNIFFED_BYTES).decode(errors="replace").splitlines()))
    # A chat has times too, but no templates.
    return "log" if are_stamped(start) and templates_of_log(start, seed=0) else "files"


def _is_binary(path: Path) -> bool:
    with packed.opened(path) as file:
        return not _LOG_NAME.search(packed.inner_name(path).name) and b"\0\0\0\0" in file.read(SNIFFED_BYTES)


def _texts(path: Path, kind: str, encoding: str) -> Iterator[str]:
    if kind == "log":
        yield from traces.records(lines(path, encoding))
        return
    with packed.opened(path) as file:
        if file.seek(MAX_LINE) == MAX_LINE and file.read(1):
            raise TadlError(f"{path} is over {MAX_CHARACTERS:,} characters. Split it, or move it away.")
    text = "".join(lines(path, encoding))
    if "\0" in text or text.startswith("%PDF"):
        raise TadlError(f"{path} is not a text file. Move it out of the folder.")
    yield text
