"""Files that are compressed, as rotated logs are."""

import bz2
import gzip
import lzma
from pathlib import Path
from typing import IO, Any

from tadl.messages import TadlError

HARMLESS_BYTES = 32 * 2**20  # up to which a file may expand by any factor
MAX_EXPANSION = 200  # logs shrink to a tenth or a fiftieth
CHUNK_BYTES = 2**20
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in _OPENERS


def inner_name(path: Path) -> Path:
    """app.log for app.log.gz."""
    return Path(path.stem if is_packed(path) else path.name)


def opened(path: Path) -> IO[bytes]:
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def require_modest(path: Path) -> None:
    """Unpacks it once without keeping anything, and stops as soon as it has expanded too far."""
    if not is_packed(path):
        return
    with path.open("rb") as packed, _OPENERS[path.suffix.lower()](packed) as file:
        while file.read(CHUNK_BYTES):
            if file.tell() > max(HARMLESS_BYTES, MAX_EXPANSION * packed.tell()):
                raise TadlError(f"{path} unpacks to over {MAX_EXPANSION} times its size. If you trust it, unpack it.")
