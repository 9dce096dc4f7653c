"""Files and folders that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tadl.messages import TadlError


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    except OSError as error:
        raise TadlError(
            f"Cannot write {path}: {error.strerror or error}. Free some space, or choose another place."
        ) from error
    finally:
        if os.path.isdir(draft):  # noqa: PTH112 (Path.is_dir raises where the parent is unreadable)
            shutil.rmtree(draft, ignore_errors=True)
        elif os.path.lexists(draft):
            draft.unlink()


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which then takes the place of `path`."""
    if path.exists() and not path.is_file():
        raise TadlError(f"{path} is not an ordinary file. Give the path of a file to write.")
    path = path.resolve()
    with _draft_of(path) as draft:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


@contextmanager
def atomic_folder(path: Path, outdated: Callable[[Path, Path], set[Path]]) -> Iterator[Path]:
    """Yields a draft to fill. A folder that it replaces passes on its other files, except `outdated(old, new)`."""
    path = path.resolve()
    with _draft_of(path) as draft:
        draft.mkdir()
        yield draft
        if not path.exists():
            draft.rename(path)
            return
        shutil.copymode(path, draft)
        old = path.rename(draft.with_name(f"{draft.name}.old"))
        draft.rename(path)
        _pass_on(old, path, outdated(old, path))
        shutil.rmtree(old)


def _pass_on(old: Path, new: Path, outdated: set[Path]) -> None:
    for entry in set(old.iterdir()) - outdated:
        target = new / entry.name
        if entry.is_dir() and not entry.is_symlink():
            target.mkdir(entry.stat().st_mode, exist_ok=True)
            _pass_on(entry, target, outdated)
        elif not os.path.lexists(target):
            entry.rename(target)
