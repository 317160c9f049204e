"""The program that repeats an exception which a launcher's report has buried."""

import signal
import subprocess
import sys

import pytest

from harness import ROOT, container_of, experiment, kubeflow, own, shell
from mlmanifest.shell.wrappers import as_written

PROGRAM = (ROOT / "templates/scripts/last_words.py").read_text()
WRAPPER = [sys.executable, "-I", "-S", "-c", PROGRAM]
TRAILER = (
    "Traceback (most recent call last):\n"
    + '  File "torch/distributed/run.py", line 1, in main\n' * 60
    + "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\nRoot Cause (first observed failure):\n"
    + "[0]:\n  rank      : 1 (local_rank: 1)\n"
)


def raised(rank, error):
    lines = ("Traceback (most recent call last):", '  File "train.py", line 9, in <module>', error)
    return "".join(f"[rank{rank}]: {line}\n" for line in lines)


def writing(text, status):
    program = f"import sys; print('out'); sys.stderr.write(sys.stdin.read()); sys.exit({status})"
    return shell(*WRAPPER, sys.executable, "-c", program, input=text, check=False)


def test_the_end_of_the_log_has_the_exception_of_the_rank_that_is_blamed():
    log = raised(1, "ValueError: the cause") + raised(0, "RuntimeError: an echo") + TRAILER
    done = writing(log, 7)
    assert (done.returncode, done.stdout) == (7, "out\n")
    assert done.stderr.removeprefix(log).endswith('  File "train.py", line 9, in <module>\nValueError: the cause\n')


@pytest.mark.parametrize(
    ("log", "status"),
    [(raised(1, "KeyError: 1") + TRAILER, 0), (raised(0, "KeyError: 1"), 1), (TRAILER, 1), ("x" * 2**21, 3)],
    ids=["success", "not buried", "no exception", "long"],
)
def test_any_other_log_is_passed_on_as_it_is(log, status):
    done = writing(log, status)
    assert (done.returncode, done.stderr) == (status, log)


def test_a_rank_that_only_lost_its_peer_lets_that_one_fail_first():
    log = raised(1, "RuntimeError: [gloo/pair.cc:547] Connection closed by peer [10.0.0.3]:4711") + TRAILER
    with subprocess.Popen([*WRAPPER, "sh", "-c", 'echo "$0" >&2; exit 1', log], stderr=subprocess.PIPE) as process:
        assert b"mlmanifest: the last exception was:\n" in process.stderr
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        assert process.wait() == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_reaches_the_program_which_may_take_its_time(number):
    program = (
        f"import signal, time; signal.pthread_sigmask(signal.SIG_BLOCK, [{number}]); print(flush=True); "
        f"signal.sigwait([{number}]); time.sleep(0.2); print('saved'); raise SystemExit(5)"
    )
    with subprocess.Popen([*WRAPPER, sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert (process.stdout.read(), process.wait()) == (b"saved\n", 5)


def test_a_program_that_is_killed_or_missing_gives_the_status_of_a_shell():
    assert shell(*WRAPPER, "sh", "-c", "kill -9 $$", check=False).returncode == 137
    assert shell(*WRAPPER, "absent-program", check=False).returncode == 127


def test_a_process_that_is_left_behind_does_not_hold_the_container():
    assert shell(*WRAPPER, "sh", "-c", "yes >&2 & echo done", timeout=60).stdout == "done\n"


@pytest.mark.parametrize(
    ("spec", "is_wrapped"),
    [
        (own(), True),
        (own(command="bash run.sh"), True),
        (experiment(cmd="python -m torch.distributed.run a.py"), True),
        (own(command="python a.py"), False),
        (kubeflow(container={"command": ["torchrun", "a.py"]}), False),
    ],
)
def test_only_our_own_commands_that_may_start_a_launcher_get_it(spec, is_wrapped):
    command = container_of(spec)["command"]
    assert any("buried_exception" in word for word in command) == is_wrapped
    assert not any("buried_exception" in word for word in as_written(command))
