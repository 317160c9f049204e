"""Kubernetes' Deployment, whose replicas each stand alone."""

from collections.abc import Iterable

from mlmanifest.documents.data import Json
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds.servers import GeneralServerKind
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.observed import count_at
from mlmanifest.kube.pod_sets import PodSet


class _Deployment(GeneralServerKind):
    name = "Deployment"
    owns_pods_through = ("replicasets.apps",)

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterable[Finding]:
        """Return nothing, since the API server's rules are all that a Deployment has."""
        return ()

    def ready_pods(self, status: Json) -> int:
        return count_at(status, "readyReplicas")


DEPLOYMENT = _Deployment()
