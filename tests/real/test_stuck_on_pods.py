"""Jobs that cannot start or are killed, as each real controller shows them, and what `status` makes of that.

`tests/dumps` is recorded from these.
"""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

import operators
from gangs import gang, profile
from harness import TARGETS, own, save
from node import Run, apply, kubectl
from recording import record


class Case(NamedTuple):
    keys: dict
    words: str
    """What a pod or an event has once the cause shows."""
    state: str
    reason: str
    line: str
    """A part of the line that is to blame."""
    beside: tuple = ()
    """The objects that its namespace has first."""


def core(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def main(**fields):
    return {"pod": {"spec": {"containers": [{"name": "main", **fields}]}}}


def python(program, **keys):
    return {"nodes": 1, "command": ["python", "-c", program], **keys}


def refused(keys, words, line, *beside):
    return Case(keys, words, "queued", "pods-refused", line, beside)


FILLING = "import time; open('/scratch/a' if {} else '/tmp/a', 'wb').write(b'x' * 2**25); time.sleep(900)"
CHILD = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'b\"x\" * 2**28']); sys.exit(1)"
SCRATCH = {
    "containers": [{"name": "main", "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]}],
    "volumes": [{"name": "scratch", "emptyDir": {"sizeLimit": "5Mi"}}],
}
CLASSLESS = core(
    "PersistentVolumeClaim",
    "classless",
    spec={"storageClassName": "absent", "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1"}}},
)
ON_EVERY_TARGET = {
    "unschedulable": Case(
        {"pod": {"spec": {"nodeSelector": {"absent": "label"}}}}, "Unschedulable", "queued", "unschedulable", "absent:"
    ),
    "image-pull": Case({"image": "local/absent:1"}, "ImagePull", "queued", "image-pull", "image:"),
    "missing-secret": Case(
        {"secrets": {"TOKEN": {"name": "absent"}}}, "CreateContainerConfigError", "queued", "missing-secret", "TOKEN:"
    ),
    "claim-unbound": Case(
        {"mounts": {"/data": {"claim": "absent"}}}, "Unschedulable", "queued", "claim-unbound", "/data:"
    ),
    "pods-refused": refused({}, "violates PodSecurity", ""),
    "out-of-memory": Case(python("b'x' * 2**28"), "OOMKilled", "failed", "out-of-memory", "memory: 90Mi"),
    "raised": Case(
        {"nodes": 3, "command": "torchrun /app/raising.py", "memory": "2Gi"},
        "ValueError",
        "failed",
        "crashed",
        "command:",
    ),
}
ON_BATCH = {
    "start-error": Case({"nodes": 1, "command": ["absent"]}, "StartError", "failed", "cannot-start", "command:"),
    "too-large": Case(main(resources={"requests": {"cpu": 500}}), "Insufficient cpu", "queued", "unschedulable", "500"),
    "gated": Case(
        {"pod": {"spec": {"schedulingGates": [{"name": "example.com/gate"}]}}},
        *("SchedulingGated", "queued", "waiting-for-quota", ""),
    ),
    "never-pull": Case(
        {"image": "local/absent:1", **main(imagePullPolicy="Never")}, "NeverPull", "queued", "image-pull", "image:"
    ),
    "missing-key": Case(
        {"secrets": {"TOKEN": {"name": "hub", "key": "absent"}}},
        *("CreateContainerConfigError", "queued", "missing-secret", "TOKEN:", (core("Secret", "hub"),)),
    ),
    "mounted-secret": Case(
        {"mounts": {"/keys": {"secret": "absent"}}}, "not found", "queued", "missing-secret", "/keys:"
    ),
    "mounted-config": Case({"mounts": {"/c": {"configMap": "absent"}}}, "not found", "queued", "missing-config", "/c:"),
    "no-class": Case(
        {"mounts": {"/data": {"claim": "classless"}}},
        *("ProvisioningFailed", "queued", "claim-unbound", "/data:", (CLASSLESS,)),
    ),
    "no-account": refused({"pod": {"spec": {"serviceAccountName": "absent"}}}, "not found", "serviceAccountName"),
    "must-specify": refused({}, "must specify", "", core("ResourceQuota", "q", spec={"hard": {"limits.cpu": "1"}})),
    "above-range": refused(
        {},
        "maximum memory",
        "memory: 90Mi",
        core("LimitRange", "r", spec={"limits": [{"type": "Container", "max": {"memory": "50Mi"}}]}),
    ),
    "two-of-three": Case(
        {"nodes": 3},
        *('"ready": 2', "running", "pods-refused", "memory: 90Mi"),
        (core("ResourceQuota", "q", spec={"hard": {"limits.memory": "200Mi"}}),),
    ),
    "child-killed": Case(python(CHILD), "OOMKilled", "failed", "out-of-memory", "memory: 90Mi"),
    "full-disk": Case(
        python(FILLING.format(0), **main(resources={"limits": {"ephemeral-storage": "5Mi"}})),
        *("Evicted", "failed", "evicted", "ephemeral-storage: 5Mi"),
    ),
    "full-volume": Case(python(FILLING.format(1), pod={"spec": SCRATCH}), "Evicted", "failed", "evicted", "sizeLimit"),
    "deadline": Case({"deadline": "10s"}, "DeadlineExceeded", "failed", "deadline", "deadline: 10s"),
    "retrying": Case(python("raise SystemExit(3)", retries=20), '"exitCode": 3', "running", "restarting", "command:"),
    "server": Case(
        python("raise SystemExit(3)", nodes=None, serve={"port": 80}),
        "CrashLoopBackOff",
        "queued",
        "crashed",
        "command:",
    ),
}
RESTARTING = ("retrying", "server")


