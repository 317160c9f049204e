"""An entry of `done` or `dropped` takes out no other run than its own, and hides no edit."""

import re
import shutil
from pathlib import Path

import pytest

from harness import cli, commit, experiment, git, kubeflow, load, own, save
from marking import changed, edit, refuses, runs, succeeds


@pytest.fixture(params=["with a hash", "with none"])
def merging(request, project):
    """One branch has retired a run, and the main one has since started another. Their merge has a conflict."""
    plain = kubeflow(container={"command": ["python", "train.py"]}) | {"metadata": {"name": "a"}}
    save("specs/a.yaml", experiment("a", retries=1) if request.param == "with a hash" else plain)
    succeeds("render")
    commit()
    git("switch", "-qc", "tidy")
    succeeds("retire", "a")
    commit()
    git("switch", "-q", "-")
    edit("specs/a.yaml", "train.py", "longer.py")
    succeeds("render")
    commit()
    before = runs()
    assert "modify/delete" in git("merge", "tidy", check=False).stdout
    return before


def test_a_merge_never_takes_out_the_newer_run(merging):
    for command in (["render"], ["render", "--restart"], ["plan"], ["retire", "b"]):
        (entry,) = re.findall(r"write (\S+) here", refuses("MLM626", *command))
    save("specs/a.yaml", re.sub(r"a[-@]\w{8}", entry, Path("specs/a.yaml").read_text()))
    succeeds("render")
    assert changed(merging) == ["a"]


def test_the_newer_run_is_kept_by_removing_the_entry(merging):
    git("checkout", "HEAD", "specs/a.yaml")
    succeeds("render")
    assert runs() == merging


@pytest.mark.parametrize("command", ["retire", "cancel"])
def test_the_newer_run_is_ended_by_naming_it(merging, command):
    assert "rerun" not in succeeds(command, merging["a"]).stderr
    assert changed(merging) == ["a"]
    assert cli("check", "--strict").exit_code == 0


@pytest.mark.parametrize("merging", ["with a hash"], indirect=True)
def test_nor_does_resolving_the_conflict_by_deleting_the_file(merging):
    git("rm", "-q", "deploy/jobs/a.yaml")
    refuses("MLM626", "render")
    commit()
    assert "MLM626" in cli("plan", "--base", "HEAD^").stderr


def test_nor_does_a_revert_whose_index_has_noted_the_edit_already(project):
    succeeds("retire", "a")
    edit("specs/a.yaml", "train.py", "longer.py")
    succeeds("render")
    commit()
    save("specs/a.yaml", experiment("a", cmd="python longer.py"))
    succeeds("render")
    commit()
    git("revert", "--no-commit", "HEAD")
    refuses("MLM626", "render")


def test_a_copy_of_a_retired_spec_can_be_edited(project):
    succeeds("retire", "a")
    for number in (2, 3):
        save("specs/again.yaml", experiment("a", run=number))
        succeeds("render")
        assert "a" in runs()


@pytest.fixture
def retired(project):
    """A sweep with Defaults and a mounted file, all of whose runs are retired."""
    save("team.yaml", own("Defaults", image="example.com/train:1"))
    save("train.py", "print(1)\n")
    keys = {"extends": "../team.yaml", "files": {"/app/train.py": "../train.py"}, "sweep": {"lr": list(range(12))}}
    save("specs/sft.yaml", own(name="sft", image=None, command="python /app/train.py {{lr}}", **keys))
    succeeds("render")
    succeeds("retire", "sft-*")
    commit()
    return runs()


