"""Workflows before Argo's CRDs and linter, and what they create before the API server's RBAC and validation."""

import urllib.parse

import pytest
import yaml

import workflows
from harness import TARGETS, compiled, experiment, load, mlapp, own, require, role, save, shell
from workflows import created_texts, manifest_of, tasks_of, three_steps, wrappers

AWKWARD = {"A": "{{workflow.nothing}} {{=1+}} {{inputs.parameters.a}} $$ ${B}"}
RAY = {"framework": "ray", "image": "rayproject/ray:2.9.0", "command": "python a.py", "nodes": 2}
TASKS = [{"name": name, "resources": [role(replicas=2), role("ps", port=2222)]} for name in ("a", "b")]
SPECS = [
    own(name="gathering", after=[{"job": "gathered", "when": "ended"}]),
    own(name="gathered", command="t {{n}}", sweep={"n": [1, 2]}, deadline="1h"),
    three_steps(env=AWKWARD),
    three_steps(name="nightly", env=AWKWARD, schedule="0 2 * * *", timeZone="Europe/Paris"),
    own(name="9" + "n" * 59, steps={"1": RAY, "Second Step": RAY | {"after": ["1"]}}),
    mlapp(tasks=TASKS, options={"steps": ["a", "b"]}),
    mlapp(tasks=TASKS, options={"name": "weekly", "steps": ["a", "b"], "schedule": "@weekly"}),
    experiment("hourly", schedule="@hourly"),
]
SCHEDULERS = {"batch": "volcano", "jobset": "kueue"}


@pytest.fixture(scope="module", params=TARGETS)
def text(request, tmp_path_factory):
    target = request.param
    keys = {"scheduler": {"kind": SCHEDULERS[target], "defaultQueue": "lab"}} if target in SCHEDULERS else {}
    profile = workflows.profile(tmp_path_factory.mktemp("profile"), target=target, namespace=target, **keys)
    result = compiled(yaml.safe_dump_all(SPECS), profile=profile)
    assert result.ok, result.diagnostics
    return result.text


def lint(objects, folder):
    require("argo")
    path = save(folder / "workflows.yaml", yaml.safe_dump_all(wrappers(objects)))
    return shell("argo", "lint", "--offline", "--no-color", path, check=False)


def test_argo_lints_every_workflow(text, tmp_path):
    done = lint(load(text), tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_linter_would_notice_text_that_was_not_protected(text, tmp_path):
    assert lint(load(text.replace("\\u007b", "{")), tmp_path).returncode == 1


def test_the_server_takes_the_workflows_and_what_they_create(text, cluster):
    assert cluster.rejections(text) == []
    assert cluster.rejections("---\n".join(created_texts(load(text)))) == []


def test_each_condition_is_a_label_selector(text, cluster):
    resources = [task["resource"] for workflow in wrappers(load(text)) for task in tasks_of(workflow).values()]
    for selector in {value for resource in resources for key, value in resource.items() if key.endswith("Condition")}:
        assert cluster.get(f"/api/v1/pods?labelSelector={urllib.parse.quote(selector)}")["items"] == []


def test_the_account_may_do_its_tasks_and_no_more(text, cluster):
    objects = load(text)
    namespace = cluster.namespace(objects[0]["metadata"]["namespace"])
    rights = yaml.safe_dump_all(item for item in objects if item["kind"].startswith("Role"))
    cluster.kubectl("create", "-f", "-", stdin=rights).check_returncode()
    account = "-n", namespace, f"--as=system:serviceaccount:{namespace}:steps"
    tasks = [(task, workflow) for workflow in wrappers(objects) for task in tasks_of(workflow).values()]
    for action in ("create", "get"):
        manifests = (manifest_of(task, workflow) for task, workflow in tasks if task["resource"]["action"] == action)
        done = cluster.kubectl(*account, action, "-f", "-", stdin="---\n".join(manifests))
        assert all("NotFound" in line for line in done.stderr.splitlines() if action == "get" or "Error" in line)
        assert action == "get" or done.returncode == 0, done.stderr
    for request in ("get secrets", "create pods", "list jobs", "delete jobs", "get workflows.argoproj.io/other"):
        assert cluster.kubectl(*account, "auth", "can-i", *request.split()).stdout.startswith("no")
