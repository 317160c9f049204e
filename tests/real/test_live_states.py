"""Kubernetes' own Job controller writes the statuses, and kubectl the dump. The test stands in for the kubelet."""

import json
import shlex

import pytest

from control_plane import wait_for
from dumps import states
from harness import cli, experiment, require, save

ONE_POD = {"Master": {"replicas": 1, "resources": "cpu=1,memory=1Gi,gpu=1"}}
PODS = {
    "c-running": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    "d-finished": {"phase": "Succeeded"},
    "e-failed": {"phase": "Failed"},
}


@pytest.fixture
def controlled(cluster):
    require("kube-controller-manager")
    cluster.plane.spawn_controller("kube-controller-manager", "--controllers=job")
    yield cluster
    cluster.plane.processes[-1].terminate()


def test_the_states_of_real_jobs(controlled, here):
    def kubectl(*arguments):
        done = controlled.kubectl(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    namespace = controlled.namespace("live-states")
    save(
        "mlmanifest.yaml",
        {"outputs": [{"paths": ["specs"], "dir": "deploy", "target": "batch", "namespace": namespace}]},
    )
    names = ["a-pending", "b-suspended", *PODS]
    for name in [*names, "f-absent"]:
        save(f"specs/{name}.yaml", experiment(name, roles=ONE_POD, retries=0))
    assert cli("render").exit_code == 0
    kubectl("apply", *(f"--filename=deploy/jobs/{name}.yaml" for name in names))

    def found(kind, name):
        return kubectl("get", kind, "-n", namespace, "-l", f"mlmanifest.dev/job={name}", "-o", "name").strip()

    kubectl("patch", "-n", namespace, found("jobs", "b-suspended"), "-p", '{"spec": {"suspend": true}}')
    for name, status in PODS.items():
        pod = wait_for(lambda name=name: found("pods", name), f"the pod of {name}")
        kubectl("patch", "-n", namespace, pod, "--subresource=status", "-p", json.dumps({"status": status}))
    command = json.loads(cli("plan", "--format", "json").stdout)["dumpCommands"]["deploy"]
    arguments = shlex.split(command.partition(" > ")[0])[1:]
    expected = ["queued", "queued", "running", "finished", "failed", "absent"]
    wait_for(lambda: states(save("live.json", kubectl(*arguments))) == expected, "the Job controller")
    assert states(save("live.yaml", kubectl(*arguments[:-1], "yaml"))) == expected
    assert json.loads(cli("retire", "--finished", "--live", "live.yaml", "--format", "json").stdout)["retired"] == [
        "d-finished"
    ]
