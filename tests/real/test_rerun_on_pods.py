"""A sweep is mended by `rerun` and cut by `cancel` on a real kubelet. A driver stands in for Argo Workflows."""

import json
from pathlib import Path

import pytest
import yaml

from harness import load, own, save
from marking import runs, succeeds
from node import PROFILE, kubectl, until
from workflows import Driver, install_crd

# The second training fails the first time, and the one of the value 9 never ends.
TRAIN = "echo train{{n}} >>/data/log; [ {{n}} != 9 ] || sleep 900; [ {{n}} != 2 ] || ! mkdir /data/tried"


class Project:
    def __init__(self, namespace, values):
        self.namespace, self.driver, self.applied = namespace, Driver(namespace), set()
        steps = {"train": {"command": TRAIN}, "eval": {"after": ["train"], "command": "echo eval{{n}} >>/data/log"}}
        keys = {"image": "local/busybox:1", "framework": "none", "mounts": {"/data": {"storage": "default"}}}
        sweep = own(name="s", command=None, sweep={"n": values}, steps=steps, grace="1s", **keys)
        gather = "echo best >>/data/log; sort /data/log"
        best = own(name="best", command=gather, after=[{"job": "eval", "when": "ended"}], **keys)
        save("specs/s.yaml", yaml.safe_dump_all([sweep, best]))
        save(
            "profile.yaml",
            PROFILE | {"namespace": namespace, "target": "batch", "workflows": {"serviceAccount": "steps"}},
        )
        save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "profile": "profile.yaml", "dir": "deploy"}]})
        kubectl("create", "namespace", namespace)
        succeeds("render")

    def sync(self):
        """Create what is new and prune what has gone, as Argo CD and Flux do with objects that are created once."""
        objects = [
            item for path in sorted(Path("deploy").glob("*/*.yaml"), reverse=True) for item in load(path.read_text())
        ]
        wanted = {f"{item['kind']}/{item['metadata']['name']}": item for item in objects}
        if new := [item for name, item in wanted.items() if name not in self.applied]:
            kubectl("create", "-f", "-", stdin=yaml.safe_dump_all(new))
        if gone := self.applied - wanted.keys():
            kubectl("-n", self.namespace, "delete", *gone)
        self.applied = set(wanted)

    def until(self, condition):
        return until(condition, lambda: kubectl("-n", self.namespace, "get", "jobs,workflows,pods,events"))

    def dump(self):
        return save("live.json", kubectl("-n", self.namespace, "get", "jobs,workflows", "-o", "json"))

    def gathered(self):
        return kubectl("-n", self.namespace, "logs", f"job/{runs()['best']}").split()


@pytest.fixture
def started(node, here):
    install_crd()
    projects = []

    def start(*arguments):
        projects.append(project := Project(*arguments))
        project.sync()
        return project

    yield start
    kubectl("delete", "namespaces", *(project.namespace for project in projects), "--wait=false")


def test_only_the_failed_branch_and_the_gathering_step_run_again(started):
    project = started("mended", [1, 2, 3])
    ends = project.until(project.driver.round)
    assert ends == {"best": "Succeeded", "s-eval-n-1": "Succeeded", "s-eval-n-2": "Failed", "s-eval-n-3": "Succeeded"}
    assert project.gathered() == ["best", "eval1", "eval3", "train1", "train2", "train3"]
    succeeds("retire", "s-*-1", "--finished", "--live", project.dump())
    assert json.loads(succeeds("rerun", "--failed", "--live", "live.json", "--format", "json").stdout)["rerun"] == [
        "s-train-n-2"
    ]
    project.sync()
    assert set(project.until(project.driver.round).values()) == {"Succeeded"}
    assert project.gathered() == ["best", "best", "eval1", "eval2", "eval3", "train1", "train2", "train2", "train3"]


def test_a_cancelled_branch_is_killed_and_the_waiting_step_gathers_the_rest(started):
    project = started("cancelled", [1, 9])

    def pods():
        return kubectl("-n", "cancelled", "get", "pods", "-l", "mlmanifest.dev/job=s-train-n-9", "-o", "json")

    project.until(lambda: not project.driver.round() and '"phase": "Running"' in pods())
    succeeds("cancel", "s-train-n-9")
    project.sync()
    assert project.until(project.driver.round) == {"best": "Succeeded", "s-eval-n-1": "Succeeded"}
    assert project.gathered() == ["best", "eval1", "train1", "train9"]
    assert project.until(lambda: not json.loads(pods())["items"])
