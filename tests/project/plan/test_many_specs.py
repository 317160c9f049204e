"""A plan in a project that many people share."""

import pytest

from harness import cli, own, save

PINNED = {"git": "https://example.com/a.git", "revision": "main"}
"""Code that gets a note, as its branch can move."""


@pytest.fixture
def specs(here):
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "dir": "deploy", "target": "batch"}]})

    def write(count, **keys):
        for number in range(count):
            save(f"specs/{number}.yaml", own(name=f"job{number}", code=PINNED, **keys))

    write(8)
    assert cli("render").stderr.count(" note ") == 1
    return write


@pytest.mark.parametrize("style", ["text", "json", "github"])
def test_it_has_the_notes_only_of_what_it_changes(style, specs):
    assert "specs/" not in cli("plan", "--format", style).output
    specs(1, run=2)
    output = cli("plan", "--format", style).output
    assert ("specs/0.yaml" in output, "specs/1.yaml" in output) == (True, False)


@pytest.mark.parametrize("style", ["text", "markdown"])
def test_many_deletions_are_each_named_and_explained_once(style, specs):
    specs(8, command="python a.py")
    printed = cli("plan", "--format", style).stdout
    assert (
        printed.count("is killed if it is still running"),
        printed.count("delete ") + printed.count("**delete"),
    ) == (1, 8)


def test_the_comment_has_a_repeated_warning_once(specs):
    specs(8, command="srun python a.py")
    comment = cli("plan", "--format", "markdown").stdout
    assert (comment.count("MLM710"), "the same in 7 more places" in comment) == (1, True)


def test_a_new_deadline_is_said_to_reach_a_run_through_kubectl(specs):
    specs(1, deadline="1h")
    assert "only kubectl apply gives it the deadline" in cli("plan").stdout
