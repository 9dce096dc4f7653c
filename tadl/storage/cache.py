"""A bounded disk cache of arrays, keyed by hashes. SQLite keeps it whole under parallel jobs and kills.

It reads and writes thousands of keys in one statement. Libraries such as diskcache take one, and are slower.
"""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache
from platformdirs import user_cache_path

from tadl.batch import chunks
from tadl.component import NonNegative, checked
from tadl.storage.hashes import digest

DEFAULT_GIGABYTES = 4
_KEY_BYTES = 16  # of a SHA-256 hash, which leaves no real chance of a collision
_SEAL_BYTES = 4  # a CRC-32
_WAIT_SECONDS = 60  # for another job's write to end
_EVICTED_AT_ONCE = 64  # entries, between two looks at the file's size
_KEYS_PER_QUERY = 900  # older SQLites take at most 999 values
_REMEMBERED_BYTES = 100_000_000
_IN_USE = ContextVar("in_use", default=False)
_MEMORY: ContextVar[LRUCache[bytes, bytes] | None] = ContextVar("memory", default=None)


def folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME")
    return Path(home, "tadl") if home else user_cache_path("tadl")


@contextmanager
def in_use(wanted: bool = True) -> Iterator[None]:
    """Texts' vectors are cached only within this, so that a live request touches no file."""
    earlier = _IN_USE.set(wanted or _IN_USE.get())
    try:
        yield
    finally:
        _IN_USE.reset(earlier)


@contextmanager
def remembering(wanted: bool = True) -> Iterator[None]:
    """For work that reads the same few texts twice: within this, what no file caches is kept in memory."""
    is_new = wanted and _MEMORY.get() is None
    earlier = _MEMORY.set(LRUCache(_REMEMBERED_BYTES, getsizeof=len) if is_new else _MEMORY.get())
    try:
        yield
    finally:
        _MEMORY.reset(earlier)


def cached_rows(
    recipe: Callable[[], Any], texts: list[str], dtype: Any, compute: Callable[[list[str]], list[np.ndarray]]
) -> list[np.ndarray]:
    """A flat array for each text. `compute` sees each distinct text that is not cached, once."""
    memory = _MEMORY.get()
    if _IN_USE.get():
        read, write = _read, _write
    elif memory is not None:
        read, write = (
            lambda keys: {key: memory[key] for key in keys if key in memory},
            lambda entries: memory.update(entries),
        )
    else:
        distinct = list(dict.fromkeys(texts))
        computed = dict(zip(distinct, compute(distinct), strict=True))
        return [np.asarray(computed[text], dtype).ravel() for text in texts]
    salt = digest(recipe()).encode()
    keys = {text: hashlib.sha256(salt + text.encode()).digest()[:_KEY_BYTES] for text in texts}
    found = read(list(keys.values()))
    if missing := [text for text, key in keys.items() if key not in found]:
        rows = zip(missing, compute(missing), strict=True)
        fresh = {keys[text]: row.astype(dtype).tobytes() for text, row in rows}
        write(fresh)
        found |= fresh
    return [np.frombuffer(found[keys[text]], dtype) for text in texts]


def cached_bytes(recipe: Any, compute: Callable[[], bytes]) -> bytes:
    key = bytes.fromhex(digest(recipe))[:_KEY_BYTES]
    if (found := _read([key]).get(key)) is not None:
        return bytes(found)
    _write({key: (fresh := compute())})
    return fresh


def cached_table(recipe: Any, width: int, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """A half-precision matrix that `recipe` determines."""
    table = cached_bytes(recipe, lambda: compute().astype(np.float16).tobytes())
    return np.frombuffer(table, np.float16).reshape(-1, width).copy()


def _limit() -> float:
    return checked("TADL_CACHE_GB", os.environ.get("TADL_CACHE_GB") or DEFAULT_GIGABYTES, NonNegative) * 2**30


def _seal(key: bytes, value: bytes | memoryview) -> bytes:
    """Ends each entry, as SQLite does not notice damage inside a value."""
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(_SEAL_BYTES)


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder() / "arrays.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database, database:
            database.execute("PRAGMA synchronous=OFF")
            database.execute("CREATE TABLE IF NOT EXISTS arrays (key BLOB UNIQUE, value BLOB)")
            yield database
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            path.unlink()  # or it would stay useless
        raise


# A full, read-only or damaged cache only costs time, so its errors are passed over.
def _read(keys: list[bytes]) -> dict[bytes, bytes | memoryview]:
    found: dict[bytes, bytes] = {}
    with suppress(sqlite3.Error, OSError), _transaction() as database:
        for part in chunks(len(keys) if _limit() else 0, _KEYS_PER_QUERY):
            marks = ",".join("?" * len(keys[part]))
            found.update(database.execute(f"SELECT key, value FROM arrays WHERE key IN ({marks})", keys[part]))
    values = {key: memoryview(entry)[:-_SEAL_BYTES] for key, entry in found.items() if isinstance(entry, bytes)}
    return {key: value for key, value in values.items() if found[key].endswith(_seal(key, value))}


def _write(entries: dict[bytes, bytes]) -> None:
    used = "SELECT (page_count - freelist_count) * page_size FROM "
    used += "pragma_page_count, pragma_freelist_count, pragma_page_size"
    oldest = f"DELETE FROM arrays WHERE rowid IN (SELECT rowid FROM arrays ORDER BY rowid LIMIT {_EVICTED_AT_ONCE})"
    size = sum(map(len, entries.values()))
    if size > _limit():
        return
    with suppress(sqlite3.Error, OSError), _transaction() as database:
        while database.execute(used).fetchone()[0] + size > _limit() and database.execute(oldest).rowcount:
            pass
        sealed = ((key, value + _seal(key, value)) for key, value in entries.items())
        database.executemany("INSERT OR REPLACE INTO arrays VALUES (?, ?)", sealed)
