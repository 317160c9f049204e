import os

import pytest

from harness import cli, experiment, git, kubeflow, mlapp, require, role, save
from projects import plan


def test_nothing_changes(project):
    assert plan() == {
        "directory": "deploy",
        "changes": [],
        "unchangedRuns": 2,
        "before": {"pods": 6, "gpus": 6},
        "after": {"pods": 6, "gpus": 6},
        "queues": [],
        **dict.fromkeys(("gpuHours", "cost", "peakGpus", "costPerHour"), 0),
        "currency": None,
    }
    assert cli("plan", "--fail-on-delete").exit_code == 0


def test_an_edit_starts_a_run_and_names_the_field(project):
    save(
        "specs/a.yaml",
        experiment(
            "a",
            roles={
                "Master": {"resources": "cpu=1,memory=2Gi,gpu=1"},
                "Worker": {"replicas": 4, "resources": "cpu=1,memory=2Gi,gpu=1", "envVars": {"LR": "a|b"}},
            },
        ),
    )
    start, delete = plan()["changes"]
    assert (start["action"], start["summary"], delete["action"]) == ("start", f"replaces {delete['name']}", "delete")
    assert start["fields"] == ["Worker.replicas: 2 -> 4", "Worker.env.LR: (none) -> a|b"]
    assert plan()["after"] == {"pods": 8, "gpus": 8}
    assert cli("plan").exit_code == 0
    assert cli("plan", "--fail-on-delete").exit_code == 1
    assert "Pods: 6 -> 8. GPUs: 6 -> 8" in cli("plan").stdout
    rows = [line for line in cli("plan", "--format", "markdown").stdout.splitlines() if line.startswith("|")]
    assert [row.count("|") for row in rows] == [7] * 4


def test_raising_run(project):
    save("specs/a.yaml", experiment("a", run=2))
    assert plan()["changes"][0]["fields"] == ["run: (none) -> 2"]


def test_a_profile_edit_restarts_nothing(project):
    save("profile.yaml", {"namespace": "lab", "pod": {"spec": {"serviceAccountName": "new"}}})
    first, second = plan()["changes"]
    assert first["action"] == second["action"] == "no-restart"
    assert first["command"] == f"kubectl delete -n lab pytorchjob.kubeflow.org/{first['name']}"


def test_services_volumes_and_imported_jobs(project):
    volumes = [{"name": "v", "clusterStorage": "data"}]
    save("specs/c.yaml", mlapp(uix=[role("ui")], volumes=volumes))
    save("specs/d.yaml", kubeflow())
    cli("render")
    save("specs/c.yaml", mlapp(uix=[role("ui", image="new")]))
    save("specs/d.yaml", kubeflow(container={"image": "new"}))
    changes = {change["name"]: change for change in plan()["changes"]}
    assert {name: change["action"] for name, change in changes.items()} == {
        "old": "edit",
        "app-ui": "update",
        "data": "leave",
    }
    assert (changes["app-ui"]["summary"], changes["app-ui"]["fields"]) == (
        "its pods restart",
        ["image: example.com/train:1 -> new"],
    )


def test_against_a_git_ref(project, monkeypatch):
    require("git")
    git("init", "-q")
    git("commit", "-qm", "empty", "--allow-empty")
    git("add", ".")
    git("commit", "-qm", "rendered")
    os.remove("specs/b.yaml")
    cli("render")
    monkeypatch.chdir("specs")
    assert plan()["changes"] == []
    assert [change["action"] for change in plan("--base", "HEAD")["changes"]] == ["delete"]
    assert [change["action"] for change in plan("--base", "HEAD~")["changes"]] == ["start", "create"]
    assert "MLM608" in cli("plan", "--base", "nope").stderr


def test_runs_that_share_a_file_are_paired_by_likeness(project):
    def both(run):
        return [experiment("a", cmd=f"python {name}.py", env={name: "1"}, run=run) for name in "xyz"]

    save("specs/a.yaml", both(1))
    cli("render")
    save("specs/a.yaml", both(2))
    starts = [change for change in plan()["changes"] if change["action"] == "start"]
    assert [change["fields"] for change in starts] == [["run: (none) -> 2"]] * 3
    assert len({change["summary"] for change in starts}) == 3


def test_an_edited_config_map_names_the_runs_that_read_it(project):
    def saved(text):
        config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cfg"}, "data": {"lr": text}}
        save("specs/a.yaml", [experiment("a", mounts={"/cfg": {"configMap": "cfg"}}), config])

    saved("1")
    cli("render")
    saved("2")
    (change,) = plan()["changes"]
    assert "under its old name: a-" in change["summary"]


@pytest.mark.parametrize(
    "make",
    [
        lambda value: experiment("a", env={"DB_PASSWORD": value}),
        lambda value: experiment("a", cmd=f"python {'x' * 70}.py --api-key={value}"),
    ],
)
def test_a_plan_shows_no_secret(make, project):
    save("specs/a.yaml", make("hunter2old"))
    cli("render")
    save("specs/a.yaml", make("hunter2new"))
    for style in ("text", "json", "markdown"):
        result = cli("plan", "--format", style)
        assert ("start" in result.stdout, "hunter" in result.stdout + result.stderr) == (True, False)


@pytest.mark.parametrize("target", ["kubeflow-v1", "batch"])
@pytest.mark.parametrize(
    "make",
    [
        lambda command: experiment("a", cmd=command),
        lambda command: {
            "apiVersion": "mlmanifest.dev/v1",
            "kind": "Experiment",
            "name": "a",
            "image": "a:1",
            "command": command,
        },
    ],
)
def test_a_command_is_shown_as_it_was_written(make, target, project):
    save("profile.yaml", {"target": target})
    save("specs/a.yaml", make("python train.py"))
    assert cli("render", "--restart").exit_code == 0
    save("specs/a.yaml", make("python b.py $(date) | tee log"))
    shown = {field.partition("command: ")[2] for field in plan()["changes"][0]["fields"] if "command: " in field}
    assert shown == {"python train.py -> python b.py $(date) | tee log"}
