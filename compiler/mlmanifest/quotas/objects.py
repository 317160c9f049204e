"""The kinds of object that decide what is admitted, and one cluster's collection of them."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from mlmanifest.cluster import Cluster
from mlmanifest.diagnostics import Position
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.groups import api_group

KUEUE_GROUP = "kueue.x-k8s.io"
T = TypeVar("T")


class QuotaKind(NamedTuple):
    group: str
    name: str
    plural: str
    shape: str
    """The name of its schema in `schemas/quotas.json`."""
    is_namespaced: bool = False

    @property
    def resource(self) -> str:
        return f"{self.plural}.{self.group}".rstrip(".")


CLUSTER_QUEUE = QuotaKind(KUEUE_GROUP, "ClusterQueue", "clusterqueues", "clusterQueue")
LOCAL_QUEUE = QuotaKind(KUEUE_GROUP, "LocalQueue", "localqueues", "localQueue", is_namespaced=True)
FLAVOR = QuotaKind(KUEUE_GROUP, "ResourceFlavor", "resourceflavors", "flavor")
COHORT = QuotaKind(KUEUE_GROUP, "Cohort", "cohorts", "cohort")
TOPOLOGY = QuotaKind(KUEUE_GROUP, "Topology", "topologies", "topology")
KUEUE_PRIORITY = QuotaKind(KUEUE_GROUP, "WorkloadPriorityClass", "workloadpriorityclasses", "priority")
KUEUE_SETTINGS = QuotaKind(f"config.{KUEUE_GROUP}", "Configuration", "", "kueueSettings")
VOLCANO_QUEUE = QuotaKind("scheduling.volcano.sh", "Queue", "queues", "volcanoQueue")
KAI_QUEUE = QuotaKind("scheduling.run.ai", "Queue", "queues", "kaiQueue")
RESOURCE_QUOTA = QuotaKind("", "ResourceQuota", "resourcequotas", "resourceQuota", is_namespaced=True)
LIMIT_RANGE = QuotaKind("", "LimitRange", "limitranges", "limitRange", is_namespaced=True)
NAMESPACE = QuotaKind("", "Namespace", "namespaces", "namespace")
PRIORITY = QuotaKind("scheduling.k8s.io", "PriorityClass", "priorityclasses", "priority")
RUNTIME_CLASS = QuotaKind("node.k8s.io", "RuntimeClass", "runtimeclasses", "runtimeClass")
LIMITING = (CLUSTER_QUEUE, LOCAL_QUEUE, VOLCANO_QUEUE, KAI_QUEUE, RESOURCE_QUOTA, LIMIT_RANGE)
"""The kinds that can refuse a job. The others only complete what these say."""
QUOTA_KINDS = (*LIMITING, FLAVOR, COHORT, TOPOLOGY, KUEUE_PRIORITY, KUEUE_SETTINGS, NAMESPACE, PRIORITY, RUNTIME_CLASS)
LISTED = tuple(kind for kind in QUOTA_KINDS if kind.plural)
"""The kinds that kubectl can list."""
_BY_NAME = {kind[:2]: kind for kind in QUOTA_KINDS}

ObjectKey = tuple[QuotaKind, str, str]
"""An object's kind, namespace and name."""


def quota_kind_of(data: Any) -> QuotaKind | None:
    return _BY_NAME.get((api_group(data), str(data.get("kind")))) if isinstance(data, dict) else None


def name_of(data: Json) -> str:
    return str(dig(data, "metadata", "name") or "")


def namespace_of(data: Json) -> str:
    return str(dig(data, "metadata", "namespace") or "")


def key_of(data: Json) -> ObjectKey:
    kind = quota_kind_of(data)
    assert kind
    return kind, namespace_of(data) if kind.is_namespaced else "", name_of(data) if kind.plural else ""


def origin(at: Position) -> str:
    """Return the file and the line of a limit for a message. Of a dump, only the name is known."""
    return str(at) if at.source.text else at.source.name


class Quotas:
    """The conformed quota objects of one cluster, and what its profile says of it."""

    def __init__(self, cluster: Cluster, written: Iterable[Map], live: Iterable[Map] = (), *, is_whole: bool) -> None:
        """Collect the objects of files and those of a dump. Of two with one name, the later counts.

        `is_whole` says that these are all the cluster's objects of their kinds, so that one which is missing is absent.
        """
        self.cluster, self.written, self.is_whole = cluster, list(written), is_whole
        self._live = {key_of(item): item for item in live}
        self._objects: dict[QuotaKind, dict[tuple[str, str], Map]] = {}
        for (kind, namespace, name), item in sorted(
            ({key_of(item): item for item in self.written} | self._live).items()
        ):
            self._objects.setdefault(kind, {})[namespace, name] = item
        self._derived: dict[Any, Any] = {}

    @property
    def has_limits(self) -> bool:
        return not self._objects.keys().isdisjoint(LIMITING)

    def all(self, kind: QuotaKind) -> list[Map]:
        return list(self._objects.get(kind, {}).values())

    def get(self, kind: QuotaKind, name: str) -> Map | None:
        """Return the object of a kind that has no namespaces."""
        return self._objects.get(kind, {}).get(("", name))

    def within(self, kind: QuotaKind, namespace: str) -> list[Map]:
        """Return the objects of a namespace. One that names none is taken to be applied wherever the jobs are."""
        found = (item for place in ("", namespace) for item in self.all(kind) if namespace_of(item) == place)
        return list({name_of(item): item for item in found}.values())

    def is_live(self, item: Map) -> bool:
        """Return whether an object is from a dump. The status of one that was saved in a file is out of date."""
        return key_of(item) in self._live

    def priority_of(self, name: str | None, *kinds: QuotaKind) -> int | None:
        """Return the value of a priority class of one of these kinds, or None if it is not known."""
        found = filter(None, (self.get(kind, name or self.default_priority) for kind in kinds))
        return next((item["value"] for item in found), None if name else 0)

    @property
    def default_priority(self) -> str:
        """Return the class that the API server gives to a pod that names none."""
        return next((name_of(item) for item in self.all(PRIORITY) if item.get("globalDefault")), "")

    def derived(self, make: Callable[["Quotas"], T]) -> T:
        """Return what `make` computes of these objects, which it does only once."""
        if make not in self._derived:
            self._derived[make] = make(self)
        result: T = self._derived[make]
        return result
