"""Hashes of source code, so that a result, checkpoint or cached vector is not reused after its method was edited."""

import hashlib
import re
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from tadl.storage.hashes import digest

_IMPORT = re.compile(r"^[ \t]*(?:from +([.\w]+) +)?import +(\([^)]*\)|.*)", re.MULTILINE)
_IMPORTS_ITS_FILES = "iter_modules(__path__)"  # as the package of views does
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


def of(component: object) -> str:
    """Covers its class's name, the modules of that and its bases, and all that those import but libraries."""
    cls: type = type(component)
    return _of_class(cls)


@cache
def _of_class(cls: type) -> str:
    own = [base for base in cls.__mro__ if base is cls or _is_followed(base.__module__, "tadl")]
    # A class from a notebook or a prompt has no file, and one file may define a name twice.
    loaded = [_definition(base, set()) for base in own if not base.__module__.startswith("tadl.")]
    return digest(cls.__module__, cls.__qualname__, of_modules(*(base.__module__ for base in own)), loaded)


def of_modules(*names: str) -> str:
    """Covers the modules and all that they import but libraries. It reads them, and imports none."""
    files = [file for name in names if (file := _file_of(name))]
    return _closure(names, tuple(file.stat().st_mtime_ns for file in files))


@cache
def _closure(names: tuple[str, ...], _edited: tuple[int, ...]) -> str:
    hashes: dict[str, str] = {}
    pending = list(names)
    while pending:
        name = pending.pop()
        if name not in hashes and (file := _file_of(name)):
            source = file.read_text(encoding="utf-8", errors="replace")
            hashes[name] = hashlib.sha256(source.encode()).hexdigest()
            package = name if file.stem == "__init__" else name.rpartition(".")[0]
            if _IMPORTS_ITS_FILES in source:
                pending += [f"{name}.{path.stem}" for path in file.parent.glob("[!_]*.py")]
            pending += [each for each in _imports(source, package) if _is_followed(each, name.partition(".")[0])]
    return digest(hashes)


def _imports(source: str, package: str) -> Iterator[str]:
    """The names that may be modules: `from a import b` gives a and a.b."""
    for parent, listed in _IMPORT.findall(source):
        if dots := len(parent) - len(parent.lstrip(".")):
            parent = f"{package.rsplit('.', dots - 1)[0]}.{parent[dots:]}".strip(".")
        yield parent
        yield from (f"{parent}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", listed))


def _is_followed(name: str, home: str) -> bool:
    """Whether a module is in the package `home`, or is the user's own and not an installed library."""
    top = name.partition(".")[0]
    root = _root_of(top)
    return top == home or (root is not None and not any(map(root.is_relative_to, _LIBRARIES)))


def _file_of(name: str) -> Path | None:
    top, *parts = name.split(".")
    if (root := _root_of(top)) is None:
        return None
    path = root.joinpath(*parts)
    return next((file for file in (path / "__init__.py", Path(f"{path}.py")) if file.is_file()), None)


def _root_of(top: str) -> Path | None:
    """A top-level package's folder, or a top-level module's file without its suffix."""
    if not top or top in sys.stdlib_module_names:
        return None
    if top == "__main__":
        script = getattr(sys.modules[top], "__file__", None)
        return Path(script).with_suffix("") if script else None
    try:
        spec = find_spec(top)
    except ValueError:  # a module that was made in memory
        return None
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return Path(spec.origin).with_suffix("") if spec and spec.origin else None


def _definition(thing: Any, seen: set[int]) -> list[Any]:
    """The instructions of a class or function, and of those in its module that it names."""
    thing = getattr(thing, "__func__", None) or getattr(thing, "fget", None) or thing  # a static method, a property
    if id(thing) in seen or not isinstance(thing, type | FunctionType):
        return []
    seen.add(id(thing))
    if isinstance(thing, type):
        return [_definition(member, seen) for member in vars(thing).values()]
    codes = list(_nested(thing.__code__))
    named = (thing.__globals__.get(name) for code in codes for name in code.co_names)
    helpers = [each for each in named if getattr(each, "__module__", None) == thing.__module__]
    return [*map(_instructions, codes), *(_definition(helper, seen) for helper in helpers)]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _nested(inner)


def _instructions(code: CodeType) -> list[Any]:
    constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
    spelt = [sorted(map(repr, each)) if isinstance(each, frozenset) else repr(each) for each in constants]
    return [code.co_code.hex(), code.co_names, spelt]
