"""Text anomaly detection: fit a `Detector` on normal texts, and it scores, flags and explains new ones.

Names are imported on first use, so that importing tadl does not import torch. __init__.pyi lists them for editors.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0.dev0"

_MODULE_OF = {
    "Detector": "tadl.detector",
    "load": "tadl.detector",
    "rank": "tadl.ranking",
    "Explanation": "tadl.explanation",
    "Drift": "tadl.drift",
    "Topic": "tadl.drift.topics",
    "TadlError": "tadl.messages",
}


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(_MODULE_OF[name]), name)
    parts = import_module("tadl.settings.parts")
    if name in parts.exported():
        return parts.import_class(parts.exported()[name])
    raise AttributeError(f"module 'tadl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return ["__version__", *_MODULE_OF, *import_module("tadl.settings.parts").exported()]
