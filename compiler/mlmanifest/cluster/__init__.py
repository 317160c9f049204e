"""A cluster as its profile describes it: its GPU types, pools and queues. The profile is typed here, once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.data import dig
from mlmanifest.documents.nodes import Map, located
from mlmanifest.kube.gpus import NVIDIA_GPU, is_gpu
from mlmanifest.kube.queueing import VOLCANO
from mlmanifest.model.nodes import NodeGroup
from mlmanifest.model.pod import Pod
from mlmanifest.model.profile import Profile


class Queues(NamedTuple):
    """What a profile says of its scheduler. A list is None where the profile does not give it."""

    scheduler: str | None = None
    names: Sequence[str] | None = None
    default: str | None = None
    priorities: Sequence[str] | None = None
    namespaces: Sequence[str] | None = None
    """The namespaces that have these queues."""
    topology: str | None = None
    """The scheduler's own object that lists the levels of the network."""
    features: Sequence[str] | None = None
    """Kueue's integrations or Volcano's plugins."""


class Cluster:
    """The nodes and the queues of one cluster."""

    def __init__(self, profile: Profile) -> None:
        values, described = profile.values, profile.values.child("scheduler")
        self.name, self.devices = profile.name, profile.devices
        self.gpu_types = {name: NodeGroup.of(name, entry) for name, entry in values["gpus"].items()}
        self.pools = {name: NodeGroup.of(name, entry) for name, entry in values.child("nodePools").items()}
        self.spot = NodeGroup.of("spot", values.child("spot"))
        self.any_node = _of_size(profile.name, values, "node")
        """The largest node of the cluster, if the profile gives it."""
        self.untainted_node = _of_size("untaintedNode", values, "untaintedNode")
        self.lists_all_gpus, self.has_no_gpus = profile.lists_all_gpus, profile.has_no_gpus
        self.lists_all_pools = bool(values.get("allNodesInPools"))
        self.has_fixed_size = bool(values.get("fixedSize"))
        self.currency: str = values.get("currency", "")
        self.counts_gpus = any(entry.keys() & {"total", "price", "spotPrice"} for entry in values["gpus"].values())
        """Whether the profile says of some GPU type how many there are, or what they cost."""
        keys = ("kind", "queues", "defaultQueue", "priorities", "namespaces", "topology")
        self.queues = Queues(*map(described.get, keys))._replace(
            features=described.get("plugins" if described.get("kind") == VOLCANO else "integrations")
        )
        default: str = values["defaultGpu"]
        self._by_default = [
            self.gpu_types[name]
            for name in dict.fromkeys((default, *self.gpu_types))
            if name in self.gpu_types and (name == default or name not in profile.named_gpus)
        ]
        """The types that a pod can get without naming one, the default first."""

    def resource_asked(self, pod: Pod, among: Iterable[NodeGroup] | None = None) -> str | None:
        """Return the resource by which a pod asks for GPUs: a well-known one, or that of one of these types."""
        offered = {group.resource for group in (self.gpu_types.values() if among is None else among)}
        for container in pod.containers:
            for name, count in (dig(container, "resources", "limits") or {}).items():
                if "/" in name and count != "0" and (name in offered or is_gpu(name)):
                    return str(name)
        return None

    def offering(self, resource: str | None) -> list[NodeGroup]:
        """Return the GPU types that a pod asks for by this resource."""
        return [group for group in self.gpu_types.values() if group.resource == resource]

    def most_of(self, resource: str) -> int | None:
        """Return a number of these devices that the cluster does not exceed, if the profile gives one."""
        types = self.offering(resource)
        if any_model := [group.total for group in types if group.is_any_model and group.total is not None]:
            return sum(any_model)
        totals = [group.total for group in types if group.total is not None]
        return sum(totals) if self.lists_all_gpus and 0 < len(totals) == len(types) else None

    def gpu_type_for(self, pod: Pod, name: str | None) -> NodeGroup | None:
        """Return the type of that name, or else the default one. A pod that asks for no GPU gets none."""
        named = [self.gpu_types[name]] if name else []
        if (resource := self.resource_asked(pod, [*named, *self._by_default])) is None:
            return None
        return named[0] if named else self.default_type(resource, pod.layers[0].at)

    def default_type(self, resource: str, at: Position) -> NodeGroup:
        """Return the type for a pod that names none. An unlisted resource is taken to taint its nodes by its name."""
        for group in self._by_default:
            if resource in (NVIDIA_GPU, group.resource):
                return group
        tolerations = [{"key": resource, "operator": "Exists", "effect": "NoSchedule"}]
        return NodeGroup.of(resource, located({"resource": resource, "tolerations": tolerations}, at))


def _of_size(name: str, values: Map, key: str) -> NodeGroup | None:
    """Return a group of which only the size is known, if the profile has that key."""
    if key not in values:
        return None
    entry = Map(values.at)
    entry.take(values, key, "node")
    return NodeGroup.of(name, entry)