@pytest.mark.parametrize(
    "change",
    [
        ("team.yaml", "train:1", "train:2"),
        ("train.py", "1", "2"),
        ("specs/sft.yaml", "name: sft", "name: sft\nrun: 2"),
        ("specs/sft.yaml", "name: sft", "name: tune"),
        ("specs/sft.yaml", "name: sft", "name: sft-v2"),
    ],
    ids=["defaults", "file", "run", "name", "longer name"],
)
def test_an_edit_starts_no_retired_job_and_says_so_once(retired, change):
    edit(*change)
    for command in ("plan", "check"):
        result = cli(command, "--strict")
        assert (result.exit_code, result.stderr.count("MLM247"), "mlmanifest rerun" in result.stderr) == (2, 1, True)
    (line,) = (line for line in succeeds("render", "--strict").stderr.splitlines() if not line.startswith("wrote"))
    assert line.startswith("12 edited jobs are retired, so nothing starts")
    assert "mlmanifest rerun" in line
    assert runs() == retired
    for style in ("text", "markdown", "json"):  # for the reviewer
        result = cli("plan", "--base", "HEAD", "--strict", "--format", style)
        assert (result.exit_code, "notStarted" in result.stdout or "nothing starts" in result.stdout) == (0, True)
    commit()
    assert cli("render").stderr + cli("plan", "--base", "HEAD").stderr == ""
    succeeds("rerun", "*-lr-3")
    assert len(changed(retired)) == 1


def test_the_files_of_a_retired_job_may_go(retired):
    Path("train.py").unlink()
    succeeds("render")
    assert runs() == retired


def test_a_renamed_parameter_starts_no_retired_run(retired):
    edit("specs/sft.yaml", "{{lr}}", "{{rate}}")
    edit("specs/sft.yaml", "  lr:", "  rate:")
    assert "write NEW-NAME-" in refuses("MLM627", "render", "--restart")
    assert "MLM627" in cli("render", "specs/sft.yaml").stderr
    edit("specs/sft.yaml", "- sft-lr-", "- sft-rate-")
    succeeds("render")
    assert runs() == retired


def test_a_retired_value_may_leave_its_sweep(retired):
    edit("specs/sft.yaml", "  - 11\n", "")
    assert "MLM620" in succeeds("render").stderr


def test_a_file_that_names_its_job_can_be_renamed(project):
    save("specs/first.yaml", own(name=None))
    succeeds("render")
    succeeds("retire", "first")
    shutil.move("specs/first.yaml", "specs/second.yaml")
    assert "second is retired" in succeeds("render").stderr
    assert sorted(runs()) == ["a", "b"]


@pytest.mark.parametrize("done", [True, ["sft-lr-1"]])
def test_the_older_forms_cover_any_run_and_tell_of_an_edit_too(project, done):
    spec = own(name="sft", command="t {{lr}}", sweep={"lr": [1]}, done=done)
    save("specs/sft.yaml", spec)
    assert "rerun" not in succeeds("render", "--strict").stderr
    save("specs/sft.yaml", spec | {"run": 2})
    assert "mlmanifest rerun sft-lr-1" in succeeds("render").stderr
    save("specs/sft.yaml", spec | {"name": "tune"})
    succeeds("render") if done is True else refuses("MLM627", "render")
    assert sorted(runs()) == ["a", "b"]


def test_before_an_upgrade_is_rendered_an_entry_takes_nothing_out_but_the_commands_work(project):
    name = runs()["a"]
    edit("deploy/.mlmanifest-index", "naming 2\n", "")
    edit("deploy/jobs/b.yaml", "enableServiceLinks: false", "enableServiceLinks: true")
    older = Path("deploy/jobs/b.yaml").read_text()
    save("specs/a.yaml", experiment("a", done=[name]))
    assert "used to have no effect" in refuses("MLM602", "render")
    save("specs/a.yaml", experiment("a"))
    assert cli("retire", "a").exit_code == 0
    assert (sorted(runs()), Path("deploy/jobs/b.yaml").read_text()) == (["b"], older)


@pytest.mark.parametrize(("before", "after"), [(None, "@daily"), ("@daily", None), ("@daily", "@hourly")])
def test_an_edit_of_a_retired_jobs_schedule_is_told_too(project, before, after):
    save("specs/c.yaml", own(name="c", target="batch", deadline="1h", schedule=before))
    succeeds("render")
    succeeds("retire", "c")
    save("specs/c.yaml", load(Path("specs/c.yaml").read_text())[0] | {"schedule": after})
    assert "c is retired" in succeeds("render").stderr
