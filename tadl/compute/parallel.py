"""Spreads work that releases Python's lock over the cores, on threads that last as long as the process."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

MOST_THREADS = 16  # more would mostly wait for Python's lock
Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def cores() -> int:
    """Those that the process may use. OMP_NUM_THREADS limits them, as it does for NumPy and torch."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(allowed, MOST_THREADS, int(asked) if asked.isdigit() and int(asked) else allowed)


def map_on_cores(function: Callable[[Item], Result], items: Sequence[Item], most: int | None = None) -> list[Result]:
    """The caller works too, so a small call never waits behind a large one. `most` limits the threads."""
    if len(items) == 1:
        return [function(items[0])]
    pending = deque(enumerate(items))
    results: list[Any] = [None] * len(pending)

    def work() -> None:
        try:
            while taken := _take(pending):
                results[taken[0]] = function(taken[1])
        finally:
            pending.clear()  # after an error or Ctrl-C, the others stop too

    helpers = [_pool(os.getpid()).submit(work) for _ in range(min(cores(), most or cores(), len(pending)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def _take(pending: deque[Item]) -> Item | None:
    with suppress(IndexError):
        return pending.popleft()
    return None


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """A forked process inherits no threads, and so needs a pool of its own."""
    return ThreadPoolExecutor(cores() - 1, "tadl")
