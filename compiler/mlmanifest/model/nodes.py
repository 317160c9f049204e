"""A group of nodes that a profile describes: a GPU type, a node pool, the spot nodes, or any node at all."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.gpus import NVIDIA_GPU
from mlmanifest.kube.quantity import Quantity, amount


class Bound(NamedTuple):
    """The most of one resource that a pod can get."""

    most: Quantity
    written: str
    at: Position


class NodeGroup(NamedTuple):
    """Some nodes of a cluster: how a pod gets to them, and what it finds there."""

    name: str
    written: Map
    """The group's entry in the profile, which gives the positions of its fields."""
    selector: Map
    """The labels that select the group's nodes, each with one value or a list of them."""
    tolerations: Sequence[Json]
    """The tolerations that a pod needs, which are all that is known of the nodes' taints."""
    size: Mapping[str, Bound]
    """The amounts that the group's largest node offers, under the keys cpu, memory and gpus."""
    is_spot: bool | None
    """Whether all its nodes are spot nodes, or none of them. It is None if there may be both."""
    gpu_types: Sequence[str] | None
    """The GPU types that a pool has, if it lists them."""
    resource: str
    """The resource by which a pod asks for the group's GPUs."""
    most_per_pod: Bound | None
    counts: Sequence[int]
    """The numbers of devices that the group can give a pod."""
    cores: int | None
    """The processes for each device, where a launcher cannot count them."""
    slices: Sequence[str]
    """The topologies in which a TPU type comes."""
    most_chips: int
    """The size up to which a TPU type also comes in slices that are made of cubes."""
    takes_any_order: bool
    dra: Map | None
    rdma: Map | None
    total: int | None
    """The number of GPUs of the type that the whole cluster has."""

    @staticmethod
    def of(name: str, entry: Map) -> "NodeGroup":
        """Return the group that a conformed entry of a profile describes."""
        node = entry.child("node")
        return NodeGroup(
            name,
            entry,
            selector=entry.child("nodeSelector"),
            tolerations=entry.get("tolerations", ()),
            size={key: _bound(node, key) for key in node},
            is_spot=entry.get("spot"),
            gpu_types=entry.get("gpus"),
            resource=entry.get("resource", NVIDIA_GPU),
            most_per_pod=_bound(entry, "maxPerPod") if "maxPerPod" in entry else None,
            counts=entry.get("counts", ()),
            cores=entry.get("cores", 1 if "slices" in entry else None),
            slices=entry.get("slices", ()),
            most_chips=entry.get("maxChips", 0),
            takes_any_order=entry.get("anyOrder", False),
            dra=entry.get("dra"),
            rdma=entry.get("rdma"),
            total=entry.get("total"),
        )

    @property
    def gpus(self) -> int | None:
        """Return the GPUs of its largest node, if the profile gives them."""
        return self.size["gpus"].most.ceiling if "gpus" in self.size else None

    @property
    def is_any_model(self) -> bool:
        """Return whether a GPU type selects all the nodes that offer its resource."""
        return self.selector.keys() <= {f"{NVIDIA_GPU}.present"}

    def price(self, *, is_on_spot: bool) -> Decimal | None:
        """Return what one of its GPUs costs for an hour. Without a spot price, the full one is the most that it can."""
        text = self.written.get("spotPrice") if is_on_spot else None
        text = self.written.get("price") if text is None else text
        return None if text is None else Decimal(str(text))


def _bound(holder: Map, key: str) -> Bound:
    return Bound(amount(str(holder[key])), str(holder[key]), holder.where(key))
