"""Spreading independent work over processes."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_PROCESS = 100
"""Items for each worker; below this, starting it costs more than it saves."""
_MOST_WORKERS = 4  # a container may see far more cores than its quota lets it use
_CHUNK = 25

_inherited: list[Any] = []
"""The function and items, which forked workers get without pickling."""


def _run_chunk(start: int) -> list[Any]:
    function, items = _inherited
    return [function(item) for item in items[start : start + _CHUNK]]


def forked_map(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """As `map`, in order. It forks only on Linux, and the caller must have no other threads."""
    workers = (
        min(len(os.sched_getaffinity(0)), len(items) // _WORTH_A_PROCESS, _MOST_WORKERS)
        if sys.platform == "linux"
        else 0
    )
    if workers < 2:
        yield from map(function, items)
        return
    import signal
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # The first item compiles the templates and schemas, which the workers then inherit.
    yield function(items[0])
    _inherited[:] = function, items
    try:
        pool = ProcessPoolExecutor(workers, get_context("fork"), signal.signal, (signal.SIGINT, signal.SIG_IGN))
    except (OSError, NotImplementedError):  # a sandbox without shared memory
        yield from map(function, items[1:])
        return
    try:
        for chunk in pool.map(_run_chunk, range(1, len(items), _CHUNK)):
            yield from chunk
    finally:
        pool.shutdown(cancel_futures=True)
        _inherited.clear()
