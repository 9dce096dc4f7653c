"""Files that appear whole or not at all, one writer at a time, and no more readable than their sources."""

import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tadl.messages import TadlError

EVERYONE = 0o777  # a mask of permissions that takes none away


class Busy(TadlError):
    """Another command or thread is writing the same output."""


def readers_of(sources: list[Path], output: Path | None = None) -> int:
    """A mask of permissions for what is made from these files and folders: only those who can read them all.

    A closed folder round a source counts too, unless `output` lies in it as well.
    """
    needs = [(path, stat.S_IROTH) for source in sources for path in (source, *source.rglob("[!.]*"))]
    if output:
        folders = {folder for source in sources for folder in source.resolve().parents} - {*output.resolve().parents}
        needs += [(folder, stat.S_IXOTH) for folder in folders]
    mask = EVERYONE
    for path, others_bit in needs:
        with suppress(FileNotFoundError, NotADirectoryError):
            status = path.stat()
            # A new file gets our own group, whose members may not be those of the source's.
            same_group = hasattr(os, "getegid") and status.st_gid == os.getegid()
            if not status.st_mode & others_bit:
                mask &= 0o770 if status.st_mode & others_bit << 3 and same_group else 0o700
    return mask


def require_distinct(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuses an output that would replace an input, or land in a folder of texts."""
    existing = [path for path in inputs if path.exists()]
    for output in outputs:
        for source in existing:
            if output.exists() and output.samefile(source):
                raise TadlError(f"{output} is the input {source}, which would be lost. Choose another out=.")
            if output.resolve().is_relative_to(source.resolve()):
                raise TadlError(f"{output} would land among the texts of {source}. Put it elsewhere.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Makes the folder that `path` is in, and turns a failure to write into one message."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise TadlError(
            f"Cannot write {path}: {error.strerror or error}. Free some space, or choose another place."
        ) from error


@contextmanager
def atomic_file(path: Path, readers: int = EVERYONE) -> Iterator[Path]:
    """Yields an empty draft to write, which then takes the place of `path`."""
    if path.exists() and not path.is_file():
        raise TadlError(f"{path} is not an ordinary file. Give the path of a file to write.")
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    with writing(path):
        try:
            draft.touch(0o666 & readers)
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode) & readers | stat.S_IWUSR)
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds the right to write `path`, or raises `Busy`. It nests, and the system frees it if the process dies."""
    path = path.resolve()
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0, is_singleton=True)
    with writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise Busy(f"Another tadl command is writing {path}. Wait for it, or choose another out=.") from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
        lock.release()
