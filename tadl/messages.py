"""What tadl tells its user: errors, notes and progress."""

import difflib
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import Any

from tqdm import tqdm

FEW_TEXTS = 16
SMALLEST_P = 0.0001
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class TadlError(ValueError):
    """Bad input or a missing resource. The message names the cause and the remedy."""


class Unavailable(TadlError):
    """A data set, model or package that cannot be had here. Suites skip the jobs that need it."""


class NotKnown(TadlError, AttributeError):
    """Something that this detector cannot give. `hasattr` takes it for an attribute that is missing."""


class TextsWarning(UserWarning):
    """A problem with some of the texts, which does not stop them from being scored."""

    def __init__(self, count: int, problem: str) -> None:
        super().__init__(count, problem)
        self.count, self.problem = count, problem

    def __str__(self) -> str:
        return f"{self.count:,} of the texts {self.problem}"


def printable(text: str) -> str:
    """The text without the characters that would steer a terminal."""
    return _CONTROL.sub(" ", text)


def excerpt(text: object, width: int = 90) -> str:
    line = " ".join(printable(str(text)[: 4 * width]).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def p_figure(p_value: float) -> str:
    """Two digits, and no more zeros than a reader wants."""
    return f"{p_value:.2g}" if p_value >= SMALLEST_P else f"< {SMALLEST_P}"


def p_phrase(p_value: float) -> str:
    return f"p = {p_figure(p_value)}" if p_value >= SMALLEST_P else f"p {p_figure(p_value)}"


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(BrokenPipeError):  # a reader that has had enough, such as `head`, must not cost the fit
            tqdm.write(printable(record.getMessage()))
            sys.stdout.flush()  # a service's log must not wait in a buffer


log = logging.getLogger("tadl")
log.addHandler(_Notes())
log.setLevel(log.level or logging.INFO)  # a program may have set it before tadl's first use imported this
log.propagate = False


@contextmanager
def quiet(*libraries: str) -> Iterator[None]:
    """Within this, the libraries log only errors."""
    levels = {logger: logger.level for logger in map(logging.getLogger, libraries)}
    try:
        for logger in levels:
            logger.setLevel(logging.ERROR)
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def unknown(kind: str, name: object, choices: Iterable[object]) -> TadlError:
    names = [str(choice) for choice in choices]
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    listed = ", ".join(excerpt(choice, 40) for choice in names[:80]) + (", ..." if len(names) > 80 else "")
    return TadlError(f"Unknown {kind} '{name}'.{hint} Choices: {listed or 'none'}.")


def import_extra(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise missing_package(name) from error


def missing_package(name: str) -> Unavailable:
    return Unavailable(f"This needs the {name} package. Install it with: pip install {name}")


def progress(items: Iterable[Any] | None, description: str, **options: Any) -> tqdm:
    """A bar that shows only on a terminal, and only for work that takes a while."""
    return tqdm(items, description, disable=None, delay=1, leave=False, **options)


@contextmanager
def counting(description: str, texts: int) -> Iterator[Callable[[int], object]]:
    """Yields a function that moves a bar on. A few texts get no bar, which would slow a live request."""
    if texts <= FEW_TEXTS:
        yield lambda _: None
        return
    with progress(None, description, total=texts, unit=" texts") as bar:
        yield bar.update
