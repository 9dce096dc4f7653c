"""Default names for results. A name goes back to the input that it was first given to, and to no other."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from tadl.messages import log
from tadl.storage.atomic import Busy, atomic_file, locked
from tadl.storage.hashes import checksum, digest


@contextmanager
def default_name(preferred: Path, source: Any) -> Iterator[Path]:
    """Yields `preferred`, or else that name with a number: the first that is free or holds this source's result.

    A hidden file beside a result records a hash of its source, and of the result, which the user may have edited.
    """
    with ExitStack() as held:
        for number in count(1):
            path = preferred if number == 1 else _numbered(preferred, number)
            record = path.with_name(f".{path.name}.source")
            with suppress(Busy), ExitStack() as trial:
                trial.enter_context(locked(path))
                if not path.exists() or (record.is_file() and record.read_bytes() == _stamp(path, source)):
                    held.push(trial.pop_all())
                    break
        if path != preferred:
            log.info(f"{preferred} is taken by another input's result or an edited one, so this goes to {path}.")
        try:
            yield path
        finally:
            if path.exists():
                with atomic_file(record) as draft:
                    draft.write_bytes(_stamp(path, source))


def _numbered(path: Path, number: int) -> Path:
    return path.with_stem(f"{path.stem}-{number}") if path.suffix == ".csv" else Path(f"{path}-{number}")


def _stamp(path: Path, source: Any) -> bytes:
    return digest(source, checksum(path) if path.is_file() else None).encode()
