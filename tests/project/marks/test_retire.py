import json
import os
import shutil
from pathlib import Path

import pytest

from dumps import FINISHED, RUNNING, condition, jobs_in, save_dump
from harness import ROOT, cli, experiment, git, kubeflow, load, mlapp, own, require, role, save
from marking import refuses, runs, succeeds


def stems(directory="deploy"):
    return sorted(runs(directory))


def retire(*arguments):
    return succeeds("retire", *arguments)


def refused(code, *arguments):
    return refuses(code, "retire", *arguments)


def test_names(project):
    name = jobs_in(a=None)[0]["metadata"]["name"]
    assert name in refused("MLM624", "a-00000000")
    refused("MLM624", "b", "nothing")
    assert json.loads(retire(name, "--format", "json").stdout)["retired"] == ["a"]
    assert "already" in retire("a").stderr
    save("specs/b2.yaml", experiment("b", run=2))
    refused("MLM624", "b")
    for arguments in ((), ("--finished",), ("--failed",), ("--live", "x")):
        refused("Give either", *arguments)


def test_one_task_an_imported_job_and_a_linked_spec(project):
    tasks = [{"name": name, "resources": [role()]} for name in ("one", "two")]
    save("specs/app.yaml", mlapp(tasks=tasks, options={"tasks": "all"}))
    Path("specs/old.yaml").symlink_to(save("old.yaml", kubeflow()).absolute())
    cli("render")
    retire("app-one", "old")
    assert (stems(), Path("specs/old.yaml").is_symlink()) == (["a", "app-two", "b"], True)


@pytest.mark.parametrize("values", [None, "", "# none", "size: 1\n"])
def test_a_chart(project, values):
    save("specs/chart/ml-templates/config.yaml", mlapp(role()))
    if values is not None:
        save("specs/chart/values.yaml", values)
    retire("app-train")
    assert "x-mlmanifest:\n  done:\n    - app-train" in Path("specs/chart/values.yaml").read_text()


def test_one_of_a_templates_submissions(project):
    spec = experiment("{{name}}")
    save("specs/t.yaml", {"name": "t", "parameters": [{"name": "name", "required": True}], "experimentSpec": spec})
    for name in ("one", "two"):
        save(f"specs/{name}.json", json.dumps({"name": "t", "params": {"name": name}}, indent=2))
    cli("render")
    assert json.loads(retire("one", "--format", "json").stdout)["edited"] == ["specs/one.json"]
    assert stems() == ["a", "b", "two"]


@pytest.mark.parametrize("target", ["trainer-v2", "batch"])
def test_every_golden_spec(project, target):
    save("profile.yaml", {"target": target, "scheduler": {"kind": "volcano"}})
    shutil.rmtree("specs")
    count = 0
    for spec in sorted(ROOT.glob("golden/*/spec.*")):
        shutil.rmtree("deploy", ignore_errors=True)
        save("specs/spec.yaml", spec.read_text())
        if cli("render").exit_code == 0 and stems():
            retire(*stems())
            assert stems() == []
            count += 1
    assert count > 5


def test_a_run_that_was_not_asked_for_never_goes(project):
    save("specs/c.yaml", experiment("c", cmd="run {{n}}", sweep={"n": ["a", "A"]}))
    cli("render")
    first, _ = jobs_in(c=FINISHED)
    refused("MLM625", first["metadata"]["name"])
    assert "left c-n-a" in retire("--finished", "--live", save_dump([first])).stderr


def test_an_unrendered_edit_of_the_profile_is_not_shipped(project):
    save("profile.yaml", {"namespace": "other"})
    refused("MLM628", "a")


def test_a_failed_write_puts_the_specs_back(project, monkeypatch):
    def replace(source, target, real=os.replace):
        if str(target).endswith("b.yaml"):
            raise PermissionError(13, "Permission denied")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    refused("MLM604", "a", "b")


def test_finished_runs(project):
    save("specs/c.yaml", experiment("c"))
    save("specs/d.yaml", experiment("d"))
    cli("render")
    save_dump(jobs_in(a=FINISHED, b=RUNNING, c=condition("Failed"), d=FINISHED))
    save("specs/d.yaml", experiment("d", run=2))
    assert "specs/d.yaml" in refused("MLM628", "--finished", "--live", "live.json")
    cli("render")
    retire("--finished", "--live", "live.json")
    assert stems() == ["b", "c", "d"]


def test_a_job_must_have_finished_on_every_cluster(project):
    outputs = [{"paths": ["specs"], "profile": "profile.yaml", "dir": name} for name in ("deploy", "second")]
    save("mlmanifest.yaml", {"outputs": outputs})
    cli("render")
    save_dump(jobs_in(a=FINISHED, b=FINISHED))
    save_dump(jobs_in(a=FINISHED, b=RUNNING), "second.json")
    for dump in ("live.json", "deploy=live.json"):
        assert "MLM622" in retire("--finished", "--live", dump).stderr
        assert stems() == ["a", "b"]
    assert (
        "left b: it has not finished on all"
        in retire("--finished", "--live", "deploy=live.json", "--live", "second=second.json").stderr
    )
    assert stems() == stems("second") == ["b"]


