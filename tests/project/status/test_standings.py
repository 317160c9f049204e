import json
import os
import re
from pathlib import Path

import pytest
import yaml

import todays_kinds
from dumps import FINISHED, RUNNING, condition, jobs_in, listed, live_plans, save_dump, states
from harness import cli, experiment, mlapp, role, save
from mlmanifest import limits

RAY = {"entrypoint": "python a.py", "x-mlmanifest": {"name": "a", "image": "rayproject/ray:2.40.0"}}


def only(spec, **output):
    save("mlmanifest.yaml", {"outputs": [{"paths": ["a.yaml"], "dir": "deploy", "namespace": "lab", **output}]})
    save("a.yaml", spec)
    assert cli("render").exit_code == 0


@pytest.mark.parametrize(
    ("target", "status", "state"),
    [
        ("kubeflow-v1", condition("Created"), "queued"),
        ("kubeflow-v1", condition("Restarting"), "running"),
        ("kubeflow-v1", condition("Succeeded", "False"), "queued"),
        ("kubeflow-v1", {"conditions": RUNNING["conditions"] + condition("Failed")["conditions"]}, "failed"),
        ("kubeflow-v1", None, "queued"),
        ("kubeflow-v1", {"conditions": [1, None, {"type": []}]}, "queued"),
        ("batch", {"active": 3, "ready": 0}, "queued"),
        ("batch", {"active": 3, "ready": 1} | condition("Suspended", "False"), "running"),
        ("batch", condition("FailureTarget"), "running"),
        ("batch", condition("Complete"), "finished"),
        ("jobset", condition("Completed"), "finished"),
        ("jobset", {"terminalState": "Failed"}, "failed"),
        ("jobset", {"replicatedJobsStatus": [{"ready": 1, "active": 1}]}, "running"),
        ("trainer-v2", {"jobsStatus": [{"ready": 1}]}, "running"),
        ("trainer-v2", {"jobsStatus": [{"ready": 1}]} | condition("Suspended"), "queued"),
        ("trainer-v2", condition("Complete"), "finished"),
        ("ray", {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}, "finished"),
        ("ray", {"jobDeploymentStatus": "Complete", "jobStatus": "STOPPED"}, "failed"),
        ("ray", {"jobDeploymentStatus": "Initializing"}, "queued"),
        ("ray", {"jobDeploymentStatus": "SomethingNew"}, "unknown"),
    ],
)
def test_states_and_what_a_deletion_takes(here, target, status, state):
    only(RAY) if target == "ray" else only(experiment("a"), target=target)
    save_dump(jobs_in(a=status))
    save("a.yaml", experiment("other"))
    (plan,) = live_plans("live.json")
    assert [change["state"] for change in plan["changes"] if change["action"] == "delete"] == [state]
    assert plan["live"]["gpusTaken"] == (3 if state == "running" else 0)
    assert cli("plan", "--live", "live.json", "--fail-on-delete").exit_code == (state not in ("finished", "failed"))


def test_the_table_and_the_warning(project):
    save_dump(jobs_in(a=FINISHED, b=RUNNING))
    os.remove("specs/b.yaml")
    result = cli("plan", "--live", "-", stdin=Path("live.json").read_text())
    assert re.search(r"delete .* lab/b-\w+ +running .*\nkeep .* lab/a-\w+ +finished", result.stdout)
    assert "Runs: 1 finished, 1 running. GPUs taken from running work: 3." in result.stdout
    assert re.search(r"MLM623: .*: a-\w+\n.*mlmanifest retire", result.stderr)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "write",
    [
        lambda items: yaml.safe_dump(listed(items)),
        yaml.safe_dump_all,
        json.dumps,
        lambda items: "\n".join(json.dumps(listed([item])) for item in items),
    ],
)
def test_however_it_was_saved(project, write, encoding):
    Path("dump").write_text(write(jobs_in(a=FINISHED, b=RUNNING)), encoding, newline="\r\n")
    assert states("dump") == ["finished", "running"]


