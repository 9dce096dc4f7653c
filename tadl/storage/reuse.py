"""Lets the jobs of a grid share an encoder or transform that they would all fit in the same way."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from cachetools import LRUCache

from tadl.batch import Documents
from tadl.component import Context
from tadl.storage import code
from tadl.storage.hashes import digest, fingerprints

MOST_KEPT = 8  # fitted parts: a table of word vectors can take hundreds of megabytes

_FITTED: LRUCache[str, tuple[Any, float]] = LRUCache(MOST_KEPT)  # each with the seconds that its fit took
_SAVED_SECONDS: ContextVar[list[float] | None] = ContextVar("saved_seconds", default=None)


@contextmanager
def reusing_fits() -> Iterator[list[float]]:
    """Yields the seconds of each fit that is spared, which a fair timing adds."""
    earlier = _SAVED_SECONDS.set(saved := list[float]())
    try:
        yield saved
    finally:
        _SAVED_SECONDS.reset(earlier)


def fit_or_reuse(part: Any, data: Documents, context: Context) -> Any:
    """The part, fitted. Within `reusing_fits`, it may be one that was fitted earlier."""
    if (saved := _SAVED_SECONDS.get()) is None or getattr(part, "frozen", False):
        part.fit(data, context)
        return part
    recipe = code.of(part), part.settings(), context.seed, context.trainer, context.full_precision
    key = digest(recipe, context.corpus, context.categories, fingerprints(data).tolist())
    if key in _FITTED:
        saved.append(_FITTED[key][1])
    else:
        started = time.perf_counter()
        part.fit(data, context)
        _FITTED[key] = part, time.perf_counter() - started
    return _FITTED[key][0]
