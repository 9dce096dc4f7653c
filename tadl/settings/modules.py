"""Imports a module that the user has named. A saved file never chooses one."""

import sys
import traceback
from collections.abc import Iterable
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from tadl.messages import TadlError, excerpt


def import_users_module(name: str, folders: list[str]) -> ModuleType:
    """From the installed packages, or else from `folders`.

    They come last on the path, so that no file in them takes a library's place. They stay on it, for what the module
    imports later and for the processes that training spawns.
    """
    sys.path += [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
    if name not in sys.modules:
        invalidate_caches()  # the file may be newer than this process
    _require_unambiguous(name.partition(".")[0], folders)
    try:
        return import_module(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise TadlError(f"There is no module {name}, installed or in the working folder. Check it.") from None
        raise TadlError(f"Importing {name} failed: {_described(error)}. Correct it and try again.") from error


def import_modules(modules: str | Path | Iterable[str | Path]) -> None:
    """Each is a module's name or a Python file. Several may be joined by commas."""
    if isinstance(modules, str | Path):
        modules = [modules] if Path(modules).is_file() else str(modules).split(",")
    for module in modules:
        path = Path(str(module).strip()).expanduser()
        name, folder = (path.stem, path.parent) if path.suffix == ".py" else (str(path), Path())
        import_users_module(name, [str(folder.absolute())])


def _require_unambiguous(top: str, folders: list[str]) -> None:
    """Python would pass over the user's file if a library or an earlier import has its name."""
    own = PathFinder.find_spec(top, folders)
    if own is None or own.origin is None:
        return
    other = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    if other and Path(other.origin or "").resolve() != Path(own.origin).resolve():
        raise TadlError(f"{own.origin} has the same name as the module {other.origin or top}. Rename yours.")


def _described(error: Exception) -> str:
    last = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if isinstance(error, SyntaxError) else f" ({Path(last.filename).name}, line {last.lineno})"
    return f"{type(error).__name__}: {excerpt(error, 160)}{place}"
