"""Steps and schedules on a real kubelet. A small driver stands in for the controller of Argo Workflows."""

import re

import pytest

from harness import own, save
from node import PROFILE, kubectl, remove, started
from workflows import Driver, install_crd

TEXT = "{{workflow.name}} $$ $(HOME) ${HOME}"


def chain(first):
    steps = {
        "one": {"command": first, "retries": 1},
        "two": {"after": ["one"], "command": '{ cat /data/{{steps.one.run}}; echo "$TEXT"; } >/data/{{run.name}}'},
        "three": {"after": ["two"], "command": "cat /data/{{steps.two.run}}"},
    }
    mounts = {"/data": {"storage": "default"}}
    return own(image="local/busybox:1", command=None, framework="none", mounts=mounts, env={"TEXT": TEXT}, steps=steps)


SPECS = {
    "in-order": chain("[ -e /data/tried ] || { touch /data/tried; exit 1; }; echo first >/data/{{run.name}}"),
    "failing": chain("true") | {"env": {"TEXT": ""}},
    "nightly": own(
        image="local/torch:1",
        command="echo tick {{run.name}}; torchrun /app/allreduce.py",
        nodes=2,
        schedule="0 0 29 2 *",
    ),
}


@pytest.fixture(scope="module")
def runs(node, tmp_path_factory):
    install_crd()
    profile = PROFILE | {"workflows": {"serviceAccount": "steps"}}
    runs = started(SPECS, save(tmp_path_factory.mktemp("steps") / "profile.yaml", profile))
    kubectl("-n", "nightly", "create", "job", "job-1", "--from=cronjob/job")
    yield runs
    remove(runs)


def stems(items):
    return [item["metadata"]["labels"]["mlmanifest.dev/job"] for item in items]


def test_a_failing_step_stops_the_rest(runs):
    run = runs["failing"]  # its first step writes no file
    assert run.wait(Driver(run.namespace).round) == {"job-two": "Failed", "job-three": "Failed"}
    assert stems(run.get("jobs")) == ["job-one", "job-two"]


def test_steps_pass_a_file_though_one_was_retried(runs):
    run = runs["in-order"]
    assert run.wait(Driver(run.namespace).round) == {"job-two": "Succeeded", "job-three": "Succeeded"}
    assert stems(run.pods("Failed")) == ["job-one"]
    (last,) = (pod for pod in run.pods("Succeeded") if stems([pod]) == ["job-three"])
    assert run.logs(last) == f"first\n{TEXT}\n"


def test_a_step_goes_with_its_workflow(runs):
    run = runs["in-order"]
    run.wait(Driver(run.namespace).round)
    kubectl("-n", run.namespace, "delete", "workflows", "-l", "mlmanifest.dev/job=job-three")
    assert run.wait(lambda: stems(run.get("jobs")) == ["job-one", "job-two"])


def test_each_tick_of_a_cron_job_completes_its_all_reduce(runs):
    run = runs["nightly"]
    assert run.outcome() == {"Complete"}
    kubectl("-n", run.namespace, "create", "job", "job-2", "--from=cronjob/job")
    assert run.outcome() == {"Complete"}
    said = sorted(re.findall(r"(?m)^(?:tick|done with) .*", run.logs(pod)) for pod in run.pods("Succeeded"))
    assert said == [[f"tick job-{tick}", "done with 22"] for tick in (1, 1, 2, 2)]
