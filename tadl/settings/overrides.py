"""Command-line arguments, in Hydra's grammar of key=value, to dotted keys and their values."""

import csv
import os
from collections.abc import Iterable
from itertools import product
from typing import Any

from tadl.messages import TadlError
from tadl.settings.parts import PARTS

Overrides = dict[str, Any]  # dotted keys; one that starts with "+" may be new
GROUPS = (*PARTS, "data")  # the keys that choose a preset
# Paths, names and descriptions are taken as typed, as Hydra's grammar rejects or reinterprets many of them.
VERBATIM = {
    *GROUPS,
    *("out", "run", "report", "summary", "suite", "add", "module", "anomalies", "unlabelled", "normal_class"),
    *("path", "source", "revision", "tokenizer", "normal", "text_column", "label_column", "separator", "sheet"),
    *("category_column", "time_column", "every", "address", "project", "entity", "max_time", "prompt", "host", "port"),
}


def parse(arguments: Iterable[str]) -> Overrides:
    return {key: _value(key, text) for key, text in map(_pair, arguments)}


def parse_choices(arguments: Iterable[str]) -> dict[str, list[Any]]:
    """For a grid: each key with the values that commas or range(...) give it."""
    return {key: _choices(key, text) for key, text in map(_pair, arguments)}


def grid(choices: dict[str, list[Any]]) -> list[Overrides]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _pair(argument: str) -> tuple[str, str]:
    key, equals, text = argument.partition("=")
    if not equals or key.startswith("-"):
        raise TadlError(
            f"'{argument}' is not key=value. Write, for example, data=tickets.csv or run=bundle; see tadl --help."
        )
    return key, text


def _is_verbatim(key: str) -> bool:
    return key.lstrip("+").rpartition(".")[2] in VERBATIM and key != "data.normal"


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _items(text: str) -> list[str]:
    return [_unquoted(item.strip()) for item in next(csv.reader([text], skipinitialspace=True), [])]


def _value(key: str, text: str) -> Any:
    if text in ("null", "None") and key not in GROUPS:  # the wandb agent writes None
        return None
    if key == "normal_class" and text.startswith("[") and text.endswith("]"):
        return _items(text[1:-1])
    if _is_verbatim(key):
        return _unquoted(text)
    if (override := _parsed(text)) is None:
        return text
    if override.is_sweep_override():
        raise TadlError(f"{key}={text} gives several values. Add -m to run each, or write a list as [{text}].")
    return override.value()


def _parsed(text: str) -> Any:
    """None for what is outside Hydra's grammar. Hydra is slow to import, and paths do not need it."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        return OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return None


def _choices(key: str, text: str) -> list[Any]:
    if _is_verbatim(key) and (os.path.exists(text) or key in ("out", "model.normal")):  # noqa: PTH110
        return [_value(key, text)]
    if override := _parsed(text):
        if override.is_discrete_sweep():
            return [_value(key, item) for item in override.sweep_string_iterator()]
        return [_value(key, text)]
    return [_value(key, item) for item in _items(text)] if text[:1] not in "[{" else [text]
