"""Lets the jobs of a grid share an encoder or transform that they would all fit in the same way."""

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

_FITTED: LRUCache[str, Any] = LRUCache(MOST_KEPT)
_IS_REUSING = ContextVar("is_reusing", default=False)


@contextmanager
def reusing_fits() -> Iterator[None]:
    earlier = _IS_REUSING.set(True)
    try:
        yield
    finally:
        _IS_REUSING.reset(earlier)


def fit_or_reuse(part: Any, data: Documents, context: Context) -> Any:
    """The part, fitted. Within `reusing_fits`, it may be one that was fitted earlier."""
    if not _IS_REUSING.get() or getattr(part, "frozen", False):
        part.fit(data, context)
        return part
    recipe = code.of(part), part.settings(), context.seed, context.trainer, context.corpus
    key = digest(recipe, fingerprints(data).tolist())
    if key not in _FITTED:
        part.fit(data, context)
        _FITTED[key] = part
    return _FITTED[key]
