"""What a run, a server or another object asks of a cluster. It is read from the final objects, whoever wrote them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mlmanifest.documents.data import Json, dig, entries, present
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.plain import CLAIM, CONFIG_MAP, SERVICE
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import DEADLINE, greatest
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.quantity import ONE, amount
from mlmanifest.schedulers import SCHEDULERS
from mlmanifest.schedulers.scheduler import Ticket

_PLACING = ("affinity", "nodeSelector", "overhead", "priorityClassName", "runtimeClassName", "tolerations", DEADLINE)
_OF_SCHEDULERS = ("kueue.", "kai.", "gpu-fraction")
_ARGO_SETTINGS, _RUNTIME = "the executor settings of Argo's controller", "its runtime"


class PodAsk(NamedTuple):
    """The pods that one object makes of one template."""

    owner: str
    """The name of that object."""
    role: str
    pods: int
    least: int
    """The number that must run together with the other sets for any work to be done."""
    most: int
    """The number up to which it may scale."""
    template: Json
    """The parts of the template that decide what it is charged, and where it may run."""
    gpus: int
    """The accelerators of each pod."""
    claims: dict[str, int]
    """Those of them that each pod gets by a claim, by the name of their DeviceClass."""
    seconds: int | None
    """The most that all these pods can run in sum, over all attempts."""
    is_watcher: bool
    """Whether they only watch the job for a Workflow. Such pods go through no queue."""
    completed_by: str
    """The words for what may still give the pods their sizes, if we cannot see all of them."""
    gpu_type: str | None = None
    is_on_spot: bool = False

    @property
    def spec(self) -> Json:
        spec: Json = self.template["spec"]
        return spec

    def times(self, pods: int) -> "PodAsk":
        return self._replace(pods=pods, least=pods)


class Ask(NamedTuple):
    """All that the objects of one name ask for."""

    name: str
    namespace: str
    lifetime: str
    after: tuple[str, ...]
    """The runs that it starts after."""
    jobs: tuple[str, ...]
    """The names of its objects that have pods."""
    pod_sets: tuple[PodAsk, ...]
    ticket: Ticket | None
    objects: dict[str, int]
    """What the objects themselves count for, in nanos, under the names that a ResourceQuota has for it."""
    waiting_pods: int

    @property
    def noun(self) -> str:
        return "the server" if self.lifetime == "service" else "the job" if self.pod_sets else "this"

    @property
    def working(self) -> list[PodAsk]:
        """Return the sets of pods that do the work, and so go through its queue."""
        return [pods for pods in self.pod_sets if not pods.is_watcher]

    @property
    def together(self) -> list[PodAsk]:
        """Return the sets of pods that run at the same time."""
        return [pods for pods in self.pod_sets if pods.least]

    @property
    def gpus(self) -> int:
        return sum(pods.pods * pods.gpus for pods in self.pod_sets)

    def with_pods(self, pod_sets: Iterable[PodAsk]) -> "Ask":
        return self._replace(pod_sets=tuple(pod_sets))

    def essentials(self) -> list["Ask"]:
        """Return each least part that must be admitted whole, or the work is never done."""
        alone = (pods for pods in self.pod_sets if pods.pods and not pods.least)
        return [
            self.with_pods(pods.times(pods.least) for pods in self.together),
            *(self.with_pods([pods.times(1)]) for pods in alone),
        ]


def asks_in(objects: Iterable[Json], related: Sequence[Json], devices: Devices) -> list[Ask]:
    """Return an ask for each run among these objects, and for each other name. `related` may describe their pods."""
    groups: dict[tuple[str, str], list[Json]] = {}
    for item in objects:
        groups.setdefault((str(dig(item, "metadata", "namespace") or ""), marks.run_of(item)), []).append(item)
    return [_ask_of(*key, own, [*own, *related], devices) for key, own in groups.items()]


def _ask_of(namespace: str, name: str, objects: list[Json], related: list[Json], devices: Devices) -> Ask:
    owners = [(item, kind) for item in objects if (kind := kind_of(item)).lifetime != "none"]
    started = [(item, kind.admitted_pods(item, related)) for item, kind in owners]
    tickets = (
        scheduler.ticket(item, pods, objects)
        for item, pods in started
        for scheduler in SCHEDULERS.values()
        if pods and not kind_of(item).workflow_path
    )
    ticket = next(filter(None, tickets), None)
    pod_sets = [_pod_ask(item, pods, related, devices) for item, own in started for pods in own]
    if ticket and ticket.gang >= sum(pods.pods for pods in pod_sets if not pods.is_watcher):
        pod_sets = [pods.times(pods.pods) for pods in pod_sets]
    lifetimes = {kind.lifetime for _, kind in owners}
    counts: Counter[str] = Counter()
    for item in objects:
        counts.update(dict(_counts_of(item)))
    return Ask(
        name,
        namespace,
        next((word for word in ("schedule", "run", "service") if word in lifetimes), "none"),
        tuple(dict.fromkeys(run for item, _ in owners for run in marks.after_of(item))),
        tuple(str(dig(item, "metadata", "name")) for item, _ in owners),
        tuple(pod_sets),
        ticket,
        dict(counts),
        sum(kind.waiting_pods(item) for item, kind in owners),
    )


def _pod_ask(data: Json, pods: PodSet, related: Sequence[Json], devices: Devices) -> PodAsk:
    kind, count = kind_of(data), max(pods.pods, 0)
    spec = found if isinstance(found := pods.template.get("spec"), dict) else {}
    most = greatest(count, kind.most_pods(data, pods.path, related))
    return PodAsk(
        str(dig(data, "metadata", "name")),
        pods.role,
        count,
        max(kind.least_pods(data, pods, related), 0),
        most,
        {"metadata": _marks_of(pods.template), "spec": _sized(spec)},
        devices.held_by(1, spec, related),
        devices.claimed_by_class(spec, related),
        kind.pod_seconds(data, pods._replace(pods=most), related),
        is_watcher=kind.workflow_path is not None,
        completed_by=_ARGO_SETTINGS if kind.workflow_path else _RUNTIME if kind.lacks_related(data, related) else "",
    )


def _marks_of(template: Json) -> dict[str, str]:
    """Return those of a pod's labels and annotations that a scheduler reads."""
    pairs = (pair for field in ("labels", "annotations") for pair in entries(dig(template, "metadata", field)))
    return {str(key): str(value) for key, value in pairs if str(key).startswith(_OF_SCHEDULERS)}


