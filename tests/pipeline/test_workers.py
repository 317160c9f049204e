"""Each case runs in its own process, since pytest's may have threads. Pipes, not clocks, order the events."""

import json
import sys

import pytest

from harness import shell

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def mapped(setup, length, cores=2):
    """What `forked_map` makes of `range(length)` with the `function` that `setup` defines."""
    script = f"""
import json, os
from mlmanifest.pipeline.workers import forked_map
os.sched_getaffinity = lambda _: range({cores})
parent = os.getpid()
{setup}
print(json.dumps(list(forked_map(function, range({length})))))
"""
    return json.loads(shell(sys.executable, "-c", script, timeout=60).stdout)


@pytest.mark.parametrize("length", [0, 59, 60, 2559, 2560, 2561, 2562, 10_000])
def test_every_result_comes_once_and_in_order(length):
    assert mapped("function = str", length, cores=4) == list(map(str, range(length)))


def test_results_may_be_larger_than_a_pipe():
    assert mapped("function = lambda n: str(n) * 100_000", 90, cores=3) == [str(n) * 100_000 for n in range(90)]


@pytest.mark.parametrize("failure", ["os._exit(9)", "raise MemoryError"])
def test_the_share_of_a_worker_that_dies_is_not_lost(failure):
    setup = f"""
started, starting = os.pipe()
has_waited = []
def function(n):
    if os.getpid() != parent:
        os.write(starting, b"x")
        {failure}
    if n and not has_waited:
        has_waited.append(os.read(started, 1))
    return n
"""
    assert mapped(setup, 300) == list(range(300))


def test_a_slow_worker_holds_up_only_its_own_chunk():
    setup = """
(started, starting), (released, releasing) = os.pipe(), os.pipe()
seen = []
def function(n):
    seen.append(n)
    if len(seen) == 2 and os.getpid() != parent:
        os.write(starting, b"x")
        os.read(released, 1)
    elif len(seen) == 2:
        os.read(started, 1)
    elif n == 300:
        os.write(releasing, b"x")
    return os.getpid() == parent
"""
    assert mapped(setup, 301).count(False) == 10


def test_a_refused_fork_leaves_the_work_to_the_parent():
    setup = """
def refuse():
    raise BlockingIOError
os.fork, function = refuse, str
"""
    assert mapped(setup, 300) == list(map(str, range(300)))
