"""The kinds that need no rules but the API server's. Code that is about one of them may ask for it by its constant."""

from collections.abc import Sequence

from mlmanifest.documents.data import Json
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.observed import count_at
from mlmanifest.kube.pod_sets import PodPlace, PodSet


class PlainKind(Kind):
    def __init__(self, name: str, api_version: str, *, comes_first: bool = False) -> None:
        self.name, self.api_version, self.comes_first = name, api_version, comes_first


class _Rights(PlainKind):
    has_schema = False


class _Deployment(PlainKind):
    lifetime = "service"
    pod_places = (PodPlace(("spec",)),)
    owns_pods_through = ("replicasets.apps",)

    def least_pods(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int:
        return min(pods.pods, 1)

    def ready_pods(self, status: Json) -> int:
        return count_at(status, "readyReplicas")


class _Autoscaler(PlainKind):
    sizes_others = True


class _Claim(PlainKind):
    holds_data = True


RIGHTS = tuple(_Rights(name, "rbac.authorization.k8s.io/v1", comes_first=True) for name in ("Role", "RoleBinding"))
DEPLOYMENT = _Deployment("Deployment", "apps/v1")
AUTOSCALER = _Autoscaler("HorizontalPodAutoscaler", "autoscaling/v2")
CONFIG_MAP = PlainKind("ConfigMap", "v1", comes_first=True)
CLAIM = _Claim("PersistentVolumeClaim", "v1")
SERVICE = PlainKind("Service", "v1")
KINDS = (*RIGHTS, DEPLOYMENT, AUTOSCALER, CONFIG_MAP, CLAIM, SERVICE)
