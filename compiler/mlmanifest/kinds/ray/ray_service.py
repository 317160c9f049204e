"""KubeRay's RayService: a Ray cluster with the applications of Ray Serve on it."""

from collections.abc import Iterator
from math import inf, prod
from typing import Any

from mlmanifest.diagnostics import Code, InputError, Source
from mlmanifest.documents.data import EACH, Json, dig, paths_to
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.documents.kubectl_types import as_kubectl_reads
from mlmanifest.documents.yaml_reader import read_yaml
from mlmanifest.kinds.ray import cluster_rules
from mlmanifest.kinds.ray.cluster_pods import most_cluster_pods, offer
from mlmanifest.kinds.ray.ray_cluster import RayClusterKind
from mlmanifest.kinds.ray.versions import pinned_findings
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.validation.rules import one_of, refusals

_APPLICATIONS = ("spec", "serveConfigV2")
_FIELDS = {
    "managedBy": cluster_rules.MANAGERS,
    "upgradeStrategy.type": one_of("NewCluster", "NewClusterWithIncrementalUpgrade", "None"),
}


class _RayService(RayClusterKind):
    name, cluster, longest_name = "RayService", ("spec", "rayClusterConfig"), 47

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        yield from super().findings(data, pods, devices)
        yield from cluster_rules.owned_cluster_findings(data, self.cluster)
        yield from (found.under("spec") for found in refusals(data["spec"], _FIELDS))
        if dig(data, *(name := (*self.cluster, "headGroupSpec", "headService", "metadata", "name"))):
            yield refusal(name, "KubeRay names the head's Service of a RayService itself", "remove it")
        yield from (found.under(*_APPLICATIONS) for found in _application_findings(data, pods))


def _application_findings(data: Json, nodes: list[PodSet]) -> Iterator[Finding]:
    """Yield what keeps the applications, which are YAML in a text field, from ever starting on this cluster."""
    try:
        documents = read_yaml(Source("", dig(data, *_APPLICATIONS) or ""), is_generated=True)
    except InputError as error:
        if error.code is Code.SYNTAX:
            yield refusal((), "its text is not valid YAML", "check its indentation and its quotes")
        return
    settings = as_kubectl_reads(documents[0][0]) if documents else None
    offers = [offer(dig(data, *node.holder)) for node in nodes]
    groups = [(most_cluster_pods(data, node.path), gpus) for node, (_, gpus) in zip(nodes, offers, strict=True)]
    most_gpus = sum(each * (pods if isinstance(pods, int) else inf) for pods, each in groups if each)
    for application in (dig(settings, *path) for path in paths_to(settings, ("applications", EACH))):
        yield from pinned_findings(dig(application, "runtime_env"), nodes)
        yield from _engine_findings(application, most_gpus)
        for deployment in (dig(application, *path) for path in paths_to(application, ("deployments", EACH))):
            wanted = (dig(deployment, "ray_actor_options", key) for key in ("num_cpus", "num_gpus"))
            cpus, gpus = (count if isinstance(count, int | float) else 0 for count in wanted)
            if offers and not any(cpus <= own_cpus and gpus <= own_gpus for own_cpus, own_gpus in offers):
                message = (
                    f"a replica of {dig(deployment, 'name')} reserves {cpus} CPUs and {gpus} GPUs, "
                    "which no one pod has, so it never starts"
                )
                fix = "lower its ray_actor_options, or give a worker group that much"
                yield Finding((), message, fix, Code.BEYOND_RAY_CLUSTER)


def _engine_findings(application: Any, gpus: float) -> Iterator[Finding]:
    """Yield each model of Ray Serve LLM that takes more than `gpus`, the most that the cluster can grow to."""
    for path in paths_to(application, ("args", "llm_configs", EACH, "engine_kwargs")):
        sizes = (dig(application, *path, f"{way}_parallel_size") for way in ("tensor", "pipeline"))
        if 0 < gpus < (needed := prod(size for size in sizes if isinstance(size, int))):
            message = f"a model takes {needed} GPUs by its parallel sizes, and the cluster has at most {gpus:g}"
            yield Finding((), f"{message}, so it never starts", "lower them, or add workers", Code.BEYOND_RAY_CLUSTER)


RAY_SERVICE = _RayService()
