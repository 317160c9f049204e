"""Spreading pure work over forked processes.

`concurrent.futures` would do, but importing and feeding it costs tens of milliseconds a run.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_PROCESS = 30
"""Items for each process; below this, starting it costs more than it saves."""
_MOST_PROCESSES = 4  # a container may see far more cores than its quota lets it use
_CHUNK = 10
_PIPE_BYTES = 1 << 20  # lets a worker run well ahead of its reader


def forked_map(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """As `map`, in order. It forks only on Linux, and the caller must have no other threads."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    count = min(cores, len(items) // _WORTH_A_PROCESS, _MOST_PROCESSES)
    if count < 2:
        yield from map(function, items)
        return
    # The first item compiles the templates and schemas, which the workers then inherit.
    yield function(items[0])
    chunks = [items[start : start + _CHUNK] for start in range(1, len(items), _CHUNK)]
    with ExitStack() as cleanup:
        pipes = [None, *(_start(function, chunks[turn::count], cleanup) for turn in range(1, count))]
        for index, chunk in enumerate(chunks):
            # What a worker fails to deliver is done here, where an error is reported as any other.
            yield from _received(pipes[index % count]) or map(function, chunk)


def _start(function: Callable[[T], R], chunks: list[Sequence[T]], cleanup: ExitStack) -> BinaryIO | None:
    import fcntl
    import signal

    reading, writing = os.pipe()
    pipe = cleanup.enter_context(open(reading, "rb"))  # noqa: SIM115
    with suppress(OSError):
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with open(writing, "wb") as results:
        try:
            worker = os.fork()
        except OSError:
            return None
        if worker == 0:
            try:
                pipe.close()
                for chunk in chunks:
                    pickle.dump(list(map(function, chunk)), results)
                    results.flush()
            finally:
                os._exit(0)
    cleanup.callback(os.waitpid, worker, 0)
    cleanup.callback(os.kill, worker, signal.SIGKILL)
    return pipe


def _received(pipe: BinaryIO | None) -> list[Any] | None:
    with suppress(EOFError, pickle.UnpicklingError):
        return pickle.load(pipe) if pipe else None
    return None
