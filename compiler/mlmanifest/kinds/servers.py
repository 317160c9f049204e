"""The base of the kinds whose pods stay, and which are checked but are never specs."""

from collections.abc import Sequence

from mlmanifest.documents.data import Json, dig, entries, texts_in
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.gpus import selects_gpu_nodes
from mlmanifest.kube.kind import WorkloadKind
from mlmanifest.kube.pod_sets import PodPlace, PodSet


class ServerKind(WorkloadKind):
    """A kind whose controller replaces its pods for ever. In a project, such an object only passes through."""

    lifetime, can_be_spec = "service", False

    def is_serving(self, data: Json, pods: PodSet) -> bool:
        return True

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> None:
        """Return nothing, since a lost pod is replaced."""

    def within_tier(self, tier: int | None) -> Finding:
        return Finding((), f"a {self.name} cannot pass a tier to Volcano", "use a pod affinity")

    def state(self, status: Json) -> None:
        """Return nothing, since a server is no run."""


class GeneralServerKind(ServerKind):
    """A kind of Kubernetes' own, which runs all sorts of programs. Only those on accelerators are ML work."""

    api_version = "apps/v1"
    takes_repeated_variables = True
    pod_places = (PodPlace(("spec",)),)

    def least_pods(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int:
        return min(pods.pods, 1)

    def peers(self, data: Json) -> None:
        """Return None, since only its command shows whether its pods meet each other, or those of other objects."""

    def is_worth_checking(self, data: Json, devices: Devices) -> bool:
        """Return whether its pods ask for accelerators, or were meant to: by their nodes, or in the wrong field."""
        for spec in (dig(pods.template, "spec") for pods in self.pod_sets(data)):
            keys = (str(path[-1]) for path, _ in texts_in(dig(spec, "containers")) if path)
            labels = entries(dig(spec, "nodeSelector"))
            is_on_gpu_nodes = any(selects_gpu_nodes(str(key), str(value)) for key, value in labels)
            if devices.are_named_in(spec) or is_on_gpu_nodes or any(map(devices.is_accelerator, keys)):
                return True
        return False
