"""The pods of a Ray cluster, in whichever kind holds one: where they stand, how many they are, and what they offer."""

import math
import re
from typing import Any

from mlmanifest.documents.data import EACH, FieldPath, Json, dig, paths_to
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds.defaults import with_supplied_volumes
from mlmanifest.kube.kind import greatest
from mlmanifest.kube.pod_sets import PodPlace, PodSet, number_at
from mlmanifest.kube.quantity import amount

_VOLUMES = {"tlsOptions": "ray-tls", "historyServerOptions": "ray-logs"}
_GPU = re.compile(r".*gpu|nvidia\.com/mig-\d+g\.\d+gb", re.I)


def places_in(*cluster: str) -> tuple[PodPlace, PodPlace]:
    """Return the places of the head and of the worker groups, for a cluster at that path."""
    return (
        PodPlace((*cluster, "headGroupSpec"), role=lambda *_: "head"),
        PodPlace(
            (*cluster, "workerGroupSpecs", EACH),
            _workers,
            lambda _, group: str(dig(group, "groupName") or ""),
            number_at("numOfHosts"),
        ),
    )


def _workers(group: Any) -> int:
    asked = max(number_at("replicas", 0)(group), number_at("minReplicas", 0)(group))
    return 0 if dig(group, "suspend") is True else min(asked, number_at("maxReplicas", asked)(group))


def most_cluster_pods(data: Json, template: FieldPath) -> int | Finding | None:
    """Return the most pods of a template of a Ray cluster, in any kind. It is None for a template that is of none."""
    if template[-2:] == ("headGroupSpec", "template") or template[-1:] == ("submitterPodTemplate",):
        return 1
    if template[-3:-2] != ("workerGroupSpecs",):
        return None
    group = dig(data, *template[:-1])
    counts = [group.get("replicas"), group.get("minReplicas")]
    if dig(data, *template[:-3], "enableInTreeAutoscaling"):
        if "maxReplicas" not in group:
            return Finding((), "a worker group scales without limit", "set maxReplicas")
        counts.append(group["maxReplicas"])
    return greatest(*counts) * greatest(1, group.get("numOfHosts"))


def with_ray_volumes(data: Json, cluster: FieldPath, nodes: list[PodSet]) -> Json:
    """Return the object with a stand-in for each volume that KubeRay gives the pods of the cluster at that path."""
    for node in nodes:
        supplied = _supplied_volumes(data, dig(data, *cluster), node)
        data = with_supplied_volumes(data, (*node.path, "spec"), supplied.__contains__)
    return data


def _supplied_volumes(data: Json, cluster: Json, node: PodSet) -> set[str]:
    names = {name for field, name in _VOLUMES.items() if field in cluster}
    names |= {"ray-token"} if dig(cluster, "authOptions", "enableK8sTokenAuth") else set()
    mounts = dig(node.template, "spec", "containers", 0, "volumeMounts")
    has_own_memory = any(dig(mounts, *path) == "/dev/shm" for path in paths_to(mounts, (EACH, "mountPath")))
    if not has_own_memory and dig(data, *node.path[:-1], "rayStartParams", "plasma-directory") is None:
        names.add("shared-mem")
    return names | {"ray-logs"} if cluster.get("enableInTreeAutoscaling") and "headGroupSpec" in node.path else names


def offer(group: Json) -> tuple[float, float]:
    """Return the CPUs and GPUs that Ray believes a pod of this group to have.

    With no word on CPUs, Ray counts those of the node, so they are taken to be endless.
    """
    resources = dig(group, "template", "spec", "containers", 0, "resources") or {}
    stated = {name.lower(): count for name, count in group.get("resources", {}).items()}
    parameters, limits = group.get("rayStartParams", {}), resources.get("limits", {})
    cpus = parameters.get("num-cpus") or stated.get("cpu") or limits.get("cpu") or dig(resources, "requests", "cpu")
    counts = (count for source in (stated, limits) for name, count in source.items() if _GPU.fullmatch(name))
    return math.inf if cpus is None else _count(cpus), _count(parameters.get("num-gpus") or next(counts, "0"))


def _count(text: str) -> float:
    """Return a quantity as a whole number, or infinity if it holds a variable.

    `ray start` runs in a shell, so a parameter may be a variable.
    """
    return math.inf if "$" in text else amount(text).ceiling