def test_absent_needs_proof(project):
    (a,) = jobs_in(a=RUNNING)
    elsewhere, stranger = (a | {"metadata": a["metadata"] | change} for change in ({"namespace": "x"}, {"name": "x"}))
    assert states(save_dump([a])) == ["running", "absent"]
    for items in ([], [elsewhere], [stranger], [a | {"kind": "TFJob"}], [a | {"apiVersion": "example.com/v1"}]):
        assert states(save_dump(items)) == ["unknown", "unknown"]
    for partial in (a, listed([a]) | {"metadata": {"continue": "more"}}, {"kind": "List", "items": [a]}):
        assert states(save("dump.yaml", partial)) == ["running", "unknown"]
    os.remove("specs/b.yaml")
    result = cli("plan", "--live", "dump.yaml", "--fail-on-delete")
    assert (result.exit_code, "MLM622" in result.stderr, "up to 3 from" in result.stdout) == (1, True, True)


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
def test_a_dump_that_is_cut_short_never_misleads_or_leaks(project, write):
    items = [item | {"spec": {"password": "hunter2"}} for item in jobs_in(a=FINISHED, b=RUNNING)]
    text = write(listed(items))
    for length in range(0, len(text), 29):
        result = cli("plan", "--live", save("dump", text[:length]))
        assert "hunter2" not in result.output
        assert "MLM621" in result.stderr or "1 finished, 1 running" in result.stdout


@pytest.mark.parametrize(
    "data",
    [b"NAME STATE\nhunter2 Running\n", b"a: !hunter2 b", b"hunter2: 1\nhunter2: 2", b"hunter2\xff", b"[" * 100_000],
    ids=range(5),
)
def test_what_is_no_dump(project, data):
    result = cli("plan", "--live", "-", stdin=data)
    assert (result.exit_code, "MLM621" in result.stderr, "hunter2" in result.output) == (2, True, False)


@pytest.mark.parametrize("limit", ["DUMP_BYTES", "YAML_DUMP_BYTES"])
def test_limits(project, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 10)
    result = cli("plan", "--live", "-", stdin="password: hunter2")
    assert ("MLM106" in result.stderr, "hunter2" in result.output) == (True, False)


def test_a_helper_job_does_not_keep_a_run_from_ending(here):
    gpu = {"resources": {"accelerators": {"gpu": 1}}}
    only(mlapp(role("main", **gpu), role("store", is_permanent=True, **gpu)), target="batch")
    main, helper = jobs_in(app={"ready": 1})
    assert states(save_dump([main, helper])) == ["running"]
    assert states(save_dump([main | {"status": condition("Complete")}, helper])) == ["finished"]
    assert states(save_dump([helper])) == ["unknown"]
    save("a.yaml", experiment("other"))
    assert live_plans(save_dump([main | {"status": {}}, helper]))[0]["live"]["gpusTaken"] == 1


def test_runs_that_get_their_namespace_when_applied(project):
    save("profile.yaml", {})
    cli("render", "--restart")
    (a,) = jobs_in(a=FINISHED)
    here, there = (a | {"metadata": a["metadata"] | {"namespace": name}} for name in ("here", "there"))
    assert states(save_dump([here])) == ["finished", "absent"]
    assert states(save_dump([here, there | {"status": RUNNING}]))[0] == "unknown"


def test_the_command_that_makes_the_dump(project):
    def command():
        return json.loads(cli("plan", "--format", "json").stdout)["dumpCommands"]["deploy"]

    assert command() == "kubectl get pytorchjobs.kubeflow.org -n lab -o json > live.json"
    assert "kubectl" not in cli("plan").stdout
    other = experiment("c", framework="TensorFlow", roles={"Worker": {"resources": "cpu=1,memory=1Gi"}})
    other["meta"]["namespace"] = "other"
    save("specs/c.yaml", other)
    assert "pytorchjobs.kubeflow.org,tfjobs.kubeflow.org --all-namespaces" in command()
    assert command() in cli("plan").stdout
    assert "kubectl get" in cli("plan", "--format", "markdown").stdout