def started(cases, target, folder):
    save(folder / "team.yaml", own("Defaults", memory="90Mi", grace="1s", ignore=["MLM242"]))
    usual, runs = {"extends": "team.yaml", "nodes": 2, "mounts": None, "command": ["sleep", "900"]}, {}
    for name, case in cases.items():
        labels = {"pod-security.kubernetes.io/enforce": "restricted"} if name == "pods-refused" else {}
        spec = save(folder / f"{name}.yaml", gang(**usual | case.keys))
        runs[name] = run = Run(f"stuck-{target}-{name}", spec, profile(folder), target, labels)
        if case.beside:
            kubectl("create", "namespace", run.namespace)
            kubectl("-n", run.namespace, "create", "-f", "-", stdin="".join(map(json.dumps, case.beside)))
    apply(runs.values())
    yield runs
    kubectl("delete", "namespaces", *(run.namespace for run in runs.values()), "--wait=false")


@pytest.fixture(scope="module", params=TARGETS)
def runs(request, node, tmp_path_factory):
    operators.need(*operators.FOR_TARGET[request.param])
    yield from started(ON_EVERY_TARGET, request.param, tmp_path_factory.mktemp("stuck"))


@pytest.fixture(scope="module")
def batch_runs(node, tmp_path_factory):
    yield from started(ON_BATCH, "batch", tmp_path_factory.mktemp("stuck"))


@pytest.mark.parametrize("name", ON_EVERY_TARGET)
def test_each_controller_shows_the_reason(name, runs):
    check(name, ON_EVERY_TARGET[name], runs[name])


@pytest.mark.parametrize("name", ON_BATCH)
def test_the_rarer_causes_have_their_reason(name, batch_runs):
    check(name, ON_BATCH[name], batch_runs[name])


def check(name, case, run):
    run.wait(lambda: case.words in json.dumps(run.get("pods,jobs,events")))
    if case.state == "failed":
        assert run.outcome() == {"Failed"}
    # For a moment, each new attempt looks well.
    row = run.wait(lambda: (found := run.status()) and (found["reason"] or name not in RESTARTING) and found)
    assert (row["reason"], row["needsPerson"]) == (case.reason, name not in ("gated", "retrying")), row
    assert row["state"] == case.state or name in RESTARTING, row
    assert case.line in Path(row["file"]).read_text().splitlines()[row["line"] - 1], row
    assert Path(row["file"]).name == ("team.yaml" if "90Mi" in case.line else f"{name}.yaml"), row
    if name == "raised":
        assert (row["rank"], row["exitCode"], row["node"]) == (1, 1, run.get("nodes")[0]["metadata"]["name"]), row
        assert "ValueError: the loss is not a number" in row["lastWords"], row
    if name not in RESTARTING:
        record(run, case.state, name)
