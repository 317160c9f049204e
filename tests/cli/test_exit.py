"""How the program ends when its output cannot be delivered."""

import os
import subprocess

import pytest

from harness import experiment, own, save, shell


def test_a_reader_that_has_left_is_no_error(here):
    reading, writing = os.pipe()
    os.close(reading)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with open(writing, "wb") as pipe:
        command = ["mlmanifest", "render", save("a.yaml", experiment(retries=0)), "--profile", "generic"]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, env=buffered, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


def run(line):
    save("a.yaml", experiment(retries=0))
    return shell("sh", "-c", line, check=False)


@pytest.mark.parametrize("sink", [">/dev/full", ">&-"])
@pytest.mark.parametrize(
    "command",
    [
        *("render a.yaml", "plan a.yaml -o out", "check a.yaml -o out", "validate a.yaml --format json"),
        *("explain MLM106", "schema ray", "--help", "--version"),
    ],
)
def test_output_that_cannot_be_written_is_an_error(command, sink, here):
    done = run(f"mlmanifest {command} {sink}")
    assert (done.returncode, done.stderr.count("error MLM604")) == (2, 1), done.stderr


@pytest.mark.parametrize("sink", ["2>/dev/full", "2>&-"])
def test_losing_stderr_changes_neither_output_nor_status(sink, here):
    done = run(f"mlmanifest render a.yaml --set name=Warned_Of {sink}")
    assert (done.returncode, "kind: PyTorchJob" in done.stdout) == (0, True)
    for arguments in ("missing.yaml", "--no-such-flag"):
        done = run(f"mlmanifest render {arguments} {sink}")
        assert (done.returncode, done.stdout) == (2, "")


def test_a_directory_is_written_with_every_stream_closed(here):
    assert run("mlmanifest render a.yaml -o out <&- >&- 2>&- && mlmanifest check a.yaml -o out").returncode == 0


@pytest.mark.parametrize("command", ["mlmanifest render -", "mlmanifest-krm"])
def test_a_closed_stdin_is_bad_input(command, here):
    done = run(f"{command} <&-")
    assert (done.returncode, ": error MLM" in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("program", ["mlmanifest", "mlmanifest-krm"])
def test_a_broken_installation_is_not_taken_for_drift(program, here):
    save("broken/click.py", "raise ImportError('no click')")
    done = run(f"PYTHONPATH=broken {program} --help")
    assert (done.returncode, "Install mlmanifest again" in done.stderr, "Traceback" in done.stderr) == (3, True, False)


def test_the_locale_does_not_decide_how_paths_are_read(here):
    save("dé/ü.py", "x = 1")
    save("é.yaml", own(name="a", files={"/s": "dé"}))
    posix = "LC_ALL=POSIX PYTHONUTF8=0 PYTHONCOERCECLOCALE=0"
    usual, done = run("mlmanifest render é.yaml"), run(f"{posix} mlmanifest render é.yaml")
    assert (done.returncode, done.stdout, "ü.py" in done.stdout) == (0, usual.stdout, True)
    os.rename("é.yaml", "e.yaml")
    done = run(f"""{posix} python -c 'import mlmanifest; print(mlmanifest.render("e.yaml").diagnostics[0].fix)'""")
    assert "PYTHONUTF8=1" in done.stdout
