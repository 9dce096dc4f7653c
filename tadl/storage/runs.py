"""The run folder: a detector, tadl's records of it, and whatever the user adds.

A run is replaced inside its folder, so the user's files never move. The new files are written to a draft, and one
rename to INCOMING makes them the run. They then move into place. Readers look in INCOMING first, so at every moment,
and after a kill at any moment, they find one whole run.
"""

import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from tadl.messages import TadlError, excerpt, log
from tadl.storage import bundle, tree
from tadl.storage.atomic import locked, readers_of, writing
from tadl.storage.migrations import Saved
from tadl.storage.registry import UnknownClass
from tadl.storage.tree import ARRAYS, TREE

DRAFT, INCOMING = ".tadl-draft", ".tadl-incoming"
OUTDATES = ".outdates"  # is in INCOMING for as long as the earlier detector's records remain
EVALUATION_FILES = ("metrics.json", "scores.png", "test_scores.csv")
Found = TypeVar("Found")


def locate(folder: Path, name: str) -> Path:
    """Where one of the run's own files is."""
    incoming = folder / INCOMING
    return incoming / name if (incoming / OUTDATES).exists() or (incoming / name).exists() else folder / name


def own_files(folder: Path) -> list[Path]:
    """The files that go when the run is replaced."""
    return [*folder.glob(TREE), *folder.glob(ARRAYS), *folder.glob(f"{bundle.FOLDERS}/**/*"), *_records(folder)]


def _records(folder: Path) -> list[Path]:
    """What tadl has written about a detector, which would mislead beside another one."""
    patterns = ["config.yaml", "suspects.csv", "evaluations/.*.source"]
    patterns += ["logs/*/metrics.csv", "logs/*/metrics-part*.csv", "logs/*/hparams.yaml"]
    evaluations = filter(holds_evaluation, [folder, *folder.glob("evaluations/*")])
    results = [path for place in evaluations for name in EVALUATION_FILES for path in place.glob(name)]
    return [path for pattern in patterns for path in folder.glob(pattern)] + results


def holds_evaluation(folder: Path) -> bool:
    """Known by its table of scores, which is the first of its files to be written and the last to be removed."""
    if not (table := folder / "test_scores.csv").is_file():
        return False
    with table.open("rb") as file:
        return re.fullmatch(rb"label,score(,p_value,anomaly)?(,text)?\r\n", file.readline(100)) is not None


def added_files(folder: Path) -> set[Path]:
    files = {path for path in folder.rglob("*") if path.is_file() and not path.is_relative_to(folder / "wandb")}
    return files - set(own_files(folder))


def readers_of_run(folder: Path) -> int:
    return readers_of([folder / INCOMING / TREE, folder / TREE])


def is_run(folder: Path) -> bool:
    """True of a damaged run too, which a new fit may replace."""
    if not (tree_file := locate(folder, TREE)).is_file():
        return False
    with tree_file.open("rb") as file:
        start = file.read(200)
    return locate(folder, ARRAYS).is_file() or b'"arrays_sha256"' in start or not start


def require_replaceable(folder: Path) -> None:
    is_empty = folder.is_dir() and {entry.name for entry in folder.iterdir()} <= {DRAFT}
    if folder.exists() and not is_empty and not is_run(folder):
        raise TadlError(f"{folder} exists and is not a tadl run, so it is left alone. Choose another folder.")


@contextmanager
def saving(folder: Path, readers: int, keep_records: bool = False) -> Iterator[Path]:
    """Yields a draft of a run. Of a run that it replaces, only the detector and its records are lost."""
    folder = folder.resolve()
    with locked(folder), writing(folder):
        require_replaceable(folder)
        finish_replacing(folder)
        readers &= readers_of_run(folder)
        in_place, replaces = folder.exists(), is_run(folder) and not keep_records
        draft = folder / DRAFT if in_place else folder.with_name(f".{folder.name}{DRAFT}")
        shutil.rmtree(draft, ignore_errors=True)  # of a save that was killed
        draft.mkdir(readers)
        try:
            yield draft
            for path in draft.rglob("*"):
                if not path.is_symlink():
                    path.chmod(stat.S_IMODE(path.stat().st_mode) & readers)
            if replaces:
                (draft / OUTDATES).touch()
                log.info(f"This replaces the earlier detector in {folder}, and its results.")
            draft.rename(folder / INCOMING if in_place else folder)
            finish_replacing(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            finish_replacing(folder)  # after Ctrl-C too


def finish_replacing(folder: Path) -> None:
    """Moves INCOMING's files into place. It can be cut short anywhere, and called again."""
    if not (incoming := folder / INCOMING).is_dir():
        return
    with locked(folder):
        if (incoming / OUTDATES).exists():
            for path in _records(folder):
                path.unlink()
            for path in folder.glob(bundle.FOLDERS):
                shutil.rmtree(path)
            for path in [*folder.glob("evaluations/*"), *folder.glob("logs/*")]:
                with suppress(OSError):
                    path.rmdir()  # unless the user has put something there
            (incoming / OUTDATES).unlink()
        _move_into(incoming, folder)


def _move_into(source: Path, target: Path) -> None:
    for entry in sorted(source.iterdir(), key=lambda path: (path.is_file(), path)):
        if entry.is_dir() and not entry.is_symlink() and (target / entry.name).is_dir():
            _move_into(entry, target / entry.name)
        else:
            entry.replace(target / entry.name)
    source.rmdir()


def read(folder: Path) -> Saved:
    """The run's detector."""
    if not folder.is_dir():
        raise TadlError(f"There is no folder {folder}, so it is not a tadl run. Give the folder that a fit saved.")
    if TREE not in version_of(folder):
        raise TadlError(f"{folder} is not a tadl run: there is no {TREE} in it. Give the folder that a fit saved.")
    with checking(folder):
        return tree.read(locate(folder, TREE), locate(folder, ARRAYS))


def while_unchanged(folder: Path, reader: Callable[[Path], Found]) -> Found:
    """If the run is replaced while it is being read, the new one is read."""
    while True:
        before = version_of(folder)
        try:
            found = reader(folder)
            if version_of(folder) == before:
                return found
        except (TadlError, OSError):
            if version_of(folder) == before:
                raise


def version_of(folder: Path) -> dict[str, tuple[Path, int, int]]:
    """Where the detector's files are, and which they are. It changes whenever the run is replaced."""
    found = {}
    for name in (TREE, ARRAYS):
        for place in (folder / INCOMING, folder):
            with suppress(FileNotFoundError, NotADirectoryError):
                status = (place / name).stat()
                found[name] = (place.resolve(), status.st_ino, status.st_mtime_ns)
                break
    return found


@contextmanager
def checking(folder: Path) -> Iterator[None]:
    """Turns whatever a damaged run raises into one message."""
    try:
        yield
    except (UnknownClass, tree.NewerFormat, ImportError):
        raise
    except Exception as error:
        raise TadlError(f"The run in {folder} is damaged ({excerpt(error)}). Restore a copy, or fit again.") from error
