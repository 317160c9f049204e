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
Done = Iterator[tuple[int, list[Any]]]
"""The numbers of chunks, with their results."""

_WORTH_A_PROCESS = 30
"""Items for each process; below this, starting it costs more than it saves."""
_MOST_PROCESSES = 4  # a container may see far more cores than its quota lets it use
_SMALLEST_CHUNK = 10
_MOST_CHUNKS = 256  # a chunk's number is one byte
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
    size = max(_SMALLEST_CHUNK, len(items) // _MOST_CHUNKS + 1)
    chunks = [items[start : start + size] for start in range(1, len(items), size)]
    with ExitStack() as cleanup:
        work = ((number, list(map(function, chunks[number]))) for number in _queue(len(chunks), cleanup))
        arrivals = _gathered(work, [pipe for _ in range(1, count) if (pipe := _start(work, cleanup))])
        done: dict[int, list[R]] = {}
        for number, chunk in enumerate(chunks):
            while number not in done and (arrival := next(arrivals, None)):
                done[arrival[0]] = arrival[1]
            # What a worker fails to deliver is done here, where an error is reported as any other.
            yield from done.pop(number, None) or map(function, chunk)


def _queue(length: int, cleanup: ExitStack) -> Iterator[int]:
    """Numbers that each go to whichever process asks first, so that a slow core or item holds up no other."""
    reading, writing = os.pipe()
    cleanup.callback(os.close, reading)
    os.write(writing, bytes(range(length)))
    os.close(writing)
    return map(ord, iter(lambda: os.read(reading, 1), b""))


def _start(work: Done, cleanup: ExitStack) -> BinaryIO | None:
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
                for result in work:
                    pickle.dump(result, results)
                    results.flush()
            finally:
                os._exit(0)
    cleanup.callback(os.waitpid, worker, 0)
    cleanup.callback(os.kill, worker, signal.SIGKILL)
    return pipe


def _gathered(own: Done, pipes: list[BinaryIO]) -> Done:
    for result in own:
        yield result
        yield from _received(pipes, timeout=0)
    yield from _received(pipes, timeout=None)


def _received(pipes: list[BinaryIO], timeout: float | None) -> Done:
    """What the workers have ready. One that has ended is taken off the list."""
    from select import select

    while pipes and (ready := select(pipes, [], [], timeout)[0]):
        try:
            yield pickle.load(ready[0])
        except (EOFError, pickle.UnpicklingError):
            pipes.remove(ready[0])