@pytest.mark.parametrize("name", ["c.yaml", "c.json"])
def test_branches_that_retire_jobs_of_one_file_merge(project, name):
    require("git")
    sweep = experiment("c", cmd="run {{n}}", sweep={"n": list("123456")}, done=["c-n-1", "c-n-2", "c-n-3"])
    specs = [sweep, experiment("d"), experiment("e")]
    save(f"specs/{name}", json.dumps(specs, indent=2) if name.endswith("json") else specs)
    git("init", "-q")
    cli("render")
    git("add", ".")
    git("commit", "-qm", "base")
    git("tag", "base")
    jobs = ["c-n-4", "c-n-5", "c-n-6", "d", "e"]
    for job in jobs:
        git("checkout", "-qb", job, "base")
        retire(job)
        git("commit", "-qam", job)
    for job in jobs:
        git("merge", "-qm", "merge", job)
    assert (cli("render").exit_code, stems()) == (0, ["a", "b"])


def test_patterns(project):
    save("specs/c.yaml", experiment("c", cmd="run {{n}}", sweep={"n": ["x1", "x2", "y1"]}))
    cli("render")
    assert "'c-*'" in refused("MLM624", "c")
    refused("MLM624", "d-*")
    refused("MLM624", "b-*")  # only its hash would fit
    retire("*1*")
    assert stems() == ["a", "b", "c-n-x2"]
    retire("lab/c-*")
    assert stems() == ["a", "b"]


def test_a_server_is_no_job(project):
    save("specs/s.yaml", own(name="s", serve={"port": 80}))
    assert "server" in refused("MLM624", "s")


def ended(kind, day):
    return {"conditions": [{"type": kind, "status": "True", "lastTransitionTime": f"2020-01-{day:02}T00:00:00Z"}]}


def test_failed_runs_are_dropped_and_ages_come_from_the_dump(project):
    save("specs/c.yaml", experiment("c", cmd="run {{n}}", sweep={"n": [1, 2, 3]}))
    cli("render")
    old, running = runs(), ended("Running", 10) | {"requeueAt": "2030-01-01T00:00:00Z"}
    statuses = {"c_n_1": ended("Failed", 3), "c_n_2": ended("Failed", 4), "c_n_3": ended("Succeeded", 1)}
    save_dump(jobs_in(a=FINISHED, b=running, **statuses))
    retire("--failed", "--older-than", "7d", "--live", "live.json")
    assert stems() == ["a", "b", "c-n-2", "c-n-3"]
    retire("--finished", "--failed", "--older-than", "1h", "--live", "live.json")
    assert stems() == ["a", "b"]  # the dump does not say when a ended
    options = load(Path("specs/c.yaml").read_text())[0]["x-mlmanifest"]
    assert (options["done"], sorted(options["dropped"])) == ([old["c-n-3"]], [old["c-n-1"], old["c-n-2"]])
    for age in ("7", "week"):
        refused("with its unit", "--failed", "--older-than", age, "--live", "live.json")
    refused("--older-than needs", "a", "--older-than", "7d")


def test_with_a_dump_a_named_run_is_retired_as_it_ended(project):
    save_dump(jobs_in(a=condition("Failed"), b=RUNNING))
    assert "mlmanifest cancel" in refused("MLM629", "b", "--live", "live.json")
    assert "left b" in retire("*", "--live", "live.json").stderr
    assert (stems(), "dropped:" in Path("specs/a.yaml").read_text()) == (["b"], True)


def test_a_named_run_is_recorded_as_it_ran_and_not_as_its_spec_is_now(project):
    name = runs()["a"]
    save("specs/a.yaml", experiment("a", run=2))
    assert "mlmanifest rerun a" in retire(name).stderr
    assert name in Path("specs/a.yaml").read_text()


@pytest.mark.parametrize("is_rendered", [False, True])
def test_a_job_with_no_hash_that_was_edited_after_it_ran_stays(project, is_rendered):
    save("specs/old.yaml", kubeflow(container={"command": ["python", "a.py"]}))
    cli("render")
    save_dump(jobs_in(old=FINISHED, a=RUNNING, b=RUNNING))
    save("specs/old.yaml", kubeflow(container={"command": ["python", "b.py"]}))
    cli("render" if is_rendered else "validate")
    assert cli("retire", "--finished", "--live", "live.json").exit_code == 0
    assert (stems(), "done" in Path("specs/old.yaml").read_text()) == (["a", "b", "old"], False)


def test_a_schedule_is_retired_whole_and_resumed_by_rerun(project):
    text = save("specs/c.yaml", own(name="c", schedule="@daily", target="batch", deadline="1h")).read_text()
    cli("render")
    refuses("MLM629", "rerun", "c")
    retire("c")
    assert (stems(), "done: true" in Path("specs/c.yaml").read_text()) == (["a", "b"], True)
    succeeds("rerun", "c")
    assert (stems(), Path("specs/c.yaml").read_text()) == (["a", "b", "c"], text)


def test_a_pattern_sees_what_a_long_name_has_lost(project):
    save("specs/c.yaml", own(name="c", command="t {{model}} {{seed}}", sweep={"model": ["m" * 70], "seed": [1, 2]}))
    cli("render")
    retire("*-seed-1")
    assert len(stems()) == 3
