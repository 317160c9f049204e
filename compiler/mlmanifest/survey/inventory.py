"""The objects of a dump by kind, and the checked reading of their fields.

Whatever is read as a name has the form that the API server demands, so nothing else can reach a profile.
"""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from mlmanifest.diagnostics import InputError
from mlmanifest.documents.data import Json, dig
from mlmanifest.kinds.deployment import DEPLOYMENT
from mlmanifest.kinds.plain import CONFIG_MAP
from mlmanifest.kinds.trainer.runtimes import CLUSTER_RUNTIME
from mlmanifest.kube.groups import api_group
from mlmanifest.kube.names import is_subdomain
from mlmanifest.kube.quantity import parse_quantity
from mlmanifest.pipeline.load.dumps import DumpFile


class Resource(NamedTuple):
    group: str
    kind: str
    plural: str

    def __str__(self) -> str:
        """Return the resource's name as kubectl takes it, which is also the name of its CRD."""
        return f"{self.plural}.{self.group}".rstrip(".")


NODES = Resource("", "Node", "nodes")
NAMESPACES = Resource("", "Namespace", "namespaces")
CONFIG_MAPS = Resource("", CONFIG_MAP.name, "configmaps")
DEPLOYMENTS = Resource("apps", DEPLOYMENT.name, "deployments")
DAEMON_SETS = Resource("apps", "DaemonSet", "daemonsets")
STORAGE_CLASSES = Resource("storage.k8s.io", "StorageClass", "storageclasses")
PRIORITY_CLASSES = Resource("scheduling.k8s.io", "PriorityClass", "priorityclasses")
CRDS = Resource("apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions")
DEVICE_CLASSES = Resource("resource.k8s.io", "DeviceClass", "deviceclasses")
RESOURCE_SLICES = Resource("resource.k8s.io", "ResourceSlice", "resourceslices")
KUEUE_QUEUES = Resource("kueue.x-k8s.io", "LocalQueue", "localqueues")
KUEUE_PRIORITIES = Resource("kueue.x-k8s.io", "WorkloadPriorityClass", "workloadpriorityclasses")
KUEUE_TOPOLOGIES = Resource("kueue.x-k8s.io", "Topology", "topologies")
VOLCANO_QUEUES = Resource("scheduling.volcano.sh", "Queue", "queues")
HYPER_NODES = Resource("topology.volcano.sh", "HyperNode", "hypernodes")
KAI_QUEUES = Resource("scheduling.run.ai", "Queue", "queues")
KAI_TOPOLOGIES = Resource("kai.scheduler", "Topology", "topologies")
RUNTIMES = Resource("trainer.kubeflow.org", CLUSTER_RUNTIME, "clustertrainingruntimes")
KARPENTER_POOLS = Resource("karpenter.sh", "NodePool", "nodepools")
OF_THE_CLUSTER = (
    *(NODES, NAMESPACES, DAEMON_SETS, STORAGE_CLASSES, PRIORITY_CLASSES, CRDS, DEVICE_CLASSES, RESOURCE_SLICES),
    *(KUEUE_QUEUES, KUEUE_PRIORITIES, KUEUE_TOPOLOGIES, VOLCANO_QUEUES, HYPER_NODES, KAI_QUEUES, KAI_TOPOLOGIES),
    *(RUNTIMES, KARPENTER_POOLS),
)
"""All that a profile is made from, but for the controllers' own settings, which lie among others that can be secret."""


class Item(NamedTuple):
    """An object of the dump, or a map inside one, whose fields are checked as they are read.

    A field that is absent reads as empty.
    """

    data: Json
    title: str
    """The words that tell a message's reader which object this is, without quoting the dump."""
    file: DumpFile
    path: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.text("metadata", "name", form=is_subdomain)

    def refusal(self, *path: str) -> InputError:
        field = ".".join((*self.path, *path))
        return self.file.refusal(f"{self.title} has something in {field} that Kubernetes would not accept")

    def text(self, *path: str, form: Callable[[str], object] | None = None) -> str:
        text = self._as_text(dig(self.data, *path), path)
        if form and not form(text):
            raise self.refusal(*path)
        return text

    def number(self, *path: str) -> int:
        return int(self.text(*path, form=lambda text: not text or (text.isdecimal() and len(text) < 30)) or 0)

    def texts(self, *path: str) -> list[str]:
        return [self._as_text(value, path) for value in self._of_type(list, path)]

    def text_map(self, *path: str) -> dict[str, str]:
        return {key: self._as_text(value, path) for key, value in self._of_type(dict, path).items()}

    def amounts(self, *path: str) -> dict[str, str]:
        found = self.text_map(*path)
        if not all(map(parse_quantity, found.values())):
            raise self.refusal(*path)
        return found

    def items(self, *path: str) -> list["Item"]:
        found = self._of_type(list, path)
        if not all(isinstance(data, dict) for data in found):
            raise self.refusal(*path)
        return [Item(data, self.title, self.file, (*self.path, *path)) for data in found]

    def _of_type(self, expected: type, path: tuple[str, ...]) -> Any:
        value = dig(self.data, *path)
        if not isinstance(value, expected | None):
            raise self.refusal(*path)
        return value or expected()

    def _as_text(self, value: Any, path: tuple[str, ...]) -> str:
        """Return a scalar as text, and refuse a map or a list.

        The text is the same from JSON, whose scalars have types, as from YAML.
        """
        if isinstance(value, str):
            return str(value)
        if isinstance(value, dict | list):
            raise self.refusal(*path)
        return "" if value is None else json.dumps(value)


class Inventory:
    def __init__(self, file: DumpFile) -> None:
        self.file = file
        self.has_all_nodes = False
        self._objects: dict[tuple[str, str], dict[tuple[str, str], Item]] = {}
        for number, (data, is_whole) in enumerate(file.objects(), 1):
            kind = api_group(data), data["kind"]
            self.has_all_nodes |= is_whole and kind == NODES[:2]
            item, known = Item(data, f"object {number:,} of the dump", file), self._objects.setdefault(kind, {})
            key = item.text("metadata", "namespace"), item.text("metadata", "name")
            known[key] = max(known[key], item, key=_recency) if key in known else item

    def all(self, resource: Resource) -> list[Item]:
        """Return all objects of a resource, sorted by namespace and name."""
        known = self._objects.get(resource[:2], {})
        return [known[key] for key in sorted(known)]

    def names(self, resource: Resource) -> list[str]:
        return sorted({item.name for item in self.all(resource)})

    def serves(self, crd: Resource | str) -> bool:
        """Return whether the dump holds the CRD of a resource."""
        return ("", str(crd)) in self._objects.get(CRDS[:2], ())


def _recency(item: Item) -> tuple[str, str]:
    """Return a key that sorts the copies of an object from oldest to newest.

    Of two copies in dumps that were appended, the later counts.
    """
    return item.text("metadata", "resourceVersion").zfill(30), json.dumps(item.data, sort_keys=True)
