"""Text anomaly detection. Exports are lazy, so that importing tadl does not import torch."""

from importlib import import_module
from typing import Any

_CORE = {
    "Detector": "tadl.detector",
    "load": "tadl.detector",
    "Explanation": "tadl.explanation",
    "TadlError": "tadl.messages",
}


def __getattr__(name: str) -> Any:
    if name in _CORE:
        return getattr(import_module(_CORE[name]), name)
    presets = import_module("tadl.presets")
    if name in presets.exported():
        return presets.import_class(presets.exported()[name])
    raise AttributeError(f"module 'tadl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_CORE, *import_module("tadl.presets").exported()]
