"""KubeRay's rules for a Ray cluster, in whichever kind holds one."""

import math
from collections.abc import Iterator

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import FieldPath, Json, dig
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.frameworks.ray import lacks_token, release
from mlmanifest.kinds.ray.pasted_values import start_findings
from mlmanifest.kinds.ray.versions import version_findings
from mlmanifest.kube.names import is_label_value, is_qualified_name, is_subdomain
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.validation.rules import behind_gate, between, one_of, refusals, repeated

MANAGERS = one_of("ray.io/kuberay-operator", "kueue.x-k8s.io/multikueue")
_HEAD_PARAMETERS = ("headGroupSpec", "rayStartParams")
_HEAD_ENV = ("headGroupSpec", "template", "spec", "containers", 0, "env")
_FIELDS = {"managedBy": MANAGERS, "autoscalerOptions.idleTimeoutSeconds": between(0)}
_GROUP_FIELDS = dict.fromkeys(("minReplicas", "maxReplicas", "idleTimeoutSeconds"), between(0))
_GATES = {
    "networkPolicy": "RayClusterNetworkPolicy",
    "tlsOptions": "RayClusterMTLS",
    "historyServerOptions": "RayClusterHistoryServer",
}
_FAULT_TOLERANCE = "gcsFaultToleranceOptions"
_IS_TOLERANT, _STORAGE_NAMESPACE = "ray.io/ft-enabled", "ray.io/external-storage-namespace"
_SECOND_AUTOSCALER = "RAY_enable_autoscaler_v2"


def findings(data: Json, at: FieldPath, nodes: list[PodSet]) -> Iterator[Finding]:
    """Yield what KubeRay refuses, and what Ray could not start with, in the cluster at that path of an object."""
    if (cluster := dig(data, *at)) is None:
        return
    notes = dig(data, "metadata", "annotations") or {}
    of_cluster = (*refusals(cluster, _FIELDS), *_features(cluster), *_autoscaler(cluster), *_redis(cluster, notes))
    yield from (found.under(*at) for found in of_cluster)
    for key in (_IS_TOLERANT, _STORAGE_NAMESPACE):
        if notes.get(key) and _FAULT_TOLERANCE in cluster:
            yield refusal(("metadata", "annotations", key), f"{_FAULT_TOLERANCE} replaces it", "remove it")
    for node in nodes:
        group = dig(data, *node.holder)
        yield from (found.under(*node.holder) for found in (*_group(group, cluster), *start_findings(group)))
    yield from version_findings(nodes)
    groups = cluster.get("workerGroupSpecs", ())
    for index, group in enumerate(groups):
        yield from (found.under(*at, "workerGroupSpecs", index) for found in _workers(group, cluster))
    for index, name in repeated(group["groupName"] for group in groups):
        path = (*at, "workerGroupSpecs", index, "groupName")
        yield refusal(path, f"two groups are called '{name}'", "rename one of them")


def owned_cluster_findings(data: Json, at: FieldPath) -> Iterator[Finding]:
    """Yield what KubeRay takes only in a cluster that stands by itself, and not in that of a job or a service."""
    cluster, owner = dig(data, *at), data["kind"]
    if dig(cluster, "upgradeStrategy", "type"):
        yield refusal((*at, "upgradeStrategy"), f"the cluster of a {owner} is never upgraded", "remove it")
    if dig(cluster, "authOptions", "enableK8sTokenAuth"):
        yield refusal((*at, "authOptions", "enableK8sTokenAuth"), f"KubeRay refuses this in a {owner}", "remove it")


def _variable(cluster: Json, name: str, env: FieldPath = _HEAD_ENV) -> FieldPath | None:
    return next(((*env, index) for index, item in enumerate(dig(cluster, *env) or ()) if item["name"] == name), None)


def _asks_for_v2_by_variable(cluster: Json) -> bool:
    path = _variable(cluster, _SECOND_AUTOSCALER)
    return path is not None and dig(cluster, *path, "value") in ("1", "true")


def _features(cluster: Json) -> Iterator[Finding]:
    yield from (behind_gate((field,), "KubeRay", gate) for field, gate in _GATES.items() if field in cluster)
    if dig(cluster, "authOptions", "mode") == "token" and release(cluster.get("rayVersion", "")) < (2, 52):
        yield refusal(("authOptions", "mode"), "a token needs a rayVersion of 2.52 or newer", "set rayVersion")
    head = dig(cluster, *_HEAD_ENV[:-1]) or {}
    if "authOptions" not in cluster and "envFrom" not in head and lacks_token(cluster.get("rayVersion"), head):
        message = "from 2.61, Ray does not start without a token, unless the image has one or turns that off"
        yield Finding(
            ("rayVersion",), message, "add authOptions: {mode: token}, for which KubeRay makes one", Code.RAY_TOKEN
        )


