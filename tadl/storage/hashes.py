"""Hashes that name things: settings, documents and files."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from tadl.batch import Documents


def digest(*parts: Any) -> str:
    """Of plain values, such as settings."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def fingerprint(document: str | np.ndarray) -> int:
    """64 bits that tell a text or vector from any other."""
    content = document.encode() if isinstance(document, str) else document.tobytes()
    return int.from_bytes(hashlib.sha256(content).digest()[:8], "little", signed=True)


def fingerprints(documents: Documents) -> np.ndarray:
    return np.fromiter(map(fingerprint, documents), np.int64, len(documents))


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
