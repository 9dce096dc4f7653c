"""Hydra overrides to a plain, checked configuration. Nothing here imports torch."""

import copy
import csv
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tadl import presets
from tadl.messages import TadlError, unknown

Config = dict[str, Any]
Overrides = dict[str, Any]  # dotted keys; one that starts with "+" may be new
GROUPS = (*presets.PARTS, "data")
# Paths, names and descriptions are taken as typed, as Hydra's grammar rejects or reinterprets many of them.
VERBATIM = {
    *GROUPS,
    *("out", "run", "report", "suite", "anomalies", "unlabelled", "normal_class", "address", "project", "entity"),
    *("path", "source", "revision", "tokenizer", "normal", "text_column", "label_column", "separator", "sheet"),
    *("max_time", "prompt"),
}
_USED_BY_EVERY_JOB = ("tadl.detector", "tadl.data.splits", "tadl.experiments.metrics")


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
        raise TadlError(f"'{argument}' is not key=value. Write, for example, data=tickets.csv; see tadl --help.")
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
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return text
    if override.is_sweep_override():
        raise TadlError(f"{key}={text} gives several values. Add -m to run each, or write a list as [{text}].")
    return override.value()


def _choices(key: str, text: str) -> list[Any]:
    if _is_verbatim(key) and (os.path.exists(text) or key in ("out", "model.normal")):  # noqa: PTH110
        return [_value(key, text)]
    with suppress(HydraException):
        override = OverridesParser.create().parse_override(f"key={text}")
        if override.is_discrete_sweep():
            return [_value(key, item) for item in override.sweep_string_iterator()]
        return [_value(key, text)]
    return [_value(key, item) for item in _items(text)] if text[:1] not in "[{" else [text]


@cache
def _composed(*choices: str) -> Config:
    with initialize_config_dir(str(presets.ROOT), version_base=None):
        return OmegaConf.to_container(compose("config", list(choices)))  # type: ignore[return-value]


def _preset(group: str, name: str) -> Config:
    """Each preset is composed once, which keeps a suite of thousands of jobs quick to plan."""
    choices = [] if name == presets.root_default(group) else [f"{group}='{name}'"]
    return copy.deepcopy(_composed(*choices)[group])


def data_config(name: str) -> Config:
    named = [each for each in presets.names("data") if each != "file"]
    if name in named or (name.lower() in named and not Path(name).exists()):
        if Path(name).exists():
            raise TadlError(f"'{name}' is both a data set and a path here. For the path, write data=./{name}.")
        return _preset("data", name.lower())
    if name != "-" and (path := Path(name).expanduser()).exists() and name:
        return _preset("data", "file") | {"path": str(path.absolute())}
    if name == "-":
        return _preset("data", "file") | {"path": name}
    if name in presets.local_sets():
        return _preset("data", "_named") | {"name": name}
    if Path(name).suffix or "/" in name:
        raise TadlError(f"There is no file or folder {name}. Check the path.")
    error = unknown("data", name, sorted({*named, *presets.local_sets()}))
    raise TadlError(f"{error} The path of a file or folder works too.")


def configure(overrides: Overrides, extra: Config | None = None) -> Config:
    """The defaults with the overrides applied. `extra` holds a command's own keys."""
    config = copy.deepcopy(_composed()) | (extra or {})
    chosen = {group: str(overrides[group]) for group in GROUPS if group in overrides}
    config["names"] = {group: chosen.get(group, presets.root_default(group)) for group in GROUPS}
    for part in presets.PARTS:
        if part == "encoder" and part not in chosen:
            config["names"][part] = presets.default_encoder(config["model"])
        name, implied = presets.resolve(part, config["names"][part])
        config[part] = _preset(part, name) | implied
    config["data"] = data_config(config["names"]["data"])
    config["model"] |= config["data"].get("paper_settings", {}).get(config["names"]["model"], {})
    return apply(config, {key: value for key, value in overrides.items() if key not in GROUPS})


def apply(config: Config, overrides: Overrides) -> Config:
    for key, value in overrides.items():
        *parents, last = key.lstrip("+").split(".")
        node: Any = config
        for parent in parents:
            node = node.get(parent) if isinstance(node, dict) else None
        is_open = parents[-1:] == ["options"] or (key.startswith("+") and parents == ["trainer"])
        if (
            not isinstance(node, dict)
            or (last not in node and not is_open)
            or key.startswith("names")
            or last[:1] == "_"
        ):
            group = config.get(parents[0]) if parents else None
            siblings = dict(flatten(group, f"{parents[0]}.")) if isinstance(group, dict) else config
            raise unknown("key", key, [name for name in siblings if name != "names" and "._" not in name])
        if isinstance(node.get(last), dict):
            if not isinstance(value, dict):
                raise TadlError(
                    f"{key} is a group of settings. Set one of them, as {key}.{next(iter(node[last]), 'name')}=..."
                )
            value = node[last] | value
        node[last] = _interpolated(value, config)
    return config


def _interpolated(value: Any, config: Config) -> Any:
    """Resolves references such as out=runs/${seed}. Text that only looks like one stays as it is."""
    if isinstance(value, str) and "${" in value:
        with suppress(OmegaConfBaseException):
            return OmegaConf.create(config | {"_value": value})["_value"]
    return value


def flatten(config: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def input_paths(config: Config) -> list[Path]:
    """The user's files and folders of texts that a job reads."""
    given = (config.get("data", {}).get("path"), config.get("anomalies"), config.get("unlabelled"))
    return [Path(path).expanduser() for path in given if path and path != "-"]


def identity(config: Config) -> str:
    """A hash of all that can change a job's result: its settings, the files that it reads, and its methods' code."""
    from tadl.cache import digest
    from tadl.storage import code

    parts = [config[part] for part in presets.PARTS]
    if inner := config["encoder"].get("preset"):  # an encoder that trains a model
        parts += [presets.load("model", inner)] if inner in presets.names("model") else []
    models = [Path(source).expanduser() for part in parts if isinstance(source := part.get("source"), str)]
    stamps = [
        (each.stat().st_size, each.stat().st_mtime_ns)
        for path in [*input_paths(config), *presets.local_files(config["data"]), *models]
        for each in [path, *sorted(path.rglob("*"))]
        if each.is_file()
    ]
    methods = code.of_modules(*(part["_target_"].rpartition(".")[0] for part in parts), *_USED_BY_EVERY_JOB)
    settings = {key: value for key, value in config.items() if key not in ("out", "launcher", "ray")}
    return digest(settings | {"normal_class": str(config["normal_class"])}, parts, stamps, methods)[:12]
