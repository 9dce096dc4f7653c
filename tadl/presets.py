"""The YAML presets under configs/, which hold every default for Python and the command line alike."""

import copy
import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml

from tadl.messages import unknown

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
PARTS = ("model", "encoder", "transform")
DETECTOR_KEYS = ("false_alarm_rate", "calibration", "seed", "keep_text", "logger")


def names(group: str) -> list[str]:
    """A group's presets. Those that start with an underscore are only bases for others."""
    return sorted(path.stem for path in (ROOT / group).glob("[!_]*.yaml"))


def local_sets() -> list[str]:
    """The data sets under TADL_DATA_DIR."""
    root = os.environ.get("TADL_DATA_DIR")
    return sorted({path.parent.name for path in Path(root).glob("*/*.parquet")}) if root else []


def description(group: str, name: str) -> str:
    """A preset's opening comment."""
    return (ROOT / group / f"{name}.yaml").read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


@cache
def _read(group: str, name: str) -> dict[str, Any]:
    return yaml.safe_load((ROOT / group / f"{name}.yaml").read_text(encoding="utf-8"))


def load(group: str, name: str) -> dict[str, Any]:
    if name not in names(group):
        raise unknown(group, name, names(group))
    return _inherit(group, name)


def _inherit(group: str, name: str) -> dict[str, Any]:
    own = copy.deepcopy(_read(group, name))
    bases = [_inherit(group, base) for base in own.pop("defaults", []) if base != "_self_"]
    return {key: value for layer in (*bases, own) for key, value in layer.items()}


def root_default(key: str) -> Any:
    """A top-level default from config.yaml; for a group, the name of its default preset."""
    config = _read("", "config")
    groups = {group: name for entry in config["defaults"][1:] for group, name in entry.items()}
    return copy.deepcopy({**config, **groups}[key])


def default_encoder(model: Any) -> str:
    """The encoder that goes with a model, given as a name, a preset's contents or an object."""
    if isinstance(model, str):
        model = load("model", model.lower())
    elif not isinstance(model, dict):
        model = classes().get(type(model).__name__, {"_encoder_": "none"} if model.reads == "texts" else {})
    return model.get("_encoder_", root_default("encoder"))


def resolve(group: str, name: str) -> tuple[str, dict[str, Any]]:
    """The preset and the settings that a name stands for. An encoder may be a hub id or a folder."""
    if name.lower() in names(group):
        return name.lower(), {}
    if group == "encoder" and ("/" in name or Path(name).is_dir()):
        return "transformer", {"source": name}
    error = unknown(group, name, names(group))
    if group == "encoder":
        error.args = (f"{error} A folder or a hub id (owner/name) works too.",)
    raise error


@cache
def classes() -> dict[str, dict[str, Any]]:
    """Each class name, with the preset that declares it and so holds its defaults."""
    declaring = [(part, name) for part in PARTS for name in names(part) if "_target_" in _read(part, name)]
    return {_read(*preset)["_target_"].rpartition(".")[2]: load(*preset) for preset in declaring}


def import_class(target: str) -> Any:
    module, _, name = target.rpartition(".")
    return getattr(import_module(module), name)
