import os
import pty
import sys

import pytest

from harness import cli, experiment, save
from mlmanifest.cli import console


@pytest.fixture
def on_a_terminal(monkeypatch):
    def run(function):
        reader, writer = pty.openpty()
        with open(writer, "w") as terminal, monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", terminal)
            function()
            print("end", file=terminal, flush=True)
            shown = b""
            while not shown.endswith(b"end\r\n"):
                shown += os.read(reader, 65536)
        os.close(reader)
        return shown.decode().removesuffix("end\r\n")

    return run


def test_a_long_step_shows_a_bar_and_then_erases_it(on_a_terminal, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    shown = on_a_terminal(lambda: sum(console.progress(range(500), 500, "Compiling")))
    assert "Compiling" in shown
    assert "100%" in shown
    assert shown.endswith("\x1b[A\x1b[2K")


def test_a_short_step_shows_none(on_a_terminal):
    assert on_a_terminal(lambda: sum(console.progress(range(499), 499, "Compiling"))) == ""


def test_every_long_step_has_one_and_a_log_gets_none(project, monkeypatch):
    for number in range(500):
        save(f"specs/{number}.json", "{}")
    assert cli("check").stderr == ""
    save("specs/a.yaml", experiment("a", run=2))
    labels = set()
    monkeypatch.setattr(console, "progress", lambda items, count, label: labels.add(label) or items)
    cli("render")
    cli("plan")
    assert labels == {"Reading", "Compiling", "Comparing", "Writing"}
