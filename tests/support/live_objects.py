"""Pods, events and Workloads as a cluster would show them for a project's jobs, and `status` over them."""

import json
from pathlib import Path

from dumps import listed
from harness import cli, load, save

NOON = "2026-05-01T12:00:00Z"


def at(minute, second=0):
    return f"2026-05-01T12:{minute:02}:{second:02}Z"


def project(target="batch", profile=None, **specs):
    """Render these specs, and return their objects as the API server has them before any controller has."""
    save("cluster.yaml", {"target": target} | (profile or {}))
    output = {"paths": ["specs"], "dir": "deploy", "profile": "cluster.yaml", "namespace": "lab"}
    save("mlmanifest.yaml", {"outputs": [output]})
    for name, spec in specs.items():
        save(f"specs/{name}.yaml", spec)
    result = cli("render")
    assert result.exit_code == 0, result.stderr
    objects = [item for path in sorted(Path("deploy").glob("*/*.yaml")) for item in load(path.read_text())]
    return [created(item) for item in objects if item["kind"] not in ("Service", "ConfigMap")]


def created(item, owner=None):
    metadata = {"namespace": "lab", "creationTimestamp": NOON, "uid": f"{item['kind']}-{item['metadata']['name']}"}
    if owner:
        metadata["ownerReferences"] = [
            {"kind": owner["kind"], **{key: owner["metadata"][key] for key in ("name", "uid")}}
        ]
    return item | {"metadata": metadata | item["metadata"]}


def holding(*names, **fields):
    return {"conditions": [{"type": name, "status": "True", "lastTransitionTime": at(30), **fields} for name in names]}


def failed(job, reason="BackoffLimitExceeded"):
    return job | {"status": holding("Failed", reason=reason)}


def pod(job, rank=0, *, state=None, attempt=0, metadata=None, **status):
    """A pod of a Job or a Deployment, which is at work unless `state` is that of its main container."""
    template, name = job["spec"]["template"], f"{job['metadata']['name']}-{rank}-{attempt}"
    labels = template["metadata"]["labels"] | {"batch.kubernetes.io/job-completion-index": str(rank)}
    notes = {"batch.kubernetes.io/job-index-failure-count": str(attempt)}
    main = {"name": template["spec"]["containers"][0]["name"], "state": state or {"running": {}}}
    phase = "Running" if state is None else "Failed" if "terminated" in state else "Pending"
    usual = {"phase": phase, "containerStatuses": [main], **({} if state else holding("Ready"))}
    data = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels, "annotations": notes, **(metadata or {})},
        "spec": template["spec"] | {"nodeName": f"node-{rank}"},
        "status": usual | status,
    }
    return created(data, job)


def ended(status=1, words="", reason="Error", second=0):
    return {"terminated": {"exitCode": status, "reason": reason, "message": words, "finishedAt": at(29, second)}}


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def event(about, reason, message):
    involved = {"kind": about["kind"], **{key: about["metadata"][key] for key in ("name", "namespace", "uid")}}
    fields = {"involvedObject": involved, "reason": reason, "message": message, "type": "Warning", "eventTime": at(20)}
    return created(
        {"apiVersion": "v1", "kind": "Event", "metadata": {"name": f"{involved['name']}.{reason}"}, **fields}
    )


def admission(job, api_version, kind, **fields):
    return created({"apiVersion": api_version, "kind": kind, "metadata": {"name": "admission"}, **fields}, job)


def status(items, *arguments):
    return cli("status", "--live=-", *arguments, stdin=json.dumps(listed(items)))


def rows(items, *arguments):
    return json.loads(status(items, "--format=json", *arguments).stdout)["runs"]


def blamed(row):
    """The file and the line that a row points at."""
    return row["file"], Path(row["file"]).read_text().splitlines()[row["line"] - 1].strip()
