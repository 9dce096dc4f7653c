"""The parts of a detector, from what a user calls them: a preset, a class, a YAML file or a pretrained model."""

import os
import re
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from tadl.messages import TadlError, unknown
from tadl.settings import presets
from tadl.settings.modules import import_users_module
from tadl.settings.presets import Preset

PARTS = ("model", "encoder", "transform")
NO_DEFAULT = "???"  # Hydra's mark for a setting that must be given
_CLASS_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")


def preset_for(role: str, name: str) -> Preset:
    """The class, under `_target_`, and all the settings that a name stands for."""
    if name.lower() in presets.names(role):
        return presets.load(role, name.lower())
    path = Path(name).expanduser()
    if path.suffix.lower() in presets.YAML_SUFFIXES:
        return _users_preset(role, name, presets.load_file(role, path), [path.parent, Path()])
    if path.suffix == ".py":
        raise TadlError(f"{role}={name} names a file. Name the class in it, as {role}={path.stem}.ClassName.")
    if role == "encoder" and ("/" in name or path.is_dir()):
        return presets.load(role, "transformer") | {"source": name}
    if _CLASS_PATH.fullmatch(name):
        return _users_preset(role, name, {"_target_": name}, [Path()])
    if _CLASS_PATH.fullmatch(name.replace("-", "_")):
        raise TadlError(
            f"{role}={name}: Python cannot import a name with a hyphen. Use underscores in the file's name."
        )
    others = "a folder, a hub id (owner/name), " if role == "encoder" else ""
    raise TadlError(f"{unknown(role, name, presets.names(role))} It also takes {others}module.Class or a YAML file.")


def _users_preset(role: str, name: str, written: Preset, folders: list[Path]) -> Preset:
    """The user's settings, over the defaults of the class. `_folders_` lets another process find its module."""
    if not _CLASS_PATH.fullmatch(str(written.get("_target_"))):
        raise TadlError(f"{name} names no class. Add `_target_: module.Class`, or a preset as `defaults: [name]`.")
    preset = written | {"_folders_": [str(folder.absolute()) for folder in folders]}
    cls = class_of(preset)
    if not isinstance(cls, type) or getattr(cls, "role", None) != role:
        raise TadlError(f"{written['_target_']} is not a tadl {role}. Make it inherit tadl.{role}s.{role.title()}.")
    return presets.merged(cls.defaults(), preset)  # type: ignore[attr-defined]


def class_of(preset: Preset) -> Any:
    if "_folders_" not in preset:
        return import_class(preset["_target_"])
    module_name, _, name = preset["_target_"].rpartition(".")
    module = import_users_module(module_name, preset["_folders_"])
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type) and hasattr(value, "role")]
        raise unknown(f"class of {module_name}", name, classes)
    return getattr(module, name)


def users_modules(chosen: list[Preset]) -> list[str]:
    """What `module=` must name for a run of these presets to load: a module, or a file outside the working folder."""
    modules = []
    for preset in chosen:
        name = preset["_target_"].rpartition(".")[0]
        if "_folders_" in preset and preset["_target_"] not in targets():
            beside_preset = Path(preset["_folders_"][0], f"{name}.py")
            is_elsewhere = beside_preset.is_file() and not beside_preset.parent.samefile(Path())
            modules.append(os.path.relpath(beside_preset) if is_elsewhere else name)
    return list(dict.fromkeys(modules))


def import_class(target: str) -> Any:
    module, _, name = target.rpartition(".")
    return getattr(import_module(module), name)


def default_encoder(model: Any) -> str:
    """The encoder that goes with a model, given as a name, a preset, a class or an object."""
    if isinstance(model, str | Path):
        model = preset_for("model", str(model))
    if not isinstance(model, dict):
        preset, reads = declaring(model if isinstance(model, type) else type(model)), model.reads
    else:  # a preset of tadl's says so itself, which spares importing its class
        preset, reads = model, class_of(model).reads if "_folders_" in model else None
    return preset.get("_encoder_") or ("none" if reads == "texts" else presets.root()["encoder"])


@cache
def targets() -> dict[str, Preset]:
    """The path of each class that one of tadl's presets declares, with that preset, which holds its defaults."""
    found = (presets.load(role, name) for role in PARTS for name in presets.names(role) if _declares(role, name))
    return {preset["_target_"]: preset for preset in found}


def _declares(role: str, name: str) -> bool:
    return "_target_" in presets.as_written(role, name)


def exported() -> dict[str, str]:
    """Those paths by class name. Of two classes with one name, tadl's own has it."""
    own_last = sorted(targets(), key=lambda target: target.startswith("tadl."))
    return {target.rpartition(".")[2]: target for target in own_last}


def declaring(cls: type) -> Preset:
    """The preset of this very class, and not of another with its name; empty if it has none."""
    namesakes = (target for target in targets() if target.endswith(f".{cls.__name__}"))
    return next((targets()[target] for target in namesakes if import_class(target) is cls), {})
