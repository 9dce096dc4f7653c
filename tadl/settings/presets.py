"""Presets: YAML files of settings, which Python and the command line both compose here."""

import copy
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from tadl.messages import TadlError, excerpt, unknown

Preset = dict[str, Any]

_PACKAGE = Path(__file__).parent.parent
ROOT = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
YAML_SUFFIXES = (".yaml", ".yml")


def names(group: str) -> list[str]:
    """A group's presets. Those that start with an underscore are only bases for others."""
    return list(_listed(ROOT / group))


@cache
def _listed(folder: Path) -> list[str]:
    """A suite asks for each of its thousands of jobs."""
    return sorted(path.stem for path in folder.glob("[!_]*.yaml"))


def description(group: str, name: str) -> str:
    """A preset's opening comment."""
    return (ROOT / group / f"{name}.yaml").read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


@cache
def as_written(group: str, name: str) -> Preset:
    """A preset without its bases. The caller must not change it."""
    return read_own(ROOT / group / f"{name}.yaml")


def read_own(path: Path) -> Any:
    """One of tadl's own YAML files. Every start reads dozens, which the loader in C does ten times as fast."""
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def load(group: str, name: str) -> Preset:
    """One of tadl's presets, with its bases."""
    if not (Path(name).name == name and (ROOT / group / f"{name}.yaml").is_file()):
        raise unknown(group, name, names(group))
    return _with_bases(group, as_written(group, name))


def load_file(group: str, path: Path) -> Preset:
    """A user's own preset, whose bases are tadl's."""
    try:
        written = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise TadlError(f"Cannot read {group}={path} ({excerpt(error, 160)}). Check the path and the YAML.") from error
    if not isinstance(written, dict) or not all(isinstance(key, str) for key in written):
        raise TadlError(f"{path} should hold a `key: value` on each line, starting with `_target_: module.Class`.")
    return _with_bases(group, written)


def _with_bases(group: str, written: Preset) -> Preset:
    """As in Hydra, `defaults` lists the presets to start from, and `_self_`, last if unlisted, is the file itself."""
    own = copy.deepcopy(written)
    layers = own.pop("defaults", None) or []
    layers = layers if isinstance(layers, list) else [layers]
    preset: Preset = {}
    for layer in layers if "_self_" in layers else [*layers, "_self_"]:
        preset = merged(preset, own if layer == "_self_" else load(group, str(layer)))
    return preset


def merged(base: Preset, changes: Preset) -> Preset:
    """`base` with `changes`. Dictionaries are merged at every depth, and any other value is replaced."""
    result = dict(base)
    for key, value in changes.items():
        both_nest = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_nest else value
    return result


def nested(dotted_key: str, value: Any) -> Preset:
    """{"a": {"b": value}} for the key "a.b"."""
    first, _, rest = dotted_key.partition(".")
    return {first: nested(rest, value) if rest else value}


def root() -> Preset:
    """The settings of config.yaml. A group, such as `model`, stands for the name of its default preset."""
    settings = copy.deepcopy(as_written("", "config"))
    groups = [entry for entry in settings.pop("defaults") if entry != "_self_"]
    return settings | {group: name for entry in groups for group, name in entry.items()}
