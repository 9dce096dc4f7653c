"""The whole configuration of a job: the presets that were chosen, with the overrides applied."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from tadl.messages import TadlError, unknown
from tadl.settings import parts, presets
from tadl.settings.local_sets import local_sets
from tadl.settings.overrides import GROUPS, Overrides

Config = dict[str, Any]


def configure(overrides: Overrides, extra: Config | None = None) -> Config:
    """The defaults with the overrides applied. `extra` holds a command's own keys."""
    config = presets.root() | (extra or {})
    names = {group: str(overrides.get(group, config[group])) for group in GROUPS}
    config["model"] = parts.preset_for("model", names["model"])
    if "encoder" not in overrides:
        names["encoder"] = parts.default_encoder(config["model"])
    config["encoder"] = parts.preset_for("encoder", names["encoder"])
    config["transform"] = parts.preset_for("transform", names["transform"])
    config["data"] = data_config(names["data"])
    config["model"] |= config["data"].get("paper_settings", {}).get(names["model"], {})
    config["names"] = names
    for key, value in overrides.items():
        if key not in GROUPS:
            config = _overridden(config, key, value)
    return config


def data_config(name: str) -> Config:
    """The settings of a preset, a path, standard input ("-") or a folder under TADL_DATA_DIR."""
    named = [each for each in presets.names("data") if each != "file"]
    path = Path(name).expanduser()
    is_path = bool(name) and path.exists()
    if name in named and is_path:
        raise TadlError(f"'{name}' is both a data set and a path here. For the path, write data=./{name}.")
    if name == "-" or is_path:
        return presets.load("data", "file") | {"path": name if name == "-" else str(path.absolute())}
    if name.lower() in named:
        return presets.load("data", name.lower())
    if name in local_sets():
        return presets.load("data", "_named") | {"name": name}
    if path.suffix or "/" in name:
        raise TadlError(f"There is no file or folder {name}. Check the path.")
    error = unknown("data", name, sorted({*named, *local_sets()}))
    raise TadlError(f"{error} The path of a file or folder works too.")


def _overridden(config: Config, key: str, value: Any) -> Config:
    *parents, last = key.lstrip("+").split(".")
    node: Any = config
    for parent in parents:
        node = node.get(parent) if isinstance(node, dict) else None

    # What nests inside a part's setting, such as model.options.n_bins, is checked by the part's own class.
    is_inside_setting = len(parents) > 1 and parents[0] in parts.PARTS
    may_be_new = is_inside_setting or (key.startswith("+") and parents == ["trainer"])
    is_internal = key.startswith("names") or last.startswith("_")
    if not isinstance(node, dict) or is_internal or not (last in node or may_be_new):
        raise _unknown_key(config, key, parents)
    if isinstance(node.get(last), dict) and not isinstance(value, dict) and not is_inside_setting:
        example = next(iter(node[last]), "name")
        raise TadlError(f"{key} is a group of settings. Set one of them, as {key}.{example}=...")
    return presets.merged(config, presets.nested(key.lstrip("+"), _interpolated(value, config)))


def _unknown_key(config: Config, key: str, parents: list[str]) -> TadlError:
    group = config.get(parents[0]) if parents else None
    siblings = dict(flatten(group, f"{parents[0]}.")) if isinstance(group, dict) else config
    return unknown("key", key, [name for name in siblings if name != "names" and "._" not in name])


def _interpolated(value: Any, config: Config) -> Any:
    """Resolves references such as out=runs/${seed}. Text that only looks like one stays as it is."""
    if isinstance(value, str) and "${" in value:
        from omegaconf import OmegaConf, errors  # slow to import

        with suppress(errors.OmegaConfBaseException):
            return OmegaConf.create(config | {"_value": value})["_value"]
    return value


def flatten(config: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def as_yaml(config: Config) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)


def input_paths(config: Config) -> list[Path]:
    """The user's files and folders of texts that a job reads."""
    given = (config.get("data", {}).get("path"), config.get("anomalies"), config.get("unlabelled"))
    return [Path(path).expanduser() for path in given if path and path != "-"]
