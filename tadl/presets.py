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


def local_files(data: dict[str, Any]) -> list[Path]:
    """A named data set's files under TADL_DATA_DIR, if it is there."""
    if not (root := os.environ.get("TADL_DATA_DIR")) or "name" not in data:
        return []
    for folder in (data["name"], (data["local"] or data["name"]).format(language=data["language"])):
        paths = (Path(root, folder, f"{split}.parquet") for split in ("train", "test", "all"))
        if found := [path for path in paths if path.is_file()]:
            return found
    return []


def description(group: str, name: str) -> str:
    """A preset's opening comment."""
    return (ROOT / group / f"{name}.yaml").read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


@cache
def _read(group: str, name: str) -> dict[str, Any]:
    return yaml.safe_load((ROOT / group / f"{name}.yaml").read_text(encoding="utf-8"))


def load(group: str, name: str) -> dict[str, Any]:
    if name not in names(group):
        raise unknown(group, name, names(group))
    return with_bases(group, name)


def with_bases(group: str, name: str) -> dict[str, Any]:
    own = copy.deepcopy(_read(group, name))
    bases = [with_bases(group, base) for base in own.pop("defaults", []) if base != "_self_"]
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
        model = declaring(type(model)) or ({"_encoder_": "none"} if model.reads == "texts" else {})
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
def targets() -> dict[str, dict[str, Any]]:
    """The path of each class that a preset declares, with that preset, which holds its defaults."""
    declaring = [(part, name) for part in PARTS for name in names(part) if "_target_" in _read(part, name)]
    return {_read(*preset)["_target_"]: load(*preset) for preset in declaring}


def exported() -> dict[str, str]:
    """Those paths by class name. Of two classes with one name, tadl's own has it."""
    own_last = sorted(targets(), key=lambda target: target.startswith("tadl."))
    return {target.rpartition(".")[2]: target for target in own_last}


def declaring(cls: type) -> dict[str, Any]:
    """The preset of this very class, and not of another with its name; empty if it has none."""
    namesakes = (target for target in targets() if target.endswith(f".{cls.__name__}"))
    return next((targets()[target] for target in namesakes if import_class(target) is cls), {})


def import_class(target: str) -> Any:
    module, _, name = target.rpartition(".")
    return getattr(import_module(module), name)
