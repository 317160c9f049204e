"""Specs and directories change together or not at all, and commands take turns."""

import itertools
import json
import os
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest

from harness import cli, experiment, files_in, save
from marking import runs, succeeds


def stopped(step, stop, *arguments):
    """Run a command in a child that is stopped just after its file operation number `step`. True if it got that far."""
    if (child := os.fork()) == 0:
        counter = itertools.count()

        def stopping(real):
            def call(*arguments):
                real(*arguments)
                if next(counter) == step:
                    stop()

            return call

        try:
            os.fsync, os.replace, os.remove, os.unlink = map(stopping, (os.fsync, os.replace, os.remove, os.unlink))
            cli(*arguments, "--no-cache")
        finally:
            os._exit(next(counter) > step)
    return bool(os.waitpid(child, 0)[1])


def kill():
    os._exit(9)


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture
def restore(project, tmp_path_factory):
    """Give the project a second directory, and return a function that puts everything back as it is then."""
    outputs = [{"paths": ["specs"], "profile": "profile.yaml", "dir": name} for name in ("deploy", "second")]
    save("mlmanifest.yaml", {"outputs": outputs})
    succeeds("render")
    succeeds("cancel", "b")
    copy = shutil.copytree(".", tmp_path_factory.mktemp("copy") / "project")

    def put_back():
        for folder in ("specs", "deploy", "second"):
            shutil.rmtree(folder)
            shutil.copytree(copy / folder, folder)

    return put_back


@pytest.mark.parametrize("stop", [kill, interrupt])
def test_a_stop_at_any_moment_leaves_the_old_state_or_the_new(restore, stop):
    old = files_in(".")
    succeeds("rerun", "a", "b")
    new, outcomes = files_in("."), set()
    for step in itertools.count():
        restore()
        if not stopped(step, stop, "rerun", "a", "b"):
            break
        if stop is interrupt:
            assert {file: data for file, data in files_in(".").items() if file in new} in (old, new)
        assert cli(*(("check", "-o", "second"), ("validate",), ("render",))[step % 3]).exit_code == 0
        assert files_in(".") in (old, new)
        outcomes.add(files_in(".") == new)
    assert (step > 25, outcomes) == (True, {False, True})


def test_an_edit_after_a_kill_is_kept(restore):
    for step in itertools.count():
        restore()
        assert stopped(step, kill, "retire", "a")
        if "done" in Path("specs/a.yaml").read_text():
            break
    text = save("specs/a.yaml", experiment("a", run=2)).read_text()
    succeeds("render")
    assert (Path("specs/a.yaml").read_text(), sorted(os.listdir("specs"))) == (text, ["a.yaml", "b.yaml"])


@pytest.mark.parametrize("text", ["", '[["jobs/a.yaml"', "3", "[[1, 2]]", None])
def test_a_journal_that_is_broken_or_came_with_a_clone_changes_nothing(project, tmp_path_factory, text):
    outside = save(tmp_path_factory.mktemp("home") / "profile", "known")
    before = files_in(".")
    listed = [[str(outside), sha256(b"known").hexdigest()], ["jobs/a.yaml", "0"]]
    save("deploy/.mlmanifest-journal", json.dumps(listed) if text is None else text)
    save("deploy/.mlmanifest-under-way", "")
    succeeds("plan")
    assert (files_in("."), outside.read_text()) == (before, "known")


def test_commands_at_once_take_turns(project):
    save("specs/c.yaml", experiment("c", cmd="t {{n}}", sweep={"n": [1, 2, 3, 4]}))
    succeeds("render")
    commands = ["retire c-n-1", "render", "cancel c-n-2", "render", "retire c-n-3", "rerun c-n-4"]
    old, started = runs(), [subprocess.Popen(["mlmanifest", *command.split()]) for command in commands]
    assert [process.wait() for process in started] == [0] * len(commands)
    assert (sorted(runs()), runs()["c-n-4"] == old["c-n-4"]) == (["a", "b", "c-n-4"], False)
    assert cli("check").exit_code == 0
