"""The saved form of a detector: a JSON tree of components, with its arrays in safetensors. No pickle."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from tadl import presets
from tadl.atomic import atomic_folder
from tadl.component import Component
from tadl.messages import TadlError, excerpt, log

FORMAT = 1
TREE, ARRAYS = "detector.json", "arrays.safetensors"
EVALUATION_FILES = ("metrics.json", "test_scores.csv", "scores.png")
# What tadl writes about a detector, which would mislead beside another one.
RECORDS = ["config.yaml", "suspects.csv", "logs/*/metrics*.csv", "logs/*/hparams.yaml", *EVALUATION_FILES]
RECORDS += [f"evaluations/*/{name}" for name in EVALUATION_FILES]


def is_run(folder: Path) -> bool:
    return (folder / TREE).is_file() and (folder / ARRAYS).is_file()


def require_replaceable(folder: Path) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not is_run(folder):
        raise TadlError(f"{folder} exists and is not a tadl run, so it is left alone. Choose another folder.")


@contextmanager
def saving(folder: Path) -> Iterator[Path]:
    """Yields a draft of a run. Of a run that it replaces, only the detector and its records are lost."""

    def outdated(old: Path, new: Path) -> set[Path]:
        if not is_run(old) or _checksum(old / ARRAYS) == _checksum(new / ARRAYS):
            return set()
        log.info(f"This replaces the earlier detector in {folder}, and its results.")
        return {path for pattern in RECORDS for path in old.glob(pattern)}

    require_replaceable(folder)
    with atomic_folder(folder, outdated) as draft:
        yield draft


def write(root: Component, folder: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    names: dict[int, tuple[str, np.ndarray]] = {}  # an array that several parts hold is stored once

    def encode(value: Any) -> Any:
        if isinstance(value, Component):
            return {"$class": type(value).__name__, "settings": value.settings(), "state": encode(value.state())}
        if isinstance(value, np.ndarray):
            name, _ = names.setdefault(id(value), (str(len(names)), value))
            arrays[name] = np.require(value, requirements="C")
            return {"$array": name}
        if isinstance(value, dict):
            return {key: encode(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    tree = encode(root)
    try:
        save_file(arrays, folder / ARRAYS)
    except SafetensorError as error:
        raise OSError(str(error)) from error
    contents = {"format": FORMAT, "arrays_sha256": _checksum(folder / ARRAYS), "detector": tree}
    (folder / TREE).write_text(json.dumps(contents), encoding="utf-8")
    (folder / ARRAYS).chmod((folder / TREE).stat().st_mode)  # safetensors makes its file private


def read(folder: Path) -> Any:
    if not folder.is_dir():
        raise TadlError(f"There is no folder {folder}, so it is not a tadl run. Give the folder that a fit saved.")
    if not (folder / TREE).is_file():
        raise TadlError(f"{folder} is not a tadl run: there is no {TREE} in it. Give the folder that a fit saved.")

    def decode(value: Any) -> Any:
        if isinstance(value, list):
            return [decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "$array" in value:
            return arrays[value["$array"]]
        if "$class" in value:
            component = _find_class(value["$class"])(**value["settings"])
            component.restore(decode(value["state"]))
            return component
        return {key: decode(item) for key, item in value.items()}

    try:
        contents = json.loads((folder / TREE).read_text(encoding="utf-8"))
        if contents["format"] > FORMAT:
            raise TadlError(f"{folder} has format {contents['format']}, from a newer tadl. Upgrade tadl to open it.")
        if contents["arrays_sha256"] != _checksum(folder / ARRAYS):
            raise ValueError(f"{ARRAYS} has changed")
        arrays = load_file(folder / ARRAYS)
        return decode(contents["detector"])
    except TadlError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise TadlError(f"The run in {folder} is damaged ({excerpt(error)}). Restore a copy, or fit again.") from error


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _find_class(name: str) -> type[Component]:
    """Only a preset's class or a component that is already imported: a file cannot name code to import."""
    if name in presets.classes():
        return presets.import_class(presets.classes()[name]["_target_"])
    for cls in _descendants(Component):
        if cls.__name__ == name:
            return cls
    raise TadlError(f"The detector uses the class {name}. Import it before loading, or upgrade tadl.")


def _descendants(cls: type[Component]) -> Iterator[type[Component]]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)
