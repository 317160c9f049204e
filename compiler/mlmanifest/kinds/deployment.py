"""Kubernetes' Deployment, whose replicas each stand alone."""

from collections.abc import Iterable, Sequence

from mlmanifest.documents.data import Json
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds.servers import GeneralServerKind
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.observed import count_at
from mlmanifest.kube.pod_sets import PodPlace, PodSet


class _Deployment(GeneralServerKind):
    name = "Deployment"
    pod_places = (PodPlace(("spec",)),)
    owns_pods_through = ("replicasets.apps",)

    def least_pods(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int:
        return min(pods.pods, 1)

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterable[Finding]:
        """Return nothing, since the API server's rules are all that a Deployment has."""
        return ()

    def peers(self, data: Json) -> None:
        """Return None: its replicas do not meet, but it may be one of several objects that do."""

    def ready_pods(self, status: Json) -> int:
        return count_at(status, "readyReplicas")


DEPLOYMENT = _Deployment()
