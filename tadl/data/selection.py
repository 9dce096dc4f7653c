"""Which part of a record is its text: a column, a nested key, several of those joined, or a log's whole record."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tadl.data.layout import TEXT_NAMES, Row, as_text, find_text, fold, holds_name
from tadl.data.table import Table
from tadl.messages import TadlError
from tadl.text.records import is_chat, parsed, said

WHOLE = "*"
PLAIN_LINE = "plain_line"  # the column for what is no JSON in a JSON log

Selector = Callable[[Row], str]


def names_in(choice: Any) -> list[str]:
    """The names that a choice may stand for, as a column's own name may hold a comma or a dot."""
    if not choice:
        return []
    parts = _parts(choice)
    return list(dict.fromkeys([str(choice), *parts, *(part.partition(".")[0] for part in parts)]))


def choose_text(table: Table, choice: Any, likely: str | None, sample: list[Row], labels: list[str]) -> None:
    """The user's choice; else that of an earlier file, if it fits; else the format's own; else one that is found."""
    choice = ",".join(choice) if isinstance(choice, list) else choice
    if not choice and likely and (likely != WHOLE or table.text_column == WHOLE):
        with suppress(TadlError):
            choose_text(table, likely, None, sample, labels)
            return
    if choice := choice or table.text_column:
        table.text_column, table.text_of = choice, _selector(table, choice, sample)
    else:
        chats = [at for at, cell in enumerate(sample[0]) if is_chat(cell)]
        is_only_text = len(chats) == 1 and not holds_name(table.columns, TEXT_NAMES)
        column = chats[0] if is_only_text else find_text(table.path, table.columns, sample, labels)
        table.text_column, table.text_of = table.columns[column], _cell_text(table, column)


def _parts(choice: Any) -> list[str]:
    given = choice if isinstance(choice, list) else str(choice).removeprefix("[").removesuffix("]").split(",")
    return [part.strip(" '\"") for part in given]


def _selector(table: Table, choice: str, sample: list[Row]) -> Selector:
    if fold(choice) in map(fold, table.columns):
        return _cell_text(table, table.column(choice))
    if choice == WHOLE:
        return lambda row: _whole(dict(zip(table.columns, row, strict=True)))
    selectors = [_part(table, name, sample) for name in _parts(choice)]
    return lambda row: "\n\n".join(filter(None, (select(row) for select in selectors)))


def _cell_text(table: Table, column: int) -> Selector:
    if PLAIN_LINE not in table.columns:
        return lambda row: _text(row[column])
    plain_line = table.columns.index(PLAIN_LINE)
    return lambda row: _text(row[column]) or _text(row[plain_line])


def _part(table: Table, name: str, sample: list[Row]) -> Selector:
    column_name, *keys = name.split(".")
    if fold(name) in map(fold, table.columns) or fold(column_name) not in map(fold, table.columns):
        return _cell_text(table, table.column(name))
    column = table.column(column_name)
    if len(sample) > 1 and all(_nested(row[column], keys) is None for row in sample):
        raise TadlError(f"The column {column_name} of {table.path.name} holds no {'.'.join(keys)}. Check the key.")
    return lambda row: _text(_nested(row[column], keys))


def _nested(value: Any, keys: list[str]) -> Any:
    """In a list, a number picks one item, and any other key is taken from each."""
    if not keys:
        return value
    key, *deeper = keys
    value = parsed(value) if isinstance(value, str) else value
    if isinstance(value, dict):
        matches = (item for name, item in value.items() if fold(name) == fold(key))
        return _nested(value[key] if key in value else next(matches, None), deeper)
    if not isinstance(value, list):
        return None
    if key.removeprefix("-").isdecimal():
        return _nested(value[int(key)], deeper) if -len(value) <= int(key) < len(value) else None
    found = (_text(_nested(item, keys)) for item in value if isinstance(item, dict))
    return "\n".join(filter(None, found)) or None


def _whole(record: dict[str, Any]) -> str:
    filled = {key: value for key, value in record.items() if value is not None}
    return _text(filled.get(PLAIN_LINE) or said(filled) or filled)


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list | dict):
        return (said([cell] if isinstance(cell, dict) else cell) or as_text(cell or None)).strip()
    return as_text(cell).strip()
