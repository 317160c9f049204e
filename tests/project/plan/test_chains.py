"""What `plan`, the guards and `retire` make of steps and schedules."""

import shutil
from pathlib import Path

import pytest
import yaml

import workflows
from dumps import live_plans, save_dump
from harness import cli, git, own, require, save
from projects import listed_objects, plan, refused, runs_in
from workflows import created, three_steps, wrappers


@pytest.fixture
def steps(here):
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "profile": "profile.yaml", "dir": "deploy"}]})
    workflows.profile(here, target="batch")
    save("specs/a.yaml", three_steps())
    assert cli("render").exit_code == 0


def actions(found):
    return sorted((step["name"].rpartition("-")[0], step["action"]) for step in found["steps"])


def test_the_plan_counts_embedded_jobs(steps):
    assert plan()["after"] == {"pods": 7, "gpus": 34}


def test_the_plan_shows_the_chain_and_why_each_step_reruns(steps):
    save("specs/a.yaml", three_steps(train={"nodes": 3, "sweep": {"lr": [1]}}))
    assert actions(plan()) == [("job-evaluate-lr-1", "start"), ("job-prepare", "keep"), ("job-train-lr-1", "start")]
    table = cli("plan").stdout
    assert "as it comes after the new job-train-lr-1-" in table
    assert "completions: 2 -> 3" in table
    graph = cli("plan", "--format", "markdown").stdout.partition("```mermaid\nflowchart LR\n")[2]
    assert [line.strip() for line in graph.splitlines() if "-->" in line] == ["s0 --> s1", "s1 --> s2"]


def test_done_on_a_finished_step_starts_nothing(steps):
    before = runs_in("deploy")
    assert cli("retire", "job-prepare", "job-train-lr-1", "--force").exit_code == 0
    assert sorted(name.rpartition("-")[0] for name in before ^ runs_in("deploy")) == ["job-prepare", "job-train-lr-1"]
    assert cli("check").exit_code == 0


@pytest.mark.parametrize(
    "edit",
    [
        {"prepare": {"done": True, "command": "python other.py"}},
        {"prepare": {"done": True}, "name": "renamed"},
        {"prepare": {"done": True}, "train": {"done": True, "sweep": {"lr": [1, 2, 3]}}},
    ],
)
def test_no_step_starts_after_a_done_run_that_never_was(edit, steps):
    save("specs/a.yaml", three_steps(**edit))
    assert "would start without " in refused("MLM602", "render")
    assert cli("render", "--restart").exit_code == 0


@pytest.mark.parametrize("edit", [{"prepare": {"done": True}}, {"tasks": ["train", "evaluate"]}], ids=["done", "tasks"])
def test_a_new_directory_starts_no_step_whose_predecessor_ran_elsewhere(edit, steps):
    shutil.rmtree("deploy")
    save("specs/a.yaml", three_steps(**edit))
    assert "render will need --restart" in cli("plan").stderr
    assert "would start without job-prepare-" in refused("MLM602", "render")
    assert cli("render", "--restart").exit_code == 0


def test_a_step_may_be_edited_after_those_before_it_are_done(steps):
    for edit in ({}, {"gpus": 2}):
        save("specs/a.yaml", three_steps(prepare={"done": True}, train={"done": True}, evaluate=edit))
        assert cli("render").exit_code == 0


@pytest.fixture
def committed(steps):
    require("git")
    git("init", "-qb", "main")

    def commit():
        git("add", ".")
        git("commit", "-qm", "render")

    commit()
    return commit


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_retired_chain_can_gain_a_branch(is_committed, committed):
    assert cli("retire", *runs_in("deploy")).exit_code == 0
    if is_committed:
        committed()
    spec = yaml.safe_load(Path("specs/a.yaml").read_text())
    save("specs/a.yaml", three_steps(train={"sweep": {"lr": [1, 2, 3]}}, done=spec["done"]))
    assert "needsRestart" not in plan("--base", "main...")
    assert cli("render").exit_code == 0
    assert sorted(name.rpartition("-")[0] for name in runs_in("deploy")) == ["job-evaluate-lr-3", "job-train-lr-3"]


def test_a_deleted_directory_is_rendered_again_with_its_retired_steps(committed):
    assert cli("retire", "job-prepare", "--force").exit_code == 0
    committed()
    shutil.rmtree("deploy")
    assert "--restart" not in cli("plan").stderr + cli("check").stderr
    assert cli("render").exit_code == 0
    assert not git("status", "--porcelain", "deploy/jobs").stdout


def test_the_reviewer_sees_that_a_step_starts_after_a_run_that_never_was(committed):
    git("switch", "-qc", "edit")
    save("specs/a.yaml", three_steps(prepare={"done": True, "command": "python other.py"}))
    assert cli("render", "--restart").exit_code == 0
    committed()
    assert "would start without job-prepare-" in plan("--base", "main...")["needsRestart"][0]
    for style in ("text", "markdown"):
        assert "would start without job-prepare-" in cli("plan", "--base", "main...", "--format", style).stdout


def test_a_done_step_after_one_that_is_not_gets_a_warning(steps):
    save("specs/a.yaml", three_steps(done=["job-evaluate-lr-1"]))
    assert "job-evaluate-lr-1 is done, but job-train-lr-1" in cli("render").stderr
    assert "MLM240" not in cli("retire", "job-prepare", "job-train-lr-1", "--force").stderr


