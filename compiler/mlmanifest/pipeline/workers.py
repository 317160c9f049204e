"""Spreading pure work over a pool of forked processes."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import ExitStack, suppress
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_PROCESS = 30  # items; below this, starting one costs more than it saves
_MOST_PROCESSES = 4  # a container may see far more cores than its quota lets it use
_CHUNK = 20
_work: Callable[[int], list[Any]]  # in a worker, which inherits it so that no input is pickled


def forked_map(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """As `map`, in order. It forks only on Linux, and the caller must have no other threads."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    count, done = min(cores, len(items) // _WORTH_A_PROCESS, _MOST_PROCESSES), 1
    # The first item compiles the templates and schemas, which the workers then inherit.
    yield from map(function, items[:done])
    if count > 1:
        starts = range(done, len(items), _CHUNK)
        with suppress(Exception):
            for results in _pooled(lambda start: list(map(function, items[start : start + _CHUNK])), starts, count):
                yield from results
                done += len(results)
    # What the pool fails to deliver is done here, where an error is reported as any other.
    yield from map(function, items[done:])


def _pooled(work: Callable[[int], list[Any]], starts: range, count: int) -> Iterator[list[Any]]:
    threading.excepthook = lambda _: None  # a pool that is refused a thread only leaves its work undone
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start, (work,)) as pool, ExitStack() as end:
        # A worker killed in the middle of a result would leave the pool waiting for the rest of it for ever.
        end.callback(pool._result_queue._writer.close)  # type: ignore[attr-defined]
        end.callback(lambda: list(map(BaseProcess.kill, multiprocessing.active_children())))
        with ExitStack() as forking:  # workers inherit the mask, so Ctrl-C reaches this process alone
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            forking.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            futures = [pool.submit(_run, start) for start in starts]
        for future in futures:
            while not wait([future], timeout=0.1).done:
                if len(multiprocessing.active_children()) < count or threading.active_count() == 1:
                    return
            yield future.result()


def _start(work: Callable[[int], list[Any]]) -> None:
    global _work
    _work = work
    with suppress(RuntimeError):
        threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """The workers of a killed command would otherwise stay, and hold its output open."""
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    signal.raise_signal(signal.SIGKILL)


def _run(start: int) -> list[Any]:
    return _work(start)