def _autoscaler(cluster: Json) -> Iterator[Finding]:
    if path := _variable(cluster, _SECOND_AUTOSCALER):
        if not cluster.get("enableInTreeAutoscaling"):
            if _asks_for_v2_by_variable(cluster):
                yield refusal(path, "the cluster has no autoscaler", "set enableInTreeAutoscaling: true, or remove it")
        elif dig(cluster, "autoscalerOptions", "version"):
            yield refusal(path, "autoscalerOptions.version replaces it", "remove it")
    if path := _variable(cluster, "KUBERAY_GEN_AUTOSCALER_START_CMD", ("autoscalerOptions", "env")):
        yield refusal(path, "KubeRay sets this variable", "remove it")


def _redis(cluster: Json, notes: Json) -> Iterator[Finding]:
    options = cluster.get(_FAULT_TOLERANCE)
    replaced = {"REDIS_USERNAME": "redisUsername", "redis-username": "redisUsername"}
    if options is not None:
        replaced |= {"REDIS_PASSWORD": "redisPassword", "redis-password": "redisPassword"}
    if options is not None or notes.get(_IS_TOLERANT, "").lower() != "true":
        replaced["RAY_REDIS_ADDRESS"] = "redisAddress"
    for name, field in replaced.items():
        parameter = (*_HEAD_PARAMETERS, name)
        if path := parameter if dig(cluster, *parameter) else _variable(cluster, name):
            yield refusal(path, "KubeRay refuses this on the head", f"set {_FAULT_TOLERANCE}.{field} instead")
    if dig(options, "backend") == "rocksdb":
        yield behind_gate((_FAULT_TOLERANCE, "backend"), "KubeRay", "GCSFaultToleranceEmbeddedStorage")
    elif dig(options, "storage") is not None:
        yield refusal((_FAULT_TOLERANCE, "storage"), "only the backend rocksdb has storage", "remove it")


def _group(group: Json, cluster: Json) -> Iterator[Finding]:
    parameters = group.get("rayStartParams", {})
    if group.get("resources"):
        for key in filter(parameters.get, ("num-cpus", "num-gpus", "memory", "resources")):
            yield refusal(("rayStartParams", key), "it and the group's resources exclude each other", "keep one")
    if "labels" in parameters:
        yield refusal(("rayStartParams", "labels"), "KubeRay refuses labels here", "put labels beside rayStartParams")
    for key, value in group.get("labels", {}).items():
        if not (is_qualified_name(key) and is_label_value(value)):
            yield refusal(("labels", key), "it must be a valid Kubernetes label", "use letters, digits and inner - _ .")
    policy = ("template", "spec", "restartPolicy")
    is_v2 = cluster.get("enableInTreeAutoscaling") and dig(cluster, "autoscalerOptions", "version") == "v2"
    if is_v2 and dig(group, *policy) not in (None, "Never"):
        yield refusal(policy, "under the autoscaler v2 a pod cannot restart", "write Never, or remove it")


def _workers(group: Json, cluster: Json) -> Iterator[Finding]:
    yield from refusals(group, _GROUP_FIELDS)
    name, most = group["groupName"], group.get("maxReplicas", math.inf)
    if not (is_label_value(name) and is_subdomain(name.lower())):
        yield refusal(
            ("groupName",), f"'{name[:80]}' cannot be part of a pod's name", "use letters, digits and hyphens"
        )
    if group.get("minReplicas", 0) > most:
        yield refusal(("minReplicas",), f"it is above maxReplicas, {most}", "lower it")
    elif group.get("replicas", 0) > most:
        yield Finding(
            ("replicas",), f"KubeRay starts only maxReplicas, {most}", "make them agree", Code.FIELD_OVERRULED
        )
    if group.get("suspend") and cluster.get("enableInTreeAutoscaling"):
        yield refusal(("suspend",), "a group of a cluster that autoscales cannot be suspended", "remove it")
    if dig(cluster, "autoscalerOptions", "version") != "v2" and not _asks_for_v2_by_variable(cluster):
        is_set = {"idleTimeoutSeconds": "idleTimeoutSeconds" in group, "priority": group.get("priority")}
        for field in filter(is_set.get, is_set):
            yield refusal((field,), "it needs the autoscaler v2", "set autoscalerOptions.version: v2, or remove it")
    if group.get("priority") and release(cluster.get("rayVersion", "")) < (2, 56):
        yield refusal(("priority",), "it needs a rayVersion of 2.56 or newer", "set rayVersion, or remove it")
