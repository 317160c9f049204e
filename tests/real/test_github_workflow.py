"""The printed workflow under actionlint, and its scripts under bash and git. GitHub itself is a stand-in."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from dumps import jobs_in, listed
from harness import ROOT, cli, experiment, git, load, require, save, shell

TEXT = cli("integration", "github", "workflow").stdout
(WORKFLOW,) = load(TEXT)
STEPS = {step["name"]: step for step in WORKFLOW["jobs"]["plan"]["steps"] if "run" in step}
BASE = "main$(touch${IFS}obeyed)"
CONTEXT = {
    "github.base_ref": BASE,
    "github.token": "stand-in",
    "github.event.pull_request.number": "7",
    "github.event.pull_request.head.sha": "abc123",
}


class PullRequest:
    def __init__(self, runner):
        self.runner = runner
        self.store = save(runner / "comments.json", "[]")
        gh = save(runner / "gh", f'#!/bin/sh\nexec "{sys.executable}" "{ROOT}/tests/support/fake_gh.py" "$@"\n')
        gh.chmod(0o755)

    @property
    def comments(self):
        return json.loads(self.store.read_text())

    @property
    def summary(self):
        return (self.runner / "summary").read_text()

    def step(self, name):
        step = STEPS[name]
        environment = {
            "PATH": f"{self.runner}{os.pathsep}{os.environ['PATH']}",
            "RUNNER_TEMP": str(self.runner),
            "GITHUB_STEP_SUMMARY": str(self.runner / "summary"),
            "GITHUB_REPOSITORY": "lab/runs",
            "COMMENTS": str(self.store),
            **WORKFLOW["env"],
            **{key: CONTEXT[value.strip("${ }")] for key, value in step.get("env", {}).items()},
        }
        return shell("bash", "-eo", "pipefail", "-c", step["run"], env=environment, check=False)

    def push(self):
        """The exit statuses of Check and Plan."""
        commit()
        statuses = [self.step(name).returncode for name in ("Check", "Plan")]
        done = self.step("Comment")
        assert (done.returncode, done.stderr) == (0, "")
        return statuses


def commit():
    cli("render")
    git("add", ".")
    git("commit", "-qm", "edit", "--allow-empty")


@pytest.fixture
def pull(project, tmp_path_factory):
    """A branch that is behind its base, where a colleague has added a job."""
    require("git", "jq")
    git("init", "-q")
    commit()
    save("specs/colleague.yaml", experiment("colleague"))
    commit()
    git("update-ref", f"refs/remotes/origin/{BASE}", "HEAD")
    git("checkout", "-q", "HEAD~")
    return PullRequest(tmp_path_factory.mktemp("runner"))


def test_actionlint_and_shellcheck_accept_it():
    require("actionlint", "shellcheck")
    assert shell("actionlint", "-", input=TEXT).stdout == ""


def test_no_script_holds_an_expression_and_only_the_comment_has_the_token():
    assert [name for name, step in STEPS.items() if "${{" in step["run"]] == []
    assert [name for name, step in STEPS.items() if "github.token" in str(step)] == ["Comment"]
    assert (WORKFLOW["on"], WORKFLOW["permissions"]) == ("pull_request", {})
    assert WORKFLOW["jobs"]["plan"]["permissions"] == {"contents": "read", "pull-requests": "write"}


def test_one_comment_follows_the_branch(pull):
    save("specs/first.yaml", experiment("first"))
    assert pull.push() == [0, 0]
    (comment,) = pull.comments
    assert "first-" in comment["body"]
    assert "colleague" not in comment["body"]

    os.remove("specs/first.yaml")
    save("specs/a.yaml", experiment("a", env={"A": "`touch obeyed`"}))
    assert pull.push() == [0, 0]
    (edited,) = pull.comments
    assert edited["id"] == comment["id"]
    assert "touch obeyed" in edited["body"]
    assert "first-" not in edited["body"]
    assert not Path("obeyed").exists()


def test_only_its_own_comment_is_edited(pull):
    pull.push()
    (own,) = pull.comments
    others = [own | {"id": number, "user": {"login": "reviewer"}} for number in range(40)]
    others += [own | {"id": 40, "body": "Coverage\n" + own["body"]}]
    others += [own | {"id": 41, "body": own["body"].replace("mlmanifest.yaml", "team/mlmanifest.yaml")}]
    save(pull.store, json.dumps([*others, own]))
    save("specs/first.yaml", experiment("first"))
    pull.push()
    *same, edited = pull.comments
    assert (same, edited["id"]) == (others, own["id"])
    assert "first-" in edited["body"]


def test_a_broken_spec_replaces_the_plan_and_commands_nothing(pull):
    pull.push()
    save("specs/a.yaml", experiment("a", gpu="##[error]obeyed"))
    assert pull.push() == [2, 2]
    (comment,) = pull.comments
    assert "There is no plan" in comment["body"]
    assert re.fullmatch(r"(?s)::stop-commands::(\w{32})\n.*obeyed.*\n::\1::\n", pull.step("Plan").stdout)


def test_a_long_plan_fits_the_comment(pull):
    save("specs/sweep.yaml", experiment("sweep", cmd="train {{seed}}", sweep={"seed": list(range(1000))}))
    assert pull.push() == [0, 0]
    assert "Rows that do not fit here" in pull.comments[0]["body"]
    assert len(pull.comments[0]["body"]) < 65_536


def test_a_fork_gets_its_plan_in_the_summary(pull):
    assert "github.event.pull_request.head.repo.full_name == github.repository" in STEPS["Comment"]["if"]
    save("specs/first.yaml", experiment("first"))
    commit()
    assert pull.step("Plan").returncode == 0
    assert "first-" in pull.summary


def test_the_step_that_is_commented_out_adds_a_dump(pull, monkeypatch):
    block = re.search(r"(?m)^    # - name: Dump\n(?:    #.*\n)+", TEXT)[0]
    text = TEXT.replace(block, block.replace("    # ", "    "))
    require("actionlint", "shellcheck")
    assert shell("actionlint", "-", input=text).stdout == ""
    monkeypatch.setitem(
        STEPS, "Dump", next(it for it in load(text)[0]["jobs"]["plan"]["steps"] if it.get("name") == "Dump")
    )
    dump = save(pull.runner / "jobs.json", json.dumps(listed(jobs_in(a={}))))
    save(pull.runner / "kubectl", f'#!/bin/sh\n[ "$2" = pytorchjobs.kubeflow.org ] && cat {dump}\n').chmod(0o755)
    monkeypatch.setitem(WORKFLOW["env"], "GITHUB_ENV", str(variables := pull.runner / "variables"))
    assert pull.step("Dump").returncode == 0
    monkeypatch.setitem(WORKFLOW["env"], *variables.read_text().strip().split("="))
    os.remove("specs/a.yaml")
    assert pull.push() == [0, 0]
    assert "| state |" in pull.comments[0]["body"]