def _sized(spec: Json) -> Json:
    """Return a pod's spec with no more than its sizes and the fields that place it. Each amount is text."""

    def sizes(holder: Any) -> Json:
        sides = {side: entries(dig(holder, "resources", side)) for side in ("requests", "limits")}
        return {side: {str(name): str(size) for name, size in pairs} for side, pairs in sides.items()}

    def containers(field: str) -> list[Json]:
        return [
            present({"name": str(dig(item, "name")), "restartPolicy": dig(item, "restartPolicy")})
            | {"resources": sizes(item)}
            for _, item in entries(spec.get(field))
        ]

    lists = {field: containers(field) for field in ("initContainers", "containers")}
    return {key: spec[key] for key in _PLACING if key in spec} | lists | {"resources": sizes(spec)}


def _counts_of(item: Json) -> Iterator[tuple[str, int]]:
    kind = kind_of(item)
    if kind.is_known:
        yield f"count/{kind.resource.rstrip('.')}", ONE
    if kind in (CLAIM, CONFIG_MAP, SERVICE):
        yield kind.resource.rstrip("."), ONE
    if kind is CLAIM:
        size = amount(str(dig(item, "spec", "resources", "requests", "storage"))).nanos
        yield "requests.storage", size
        if name := dig(item, "spec", "storageClassName"):
            yield f"{name}.storageclass.storage.k8s.io/requests.storage", size
            yield f"{name}.storageclass.storage.k8s.io/persistentvolumeclaims", ONE