def test_text_stays_text(here):
    text = "::error::x ##[error]<img src=x>|`[a](http://b.c) www.b.c @team #1 \x1b[2J\u202e"
    save("mlmanifest.yaml", {"outputs": [{"paths": ["a.yaml"], "dir": f"{text}\n# x".replace("/", "")}]})
    save("a.yaml", experiment("a"))
    assert cli("render").exit_code == 0
    save("a.yaml", experiment("a", cmd=text[:40], env={"A": text[40:]}, pod={"spec": {"hostname": "a"}}))
    table, markdown = (cli("plan", "--format", style).stdout for style in ("text", "markdown"))
    assert "replaces" in table
    assert not re.search("(?m)^ *::|^# x|##\\[|[\x1b\u202e]", table + markdown)
    assert not re.search(r"<img|\[|@|://|www\.|(?<!&)#1", markdown)
    assert {row.count("|") for row in markdown.splitlines() if "|" in row} == {7}


def test_markdown_fits_a_comment_and_keeps_the_deletions(project):
    os.remove("specs/b.yaml")
    save("specs/c.yaml", experiment("c" * 30, cmd="run {{n}}", sweep={"n": list(map(str, range(700)))}))
    markdown = cli("plan", "--format", "markdown").stdout
    assert len(markdown) < 65_000
    assert "| **delete** | PyTorchJob | `lab/b-" in markdown
    assert re.search(r"do not fit here: \d+ start", markdown)


def test_a_run_that_has_ended_is_not_said_to_be_killed(project):
    save_dump(jobs_in(a=FINISHED, b=RUNNING))
    save("specs/a.yaml", experiment("a", done=True))
    for style in ("text", "json", "markdown"):
        assert "killed" not in cli("plan", "--live", "live.json", "--format", style).stdout


@pytest.fixture
def two_clusters(project):
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "dir": f"out/{name}"} for name in "xy"]})
    assert cli("render").exit_code == 0
    save_dump(jobs_in("out/x", a=FINISHED, b=FINISHED), "x.json")
    save_dump(jobs_in("out/y", a=FINISHED, b=RUNNING), "y.json")


def test_each_cluster_is_dumped_into_its_own_file(two_clusters):
    os.remove("specs/b.yaml")
    asked = re.findall(r"add --live (\S+) after: .* > (\S+)", cli("plan").stdout)
    assert asked == [(f"out/{name}=live-out-{name}.json", f"live-out-{name}.json") for name in "xy"]


def test_a_directory_may_be_named_as_in_the_project_file(two_clusters, monkeypatch):
    monkeypatch.chdir("specs")
    plans = live_plans("out/x=../x.json", "../out/y=../y.json")
    assert [plan["live"]["runs"][1]["state"] for plan in plans] == ["finished", "running"]


def test_retire_finished_is_advised_only_for_what_it_would_retire(two_clusters):
    warnings = cli("plan", "--live", "out/x=x.json", "--live", "out/y=y.json").stderr
    assert re.findall(r"cluster: (.)-\w+\n.*with: mlmanifest retire --finished.*\n.*out/y", warnings) == ["a"]
    assert re.search(r"cluster: b-\w+\n.*every directory", warnings)


@pytest.mark.parametrize(("running", "state"), [(2, "running"), (0, "queued")])
def test_a_pending_volcano_job_runs_while_any_of_its_pods_does(here, running, state):
    only(todays_kinds.job("VolcanoJob", shm="1Gi"))
    assert states(save_dump(jobs_in(fit={"state": {"phase": "Pending"}, "running": running}))) == [state]
