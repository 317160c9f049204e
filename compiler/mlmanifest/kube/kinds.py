"""The job kinds, and where each keeps its pods."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

Json = dict[str, Any]
FieldPath = tuple[str | int, ...]


class Framework(NamedTuple):
    """What Training Operator v1 expects of one of its kinds."""

    kind: str
    replica_specs: str
    container: str | None
    port_name: str | None
    port: int | None
    roles: tuple[str, ...]
    """In rank order."""
    restart: str

    def role_spelt(self, name: str) -> str | None:
        return next((role for role in self.roles if role.lower() == name.lower()), None)


_TF_ROLES = ("Chief", "Master", "Worker", "PS", "Evaluator")
_LED = ("Master", "Worker")
FRAMEWORKS = {
    "tensorflow": Framework("TFJob", "tfReplicaSpecs", "tensorflow", "tfjob-port", 2222, _TF_ROLES, "Never"),
    "pytorch": Framework("PyTorchJob", "pytorchReplicaSpecs", "pytorch", "pytorchjob-port", 23456, _LED, "OnFailure"),
    "xgboost": Framework("XGBoostJob", "xgbReplicaSpecs", "xgboost", "xgboostjob-port", 9999, _LED, "Never"),
    "jax": Framework("JAXJob", "jaxReplicaSpecs", "jax", "jaxjob-port", 6666, ("Worker",), "Never"),
    "paddle": Framework("PaddleJob", "paddleReplicaSpecs", "paddle", "master", 36543, _LED, "OnFailure"),
    "mpi": Framework("MPIJob", "mpiReplicaSpecs", None, None, None, ("Launcher", "Worker"), "Never"),
}
FRAMEWORK_OF_KIND = {framework.kind: name for name, framework in FRAMEWORKS.items()}
JOB_KINDS = (*FRAMEWORK_OF_KIND, "Job", "JobSet", "RayJob", "TrainJob")

NVIDIA_GPU = "nvidia.com/gpu"
_GPU_RESOURCE = re.compile(
    r".*/gpu(\.shared)?|nvidia\.com/mig-.*|amd\.com/.px_nps\d|gpu\.intel\.com/.*|habana\.ai/gaudi"
)


def is_gpu(resource: str) -> bool:
    return "/" in resource and _GPU_RESOURCE.fullmatch(resource) is not None


class PodSet(NamedTuple):
    role: str
    pods: int
    path: FieldPath
    template: Json


def dig(data: Any, *path: str | int) -> Any:
    """The value at `path`, or None where the path leaves the data."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            return None
    return data


def pod_sets(manifest: Json) -> Iterator[PodSet]:
    """The pod templates of an object, each with the number of pods made from it."""

    def found(role: str, path: FieldPath, count_key: str) -> Iterator[PodSet]:
        if isinstance(template := dig(manifest, *path, "template"), dict):
            count = dig(manifest, *path, count_key)
            yield PodSet(role, count if isinstance(count, int) else 1, (*path, "template"), template)

    kind = manifest.get("kind")
    if kind in FRAMEWORK_OF_KIND:
        key = FRAMEWORKS[FRAMEWORK_OF_KIND[kind]].replica_specs
        for role in dig(manifest, "spec", key) or ():
            yield from found(role, ("spec", key, role), "replicas")
    elif kind in ("JobSet", "TrainingRuntime"):
        jobs = ("spec", "replicatedJobs") if kind == "JobSet" else ("spec", "template", "spec", "replicatedJobs")
        for index, job in enumerate(dig(manifest, *jobs) or ()):
            yield from found(dig(job, "name"), (*jobs, index, "template", "spec"), "parallelism")
    elif kind == "RayJob":
        cluster = ("spec", "rayClusterSpec")
        yield from found("head", (*cluster, "headGroupSpec"), "replicas")
        for index, group in enumerate(dig(manifest, *cluster, "workerGroupSpecs") or ()):
            yield from found(dig(group, "groupName"), (*cluster, "workerGroupSpecs", index), "replicas")
    else:
        yield from found("", ("spec",), "parallelism" if kind == "Job" else "replicas")
