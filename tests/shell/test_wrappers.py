"""SIGTERM under the supervising script, with this machine's own shells. tests/real repeats the main cases on pods."""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import kubelet
from harness import container_of, experiment, is_supervised, own, require

TRAINER = """
import signal, sys, time
def save(*_):
    time.sleep(1.5)
    print("x" * 200_000, file=sys.stdout if "--loud" in sys.argv else open("/dev/null", "w"))
    print("saved", flush=True)
    sys.exit(42)
signal.signal(signal.SIGUSR1 if "--usr1" in sys.argv else signal.SIGTERM, save)
print("waiting", file=sys.stderr, flush=True)
time.sleep(120)
"""
FORWARDING = "train --usr1 & pid=$!; trap 'kill -USR1 $pid; wait $pid; exit $?' TERM; wait $pid"
# A command, and the status that it must end with, after `saved` and with no further step.
COMMANDS = {
    "env": ("env A=1 bash run.sh", 42),
    "nohup": ("nohup bash run.sh", 42),
    "timeout": ("timeout 1h bash run.sh", 42),
    "flock": ("flock lock train", 42),
    "xargs": ("echo a | xargs -n1 -P2 train", 42),
    "cut": ("train | cut -c1-200; echo went on", 42),
    "tail": ("train | tail -n 100", 42),
    "loop": ("train --loud | while read -r line; do echo $line; done", 42),
    "fed": ("yes | train | tee log", 42),
    "monitor": ("sleep 120 & train; echo went on", 42),
    "redirected": ("exec > >(tee log); train; echo went on", 42),
    "exit-trap": ("trap 'echo cleaned' EXIT; train & wait; echo went on", 42),
    "forwarding": (FORWARDING, 42),
    "forwarding-and-exit-trap": (f"trap 'echo cleaned' EXIT; {FORWARDING}", 42),
    "deferred-trap": ("trap 'exit 1' INT TERM; train; echo went on", 1),
    "trap-that-leaves": ("trap 'exit 42' TERM; train & wait; echo went on", 42),
    "dash": (["dash", "-c", "train | cut -c1-200; echo went on"], 42),
    "zsh": (["zsh", "-ec", "train; echo went on"], 42),
    "ksh": (["ksh", "-ec", "train; echo went on"], 42),
    "dash-forwarding": (["dash", "-c", FORWARDING], 42),
}


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """All run side by side, since each takes seconds to stop."""
    require("bash", "dash", "zsh", "ksh", "flock", "timeout")
    if not Path("/proc/thread-self/children").exists():
        pytest.skip("needs Linux's /proc")
    folder = tmp_path_factory.mktemp("supervised")
    (folder / "train").write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", TRAINER])} "$@"\n')
    (folder / "train").chmod(0o755)
    (folder / "run.sh").write_text("train\necho went on\n")
    env = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
    started = {}
    for name, (cmd, _) in COMMANDS.items():
        words = [word.replace("$$", "$") for word in container_of(experiment(cmd=cmd))["command"]]
        with (folder / f"{name}.out").open("w") as log:
            settings = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": subprocess.PIPE, "text": True}
            started[name] = subprocess.Popen(words, cwd=folder, env=env, start_new_session=True, **settings)
    for process in started.values():
        assert process.stderr.readline() == "waiting\n"
        process.terminate()
    yield {name: (process, folder / f"{name}.out") for name, process in started.items()}
    for process in started.values():
        process.stderr.close()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.parametrize("name", COMMANDS)
def test_the_program_saves_before_the_first_process_ends(name, stopped):
    process, log = stopped[name]
    assert process.wait(30) == COMMANDS[name][1]
    assert [line for line in log.read_text().splitlines() if line in ("saved", "went on")] == ["saved"]


@pytest.mark.parametrize("name", ["zsh", "ksh"])
def test_every_shell_that_the_checks_know_is_supervised(name):
    command = container_of(own(command=[name, "-ec", "a; b"]))["command"]
    assert command[:2] == ["/bin/sh", "-c"]
    assert command[-3:] == [name, "-ec", "a; b"]


@pytest.mark.parametrize("spec", [lambda text: own(command=text), lambda text: experiment(cmd=text)])
@pytest.mark.parametrize("shell", [None, "dash", "busybox sh"])
@pytest.mark.parametrize(
    "text",
    ['python a.py --home "$HOME"', "A=1 B='x y' python a.py $HOME 2>/dev/null # note", "exec python \\\n  a.py $HOME"],
)
def test_a_shell_that_runs_one_program_becomes_it(text, shell, spec, tmp_path):
    require("dash", "busybox")
    container = container_of(spec(text))
    assert container["command"][-1].count("exec ") == 1
    assert "SIGTERM" not in str(container["command"])
    if shell:
        container["command"] = [*shell.split(), "-ec", container["command"][-1]]
    started = kubelet.start(container, tmp_path)
    assert (started["argv"][-1], started["env"].get("B")) == (str(tmp_path), "x y" if "B=" in text else None)


@pytest.mark.parametrize(
    "text",
    [
        "cd $HOME && python a.py",
        "python a.py $A &",
        "python a.py $A > >(tee log)",
        "$LAUNCHER a.py",
        "bash run.sh $A",
        "./run $A",
        "env A=$B conda run python a.py",
        "time python a.py $A",
        "source $A",
        "A=$B",
    ],
)
def test_any_other_script_is_supervised(text):
    assert is_supervised(container_of(own(command=text)))