def test_a_step_that_is_no_longer_done_strands_nothing(steps):
    for keys in ({"done": True}, {}):
        save("specs/a.yaml", three_steps(prepare=keys))
        assert "which is replaced" not in cli("plan").stdout + cli("render", "--restart").stderr


def test_no_schedule_goes_on_after_a_done_run_that_never_was(steps):
    def save_with(command, **keys):
        specs = [own(name="first", command=command, **keys), own(after="first", schedule="@daily")]
        save("specs/a.yaml", yaml.safe_dump_all(specs))

    for keys in ({}, {"done": True}):
        save_with("python a.py", **keys)
        assert cli("render").exit_code == 0
    save_with("python b.py", done=True)
    assert "job would start without first-" in refused("MLM602", "render")


def test_a_new_target_says_which_steps_it_strands(steps, here):
    workflows.profile(here, target="jobset")
    assert cli("render", "--restart").exit_code == 0
    workflows.profile(here, target="batch")
    assert "and so waits for JobSet job-prepare-" in cli("plan").stdout
    assert cli("render", "--restart").stderr.count("MLM615") == 2


def states_after(first_train, first_job):
    """A dump in which prepare has finished, and the second training still waits."""
    objects = listed_objects("deploy")
    first, *others = sorted(wrappers(objects), key=lambda item: "train" not in item["metadata"]["name"])
    (job,) = created([first])
    job["metadata"]["namespace"] = "lab"
    finished = {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    items = [item | finished for item in objects if item["kind"] == "Job"]
    return save_dump([*items, first | {"status": first_train}, job | {"status": first_job}, *others])


def test_a_job_that_outlives_its_workflow_is_running(steps):
    runs = live_plans(states_after({"phase": "Failed"}, {"ready": 2}))[0]["live"]["runs"]
    assert [run["state"] for run in runs if "train-lr-1" in run["name"]] == ["running"]


def test_a_finished_step_is_not_retired_while_another_waits(steps):
    before = runs_in("deploy")
    assert cli("retire", "--finished", "--live", states_after({"phase": "Running"}, {"ready": 2})).exit_code == 0
    assert runs_in("deploy") == before


def test_marking_it_done_by_hand_stops_the_step_that_waits(steps):
    dump = states_after({"phase": "Running"}, {"ready": 2})
    save("specs/a.yaml", three_steps(prepare={"done": True}))
    result = cli("plan", "--live", dump, "--fail-on-delete")
    assert result.exit_code == 1 and "a later step has yet to see" in result.stdout


def test_a_new_namespace_is_named_as_the_cause(steps):
    save("profile.yaml", {"namespace": "other", "target": "batch", "workflows": {"serviceAccount": "steps"}})
    starts = [change for change in plan()["changes"] if change["action"] == "start"]
    assert all(any("namespace: lab -> other" in field for field in change["fields"]) for change in starts)


def test_live_knows_waiting(steps):
    objects = listed_objects("deploy")
    nodes = {"a": {"templateName": "steps"}, "b": {"templateName": "after-job-job-prepare"}}
    first, second, *others = sorted(wrappers(objects), key=lambda item: "train" not in item["metadata"]["name"])
    job = next(item for item in created([first]))
    job["metadata"]["namespace"] = "lab"
    items = [
        *(
            item | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
            for item in objects
            if item["kind"] == "Job"
        ),
        first | {"status": {"phase": "Running", "nodes": nodes | {"c": {"templateName": "watch-job"}}}},
        job | {"status": {"conditions": [{"type": "Suspended", "status": "True"}]}},
        second | {"status": {"phase": "Failed"}},
        *(item | {"status": {"phase": "Running", "nodes": nodes}} for item in others),
    ]
    runs = live_plans(save_dump(items))[0]["live"]["runs"]
    assert {run["name"].rpartition("-")[0]: run["state"] for run in runs} == {
        "job-prepare": "finished",
        "job-train-lr-1": "queued",
        "job-train-lr-2": "failed",
        "job-evaluate-lr-1": "waiting",
        "job-evaluate-lr-2": "waiting",
    }


@pytest.mark.parametrize("target", ["batch", "jobset"])
def test_a_run_becomes_a_schedule_and_a_run_again(target, steps):
    once, nightly = own(target=target), own(target=target, schedule="@daily")
    save("specs/a.yaml", once)
    assert cli("render").exit_code == 0
    for spec, words in (
        (nightly, "a schedule in place of job-"),
        (nightly | {"schedule": "@weekly"}, "@daily -> @weekly"),
        (once, "one run, at once, in place of the schedule job"),
    ):
        save("specs/a.yaml", spec)
        assert words in cli("plan").stdout
        assert cli("render").exit_code == 0


def test_one_step_of_a_schedule_cannot_be_done(steps):
    save("specs/a.yaml", three_steps(schedule="@daily", prepare={"done": True}))
    assert "every tick needs" in refused("MLM239", "render")


def test_the_plan_of_a_schedule_shows_no_tags(steps):
    for nodes in (2, 3):
        save("specs/a.yaml", three_steps(schedule="@daily", train={"nodes": nodes}))
        table = cli("plan").stdout
        assert cli("render").exit_code == 0
    assert "completions: 2 -> 3" in table and "{{" not in table


@pytest.mark.parametrize(
    "spec", [own(schedule="@daily"), three_steps(schedule="@daily", files={"/a": "../profile.yaml"})]
)
def test_a_schedule_can_be_retired(spec, steps):
    save("specs/a.yaml", spec)
    assert cli("render").exit_code == 0
    assert cli("retire", "job").exit_code == 0
    assert runs_in("deploy") == set()
