"""The saved form of a detector: a JSON tree of components, with its arrays in safetensors. No pickle."""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from tadl.component import Component, settings_of
from tadl.messages import TadlError
from tadl.storage import registry
from tadl.storage.hashes import checksum
from tadl.storage.migrations import FORMAT, Saved, default_settings, migrate, saved_class

TREE, ARRAYS = "detector.json", "arrays.safetensors"


class NewerFormat(TadlError):
    pass


def write(root: Component, folder: Path) -> None:
    encoder = _Encoder()
    tree = encoder.encode(root, "the detector")
    try:
        save_file(encoder.arrays, folder / ARRAYS)
    except SafetensorError as error:
        raise OSError(str(error)) from error
    checksums = {"arrays_sha256": checksum(folder / ARRAYS), "tree_sha256": _tree_checksum(tree)}
    (folder / TREE).write_text(json.dumps({"format": FORMAT, **checksums, "detector": tree}), encoding="utf-8")
    (folder / ARRAYS).chmod((folder / TREE).stat().st_mode)  # safetensors makes its file private


def read(tree_file: Path, arrays_file: Path) -> Saved:
    """The saved detector, checked and brought to the current format."""
    contents = json.loads(tree_file.read_text(encoding="utf-8"))
    if (version := contents["format"]) > FORMAT:
        raise NewerFormat(f"{tree_file} has format {version}, from a newer tadl. Upgrade tadl to open it.")
    if contents["arrays_sha256"] != checksum(arrays_file):
        raise ValueError(f"{ARRAYS} has changed")
    if version > 1 and contents["tree_sha256"] != _tree_checksum(contents["detector"]):
        raise ValueError(f"{TREE} has changed")
    arrays = load_file(arrays_file)

    def decode(value: Any) -> Any:
        if isinstance(value, list):
            return [decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "$array" in value:
            return arrays[value["$array"]]
        if "$tensor" in value:
            import torch

            return torch.from_numpy(decode(value["$tensor"])).to(getattr(torch, value["dtype"]))
        if "$items" in value:
            return {tuple(key) if isinstance(key, list) else key: item for key, item in decode(value["$items"])}
        if "$class" not in value:
            return {key: decode(item) for key, item in value.items()}
        cls = saved_class(value["$class"], value["state"], version)
        saved = Saved(cls, default_settings(cls, version) | value["settings"], decode(value["state"]))
        migrate(saved, version)
        return saved

    return decode(contents["detector"])


def build(value: Any) -> Any:
    """The components that `read` described."""
    if isinstance(value, Saved):
        if strays := value.settings.keys() - settings_of(value.cls):  # an argument such as model= names code
            raise ValueError(f"{value.cls.__name__} has no setting {min(strays)}")
        component = value.cls(**value.settings)
        component.restore(build(value.state))
        return component
    if isinstance(value, dict):
        return {key: build(item) for key, item in value.items()}
    return [build(item) for item in value] if isinstance(value, list) else value


def _tree_checksum(tree: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(tree, sort_keys=True).encode()).hexdigest()


class _Encoder:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._seen: dict[int, tuple[str, np.ndarray]] = {}  # an array that several parts hold is stored once

    def encode(self, value: Any, place: str) -> Any:
        """`place` names the value in a message."""
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list | tuple):
            return [self.encode(item, place) for item in value]
        if isinstance(value, dict):
            if all(isinstance(key, str) and not key.startswith("$") for key in value):
                return {key: self.encode(item, place) for key, item in value.items()}
            return {"$items": self.encode(list(value.items()), place)}
        if isinstance(value, Component):
            return self._component(value)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            name, _ = self._seen.setdefault(id(value), (str(len(self._seen)), value))
            self.arrays[name] = np.require(value, requirements="C")
            return {"$array": name}
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            numbers = value.float() if value.dtype == torch.bfloat16 else value  # which numpy lacks
            dtype = str(value.dtype).removeprefix("torch.")
            return {"$tensor": self.encode(numbers.numpy(force=True), place), "dtype": dtype}
        raise TadlError(
            f"Cannot save {place}, which holds a {type(value).__name__}. Fitted state may be arrays or tensors of "
            "numbers, plain values, lists, dictionaries and other components."
        )

    def _component(self, component: Component) -> dict[str, Any]:
        owner = type(component).__name__
        try:
            settings = json.loads(json.dumps(component.settings()))
        except TypeError as error:
            raise TadlError(f"Cannot save the settings of {owner} ({error}). Give them plain values.") from error
        state = {name: self.encode(value, f"{owner}.{name}") for name, value in component.state().items()}
        return {"$class": registry.name_of(type(component)), "settings": settings, "state": state}
