"""A small job of each kind that can be adopted."""

import copy
import json

from harness import complaints

IMAGE = "example.com/train:1"
QUEUED = {"metadata.labels": {"kueue.x-k8s.io/queue-name": "gpu"}}


def pod(name="train", gpus=1, restart="Never", **container):
    resources = {"limits": {"cpu": 2, "memory": "4096Mi", **({"nvidia.com/gpu": gpus} if gpus else {})}}
    main = {"name": name, "image": IMAGE, "command": ["python", "train.py"], "resources": resources} | container
    return {"spec": {"containers": [main], **({"restartPolicy": restart} if restart else {})}}


def _object(api_version, kind, spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "fit"}, "spec": spec}


def _replicated(name, pods, template, **metadata):
    spec = {"parallelism": pods, "completions": pods, "template": template}
    return {"name": name, "template": {"spec": spec, **({"metadata": metadata} if metadata else {})}}


_TRAINER = "trainer.kubeflow.org/v1alpha1"
_JOBS = {
    "Job": _object("batch/v1", "Job", {"template": pod()}),
    "CronJob": _object(
        "batch/v1",
        "CronJob",
        {"schedule": "0 2 * * *", "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": {"template": pod()}}},
    ),
    "JobSet": _object(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        {"replicatedJobs": [_replicated("workers", 2, pod(restart=None)) | {"replicas": 3}]},
    ),
    "TrainJob": _object(
        _TRAINER,
        "TrainJob",
        {
            "runtimeRef": {"name": "torch"},
            "trainer": {
                "numNodes": 4,
                "image": IMAGE,
                "command": ["torchrun", "train.py"],
                "resourcesPerNode": {"limits": {"nvidia.com/gpu": 2, "cpu": "2000m"}},
            },
        },
    ),
    "RayJob": _object(
        "ray.io/v1",
        "RayJob",
        {
            "entrypoint": "python train.py",
            "shutdownAfterJobFinishes": True,
            "rayClusterSpec": {
                "headGroupSpec": {"rayStartParams": {}, "template": pod("head", 0, None, command=None)},
                "workerGroupSpecs": [
                    {"groupName": "gpu", "replicas": 2, "numOfHosts": 2, "template": pod(restart=None, command=None)}
                ],
            },
        },
    ),
    "MPIJob": _object(
        "kubeflow.org/v2beta1",
        "MPIJob",
        {
            "runPolicy": {"cleanPodPolicy": "Running"},
            "mpiReplicaSpecs": {
                "Launcher": {"replicas": 1, "template": pod(gpus=0, restart=None, command=["mpirun", "./train"])},
                "Worker": {"replicas": 2, "template": pod(restart=None, command=None)},
            },
        },
    ),
    "VolcanoJob": _object(
        "batch.volcano.sh/v1alpha1", "Job", {"tasks": [{"name": "workers", "replicas": 3, "template": pod()}]}
    ),
    "LeaderWorkerSet": _object(
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        {
            "replicas": 2,
            "leaderWorkerTemplate": {
                "size": 3,
                "leaderTemplate": pod(restart=None),
                "workerTemplate": pod(restart=None),
            },
        },
    ),
}
SIZES = {
    "Job": (1, 1),
    "CronJob": (1, 1),
    "JobSet": (6, 6),
    "TrainJob": (4, 8),
    "RayJob": (5, 4),
    "MPIJob": (3, 2),
    "VolcanoJob": (3, 3),
}
EVERY_KIND = list(_JOBS)
KINDS = list(SIZES)
"""The kinds whose objects are runs, or start them."""


def _without_nulls(node):
    if isinstance(node, dict):
        return {key: _without_nulls(value) for key, value in node.items() if value is not None}
    return list(map(_without_nulls, node)) if isinstance(node, list) else node


def job(kind, spec=None, **options):
    data = _without_nulls(copy.deepcopy(_JOBS[kind]))
    data["spec"] = _without_nulls(data["spec"] | (spec or {}))
    return data | ({"x-mlmanifest": options} if options else {})


def job_asking(limits, selector=None, **fields):
    """A Job that chooses its own nodes. `fields` are of its pod."""
    spec = job("Job", shm="1Gi")
    pod = spec["spec"]["template"]["spec"]
    pod["containers"][0]["resources"] = {"limits": limits}
    pod |= {"nodeSelector": selector or {}, **fields}
    return spec


def runtime(kind="ClusterTrainingRuntime", policy=None, **container):
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}
    jobs = [_replicated("node", 1, pod("node", restart=None, **container), labels=labels)]
    spec = {"mlPolicy": policy or {"numNodes": 2, "torch": {}}, "template": {"spec": {"replicatedJobs": jobs}}}
    return _without_nulls(_object(_TRAINER, kind, spec)) | {"metadata": {"name": "torch"}}


def changed(data, changes):
    """A copy with a value at each dotted path. None removes it."""
    data = json.loads(json.dumps(data))
    for path, value in changes.items():
        *steps, last = (int(step) if step.isdecimal() else step for step in path.split("."))
        holder = data
        for step in steps:
            holder = holder[step] if isinstance(step, int) else holder.setdefault(step, {})
        holder[last] = copy.deepcopy(value)
    return _without_nulls(data)


def verdicts(right, change, words):
    """The complaints about a job, and the severities of those with `words` once it is changed."""
    found = complaints(changed(right, change))
    return complaints(right), {item.severity for item in found if words in item.message} or found
